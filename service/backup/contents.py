"""A backup is a folder of files, and a list of them with their hashes. The list comes last, and so marks it whole."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel, ValidationError, field_validator

from models.bundle import hash_file
from service.errors import StationError
from service.history.database import LOCK

CONTENTS = "contents.jsonl"
LEFTOVERS = ("lost+found", LOCK)
"""What may lie in a folder that counts as empty."""


class Listed(BaseModel):
    name: Path
    sha256: str

    @field_validator("name")
    @classmethod
    def _is_inside(cls, name: Path) -> Path:
        if name.is_absolute() or ".." in name.parts:
            raise ValueError("it lies outside the backup")
        return name


def read_contents(backup: Path) -> Iterator[Listed]:
    if not (backup / CONTENTS).is_file():
        raise StationError(f"{backup} is not a whole backup: it has no {CONTENTS}. `flawline backup` makes one")
    with (backup / CONTENTS).open("rb") as lines:
        try:
            yield from map(Listed.model_validate_json, lines)
        except ValidationError:
            raise StationError(f"{backup / CONTENTS} is damaged") from None


def copy_file(source: Path, target: Path) -> str:
    """Gives the copy's hash."""
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy2(source, target)
    return hash_file(target)


def put_last(staged: Path, target: Path) -> None:
    """Even after a power cut, it is there only if all before it is."""
    os.sync()
    staged.rename(target)


@contextlib.contextmanager
def filling(folder: Path) -> Iterator[None]:
    """Nothing is overwritten, and a failure leaves it empty. In place, because it may be a mount point."""

    def entries() -> list[Path]:
        return [entry for entry in folder.iterdir() if entry.name not in LEFTOVERS]

    folder.mkdir(0o750, parents=True, exist_ok=True)
    if entries():
        raise StationError(f"{folder} is not empty; name a new folder, or move this one away")
    try:
        yield
    except BaseException:
        for entry in entries():
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
        raise
