"""Keeps pictures, losslessly and beside the line."""

import contextlib
import logging
import os
import queue
import shutil
import sys
import threading
import time
from datetime import datetime
from pathlib import Path

from prometheus_client import Counter

from models.images import Pixels, encode_image
from service.pictures import Picture
from service.verdict import Outcome

MOST_WAITING = 2000
MOST_WAITING_BYTES = 512 * 2**20
GATHER_S = 0.02
"""Writing at once would compete for the interpreter with the very answer that the image belongs to."""
FOLDERS: dict[Outcome, str] = {"reject": "", "pass": "pass/", "error": "error/"}
"""Within an hour's folder. So retention needs no database, which on a full disk it may not have."""
REVIEWED = "reviewed"
TIME_DIGITS, RANDOM_DIGITS = 14, 10
"""The two parts of an inspection's id."""

log = logging.getLogger(__name__)


def image_name(
    inspection_id: str, created_at: datetime, view_number: int, suffix: str, outcome: Outcome = "reject"
) -> str:
    """Made of nothing that a user typed."""
    return f"images/{created_at:%Y-%m-%d/%H}/{FOLDERS[outcome]}{inspection_id}-{view_number}{suffix}"


def is_sampled(inspection_id: str, share: float) -> bool:
    """Whether this pass keeps its images for review. That is so with the probability `share`."""
    return bool(int(inspection_id[TIME_DIGITS:], 16) < share * 16**RANDOM_DIGITS)


def image_file(data_dir: Path, name: str) -> Path | None:
    """Where a verdict's image is, if it still is."""
    return next(filter(Path.is_file, (data_dir / name, data_dir / REVIEWED / Path(name).name)), None)


class ImageStore:
    def __init__(self, data_dir: Path, dropped: Counter, reserve_mb: float) -> None:
        self._data_dir, self._dropped = data_dir, dropped
        self._floor_bytes = int(reserve_mb * 2**20 / 2)  # Retention holds the reserve. This is for when it lags.
        self._waiting: dict[str, bytes | Pixels] = {}
        self._names: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._taken_bytes = self._done_bytes = 0  # One writer each, so they need no lock.
        self._is_failing = False
        self._looked_at_s = self._room_bytes = 0
        self._folders: set[Path] = set()
        self._thread = threading.Thread(target=self._write_all, daemon=True)
        self._thread.start()

    def keep(self, name: str, picture: Picture) -> None:
        """Copies the picture, so that a slow disk never holds a slot of a ring."""
        if len(self._waiting) >= MOST_WAITING or self._taken_bytes - self._done_bytes > MOST_WAITING_BYTES:
            self._dropped.inc()
            return
        content = self._waiting[name] = picture.copy()
        self._taken_bytes += _size(content)
        self._names.put(name)

    def load(self, name: str) -> bytes | None:
        """The image file, also while it still waits to be written."""
        if (content := self._waiting.get(name)) is not None:
            return _as_file(content)
        with contextlib.suppress(FileNotFoundError):
            if path := image_file(self._data_dir, name):
                return path.read_bytes()
        return None

    def preserve(self, name: str) -> None:
        """Puts a copy where retention does not reach."""
        copy = self._data_dir / REVIEWED / Path(name).name
        if not copy.exists() and (content := self.load(name)):
            copy.parent.mkdir(exist_ok=True)
            _write_whole(copy, content)

    def close(self) -> None:
        self._names.put(None)
        self._thread.join(10)

    def _write_all(self) -> None:
        was_idle = True
        for name in iter(self._names.get, None):
            if was_idle:
                time.sleep(GATHER_S)
            try:
                self._write(name, self._waiting[name])
                self._is_failing = False
            except OSError as error:
                self._dropped.inc()
                if not self._is_failing:
                    log.warning("images are not being kept: %s", error)
                self._is_failing = True
            self._done_bytes += _size(self._waiting.pop(name))
            was_idle = self._names.empty()

    def _write(self, name: str, content: bytes | Pixels) -> None:
        path, file = self._data_dir / name, _as_file(content)
        # Not for each image: every system call hands the interpreter back and forth between the line and this thread.
        if (second := int(time.monotonic())) != self._looked_at_s:
            self._looked_at_s, self._folders = second, set()
            self._room_bytes = shutil.disk_usage(self._data_dir).free - self._floor_bytes
        if len(file) > self._room_bytes:
            raise OSError(f"the last {self._floor_bytes >> 20} MiB in {self._data_dir} are left to the record")
        if path.parent not in self._folders:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._folders.add(path.parent)
        self._room_bytes -= len(file)
        _write_whole(path, file)


def _write_whole(path: Path, file: bytes) -> None:
    try:
        with path.open("wb") as stream:
            stream.write(file)
            stream.flush()
            # This starts the writing. Linux would save up half a minute's files, and then hold a core for 100 ms.
            if sys.platform == "linux":
                os.posix_fadvise(stream.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    except OSError:
        path.unlink(missing_ok=True)
        raise


def _as_file(content: bytes | Pixels) -> bytes:
    return content if isinstance(content, bytes) else encode_image(content)


def _size(content: bytes | Pixels) -> int:
    return len(content) if isinstance(content, bytes) else content.nbytes
