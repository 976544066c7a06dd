"""Puts a new bundle in its place only once it is whole."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from models.bundle import GRAPH, INT8_GRAPH, MANIFEST, REFERENCES, WEIGHTS
from service.errors import StationError

BUNDLE_ENTRIES = frozenset({MANIFEST, GRAPH, INT8_GRAPH, WEIGHTS, REFERENCES})


@contextmanager
def staged_bundle(target: Path) -> Iterator[Path]:
    """Lends an empty folder that replaces `target` if the block ends well."""
    target = target.resolve()
    _refuse_others_files(target)
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{target.name}-", dir=target.parent) as scratch:
        staged, replaced = Path(scratch, "new"), Path(scratch, "old")
        staged.mkdir()
        yield staged
        if target.exists():
            target.rename(replaced)
        staged.rename(target)
        # Whatever the user has put beside the old bundle's files stays.
        for entry in replaced.glob("*"):
            if entry.name not in BUNDLE_ENTRIES:
                entry.rename(target / entry.name)


def _refuse_others_files(target: Path) -> None:
    is_bundle = (target / MANIFEST).is_file() and (target / GRAPH).is_file()
    if target.exists() and not is_bundle and (target.is_file() or any(target.iterdir())):
        raise StationError(f"{target} exists and is not a bundle; choose another --out")
