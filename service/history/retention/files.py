"""Deletes images: those past their age or size, and those that the reserve of free disk needs."""

import contextlib
import functools
import itertools
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from service.config.history import Keeping, RetentionSettings
from service.history.images import FOLDERS, RANDOM_DIGITS, TIME_DIGITS
from service.verdict import Outcome

AT_ONCE = 10_000
MARGIN = 1.1
"""A little more than the reserve is freed, so that not every new image starts a sweep."""
IN_USE_FOR = timedelta(hours=2)
OURS = re.compile(rf"[0-9a-f]{{{TIME_DIGITS + RANDOM_DIGITS}}}-\d+\.\w+")
"""Whatever else someone has put there stays."""


class Image(NamedTuple):
    path: Path
    hour: datetime

    @property
    def taken_at(self) -> datetime:
        return datetime.fromtimestamp(int(self.path.name[:TIME_DIGITS], 16) / 1e6, UTC)


def oldest_first(data_dir: Path, outcome: Outcome) -> Iterator[Image]:
    for folder, hour in _folders(data_dir, outcome):
        yield from (Image(folder / name, hour) for name in sorted(_names(folder)))


def keep_reserve(data_dir: Path, settings: RetentionSettings) -> int:
    """Gives the number of images deleted."""
    if not is_short_of_room(data_dir, settings.reserve_mb):
        return 0
    images = itertools.chain.from_iterable(oldest_first(data_dir, outcome) for outcome in settings.by_verdict)
    return _delete(itertools.takewhile(lambda _: is_short_of_room(data_dir, MARGIN * settings.reserve_mb), images))


def keep_limits(data_dir: Path, settings: RetentionSettings, now: datetime) -> int:
    """Gives the number of images deleted."""
    limits = settings.by_verdict.items()
    return _delete(image for outcome, keeping in limits for image in _past_limits(data_dir, outcome, keeping, now))


def is_short_of_room(data_dir: Path, reserve_mb: float) -> bool:
    return shutil.disk_usage(data_dir).free < reserve_mb * 2**20


def _past_limits(data_dir: Path, outcome: Outcome, keeping: Keeping, now: datetime) -> Iterator[Image]:
    if not (keeping.image_days or keeping.image_mb):
        return
    sizes = (_size(folder, folder.stat().st_mtime_ns) for folder, _ in _folders(data_dir, outcome))
    excess_bytes = sum(sizes) - keeping.image_mb * 2**20 if keeping.image_mb else 0
    for image in oldest_first(data_dir, outcome):
        if excess_bytes <= 0 and not (keeping.image_days and now - image.taken_at > timedelta(keeping.image_days)):
            return
        excess_bytes -= image.path.stat().st_size
        yield image


def _delete(images: Iterable[Image]) -> int:
    deleted, folders = 0, set()
    for image in itertools.islice(images, AT_ONCE):
        image.path.unlink(missing_ok=True)
        deleted += 1
        if datetime.now(UTC) - image.hour > IN_USE_FOR:
            folders.add(image.path.parent)
    for folder in folders:
        with contextlib.suppress(OSError):  # It is not empty.
            os.removedirs(folder)
    return deleted


def _folders(data_dir: Path, outcome: Outcome) -> Iterator[tuple[Path, datetime]]:
    for day in sorted(data_dir.glob("images/[0-9][0-9][0-9][0-9]-[01][0-9]-[0-3][0-9]")):
        for hour in sorted(day.glob("[012][0-9]")):
            if (folder := hour / FOLDERS[outcome]).is_dir():
                yield folder, datetime.fromisoformat(f"{day.name}T{hour.name}Z")


def _names(folder: Path) -> Iterator[str]:
    return filter(OURS.fullmatch, os.listdir(folder))  # noqa: PTH208 - a folder may hold a million


@functools.lru_cache(2**16)
def _size(folder: Path, _changed_ns: int) -> int:
    return sum((folder / name).stat().st_size for name in _names(folder))
