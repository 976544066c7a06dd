"""The log: plain lines for a person at a terminal, and one JSON object a line for a service."""

import json
import logging
import os
import queue
import sys
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime

FORMAT_VARIABLE = "FLAWLINE_LOG_FORMAT"
"""In the environment, so that child processes follow."""
MOST_WAITING = 1000
MOST_PARTS_PER_S = 20


def start() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    for package in ("camera", "models", "service"):
        logging.getLogger(package).setLevel(logging.INFO)
    if os.environ.get(FORMAT_VARIABLE) == "json":
        logging.basicConfig(handlers=[JsonLines()], force=True)
        logging.getLogger("parts").setLevel(logging.INFO)
        logging.captureWarnings(True)


def start_as_service() -> None:
    os.environ.setdefault(FORMAT_VARIABLE, "json")
    start()


class JsonLines(logging.Handler):
    """Writes from a thread, so that a log which nobody drains never holds the line up."""

    def __init__(self) -> None:
        super().__init__()
        self._waiting: queue.Queue[str | None] = queue.Queue(MOST_WAITING)
        self._dropped = 0
        self._thread = threading.Thread(target=self._write_all, daemon=True)
        self._thread.start()

    def emit(self, record: logging.LogRecord) -> None:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": logging.Formatter().format(record),
            **getattr(record, "fields", {}),
            **({"lines_dropped": self._dropped} if self._dropped else {}),
        }
        try:
            self._waiting.put_nowait(json.dumps(entry))
            self._dropped = 0
        except queue.Full:
            self._dropped += 1

    def close(self) -> None:
        with suppress(queue.Full):
            self._waiting.put(None, timeout=1)
            self._thread.join(1)

    def _write_all(self) -> None:
        for line in iter(self._waiting.get, None):
            with suppress(OSError):  # A full disk. Not through sys.stderr, whose lock would stop the exit.
                os.write(sys.stderr.fileno(), f"{line}\n".encode())


class PartLog:
    """A line for each part that did not pass, up to a limit a second. The record has them all."""

    FIELDS = ("part_id", "id", "verdict", "cause", "reasons", "recipe", "lot", "latency_ms")

    def __init__(self) -> None:
        self._second = self._logged = self._skipped = 0

    def note(self, verdict: object) -> None:
        if (second := int(time.monotonic())) != self._second:
            self._second, self._logged = second, 0
        if self._logged >= MOST_PARTS_PER_S:
            self._skipped += 1
            return
        fields = {name: getattr(verdict, name) for name in self.FIELDS} | {"parts_skipped": self._skipped}
        logging.getLogger("parts").info("a part did not pass", extra={"fields": fields})
        self._logged, self._skipped = self._logged + 1, 0
