"""Puts a new bundle in its place only once it is whole."""

import os
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import filelock

from models.bundle import GRAPH, INT8_GRAPH, MANIFEST, REFERENCES, REPORT, WEIGHTS
from service.errors import StationError

BUNDLE_ENTRIES = frozenset({MANIFEST, GRAPH, INT8_GRAPH, WEIGHTS, REFERENCES, REPORT})


def checkpoint_path(target: Path) -> Path:
    """A file that outlasts a failure, and goes once a bundle has been put at `target`."""
    return _workshop(target.resolve()) / "checkpoint.safetensors"


@contextmanager
def staged_bundle(target: Path) -> Iterator[Path]:
    """Lends an empty folder that replaces `target` if the block ends well."""
    target = target.resolve()
    workshop = _workshop(target)
    staged, replaced = workshop / "new", workshop / "old"
    with _alone_in(workshop, target):
        _tidy(target, staged, replaced)  # After a process that was killed.
        is_published = False
        try:
            _refuse_others_files(target)
            staged.mkdir()
            yield staged
            _sync(staged)
            if target.exists():
                target.rename(replaced)
            staged.rename(target)
            is_published = True
        finally:
            _tidy(target, staged, replaced)
            if is_published or not checkpoint_path(target).exists():
                shutil.rmtree(workshop)


def _workshop(target: Path) -> Path:
    return target.parent / f".{target.name}.unfinished"


def _alone_in(workshop: Path, target: Path) -> AbstractContextManager[object]:
    workshop.mkdir(parents=True, exist_ok=True)
    try:
        return filelock.FileLock(workshop / "lock").acquire(blocking=False)
    except filelock.Timeout:
        raise StationError(f"another command is making {target}; wait for it, or choose another --out") from None


def _tidy(target: Path, staged: Path, replaced: Path) -> None:
    """Finishes a swap or undoes it, wherever it stopped. What the user has put beside a bundle's files stays."""
    if replaced.exists() and not target.exists():
        replaced.rename(target)
    for entry in replaced.glob("*"):
        if entry.name not in BUNDLE_ENTRIES:
            entry.rename(target / entry.name)
    for folder in filter(Path.exists, (staged, replaced)):
        shutil.rmtree(folder)


def _sync(folder: Path) -> None:
    """Or a power cut could leave empty files in the old bundle's place."""
    for path in (*folder.rglob("*"), folder):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _refuse_others_files(target: Path) -> None:
    is_bundle = (target / MANIFEST).is_file() and (target / GRAPH).is_file()
    if target.exists() and not is_bundle and (target.is_file() or any(target.iterdir())):
        raise StationError(f"{target} exists and is not a bundle; choose another --out")
