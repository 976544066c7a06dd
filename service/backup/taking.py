"""Takes a backup. It only reads the data folder, and holds no lock that the station needs."""

import contextlib
import json
import os
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path

from models.bundle import hash_file
from service.backup.contents import CONTENTS, LEFTOVERS, Listed, copy_file, filling, put_last
from service.errors import StationError
from service.history.database import DATABASE, existing_database

IMAGES_FOLLOW_WITHIN_S = 5
NEWEST_VERDICTS = 200


def take_backup(data_dir: Path, backup: Path, with_images: bool) -> int:
    """Gives the number of files."""
    existing_database(data_dir)
    if backup.resolve().is_relative_to(data_dir.resolve()):
        raise StationError(f"{backup} lies in the data folder; name a folder elsewhere, best on another disk")
    count, staged = 0, backup / f".{CONTENTS}"
    with filling(backup):
        with staged.open("w", encoding="utf-8") as contents:
            for listed in _copy_all(data_dir, backup, with_images):
                print(listed.model_dump_json(), file=contents)
                count += 1
        put_last(staged, backup / CONTENTS)
    return count


def _copy_all(data_dir: Path, backup: Path, with_images: bool) -> Iterator[Listed]:
    newest_images = _copy_database(data_dir / DATABASE, backup / DATABASE)
    if with_images:
        _wait_for([data_dir / name for name in newest_images])
    for name in _other_files(data_dir, with_images):
        with contextlib.suppress(FileNotFoundError):  # Retention has deleted it meanwhile.
            yield Listed(name=name, sha256=copy_file(data_dir / name, backup / name))
    # Last, so that a list which was cut off can't be restored.
    yield Listed(name=Path(DATABASE), sha256=hash_file(backup / DATABASE))


def _copy_database(source: Path, target: Path) -> list[str]:
    """As it was at one moment. Gives the images that its newest verdicts name."""
    try:
        with contextlib.closing(sqlite3.connect(source)) as live, contextlib.closing(sqlite3.connect(target)) as copy:
            live.backup(copy)  # In one step: in several, each commit of the station would start it again.
            if (finding := copy.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise sqlite3.DatabaseError(finding)
            answers = copy.execute("SELECT answer FROM inspections ORDER BY seq DESC LIMIT ?", [NEWEST_VERDICTS])
            return [view["image"] for (answer,) in answers for view in json.loads(answer)["views"] if view["image"]]
    except sqlite3.Error as error:
        raise StationError(f"{source} can't be copied: {error}") from None


def _wait_for(images: list[Path]) -> None:
    """An image is written after its verdict. One that was dropped never comes."""
    give_up = time.monotonic() + IMAGES_FOLLOW_WITHIN_S
    while not all(image.exists() for image in images) and time.monotonic() < give_up:
        time.sleep(0.05)


def _other_files(data_dir: Path, with_images: bool) -> Iterator[Path]:
    def is_wanted(name: str) -> bool:
        return not name.startswith((".", DATABASE)) and name not in LEFTOVERS and (with_images or name != "images")

    def complain(error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):
            raise error

    # Through links, because the images may well lie on another disk.
    for folder, folders, files in os.walk(data_dir, onerror=complain, followlinks=True):
        folders[:] = sorted(filter(is_wanted, folders))
        yield from (Path(folder, name).relative_to(data_dir) for name in sorted(filter(is_wanted, files)))
