"""Keeps the pictures of parts that did not pass, losslessly and beside the line."""

import logging
import queue
import shutil
import threading
import time
from datetime import datetime
from pathlib import Path

from prometheus_client import Counter

from models.images import Pixels, encode_image
from service.pictures import Picture

MOST_WAITING = 2000
MOST_WAITING_BYTES = 512 * 2**20
GATHER_S = 0.02
"""Writing at once would compete for the interpreter with the very answer that the image belongs to."""
RESERVED_BYTES = 512 * 2**20
"""Free disk that images leave to the record."""

log = logging.getLogger(__name__)


def image_name(inspection_id: str, created_at: datetime, view_number: int, suffix: str) -> str:
    """Made of nothing that a user typed."""
    return f"images/{created_at:%Y-%m-%d/%H}/{inspection_id}-{view_number}{suffix}"


class ImageStore:
    def __init__(self, data_dir: Path, dropped: Counter) -> None:
        self._data_dir, self._dropped = data_dir, dropped
        self._waiting: dict[str, bytes | Pixels] = {}
        self._names: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._taken_bytes = self._done_bytes = 0  # One writer each, so they need no lock.
        self._is_failing = False
        self._prepared: tuple[Path, int] | None = None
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
        path = self._data_dir / name
        return path.read_bytes() if path.is_file() else None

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
        path = self._data_dir / name
        # Not for each image: every system call hands the interpreter back and forth between the line and this thread.
        if (path.parent, second := int(time.monotonic())) != self._prepared:
            if shutil.disk_usage(self._data_dir).free < RESERVED_BYTES:
                raise OSError(f"less than {RESERVED_BYTES >> 20} MiB are free in {self._data_dir}")
            path.parent.mkdir(parents=True, exist_ok=True)
            self._prepared = path.parent, second
        path.write_bytes(_as_file(content))


def _as_file(content: bytes | Pixels) -> bytes:
    return content if isinstance(content, bytes) else encode_image(content)


def _size(content: bytes | Pixels) -> int:
    return len(content) if isinstance(content, bytes) else content.nbytes
