"""The one writer of the record. What arrives during a commit shares the next one, and its sync."""

import asyncio
import contextlib
import logging
import queue
import threading
import time
from collections.abc import Sequence

from sqlalchemy import Connection, Engine
from sqlalchemy.exc import SQLAlchemyError

from service.errors import RefusalError
from service.history.entries import Change, apply

MOST_WAITING = 20_000
STALLED_AFTER_S = 1.0
CHECKPOINT_EVERY_S = 0.25

Write = tuple[Sequence[Change], asyncio.Future[float]]
log = logging.getLogger(__name__)


class RecordError(Exception):
    pass


class Recorder:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._loop = engine, asyncio.get_running_loop()
        self._waiting: queue.SimpleQueue[Write | None] = queue.SimpleQueue()
        self._failure: str | None = None
        self._busy_since: float | None = None
        self._is_closing = threading.Event()
        self._threads = [threading.Thread(target=work, daemon=True) for work in (self._write, self._checkpoint)]
        for thread in self._threads:
            thread.start()

    @property
    def problem(self) -> str | None:
        busy_since = self._busy_since
        is_stalled = busy_since is not None and time.monotonic() - busy_since > STALLED_AFTER_S
        cause = self._failure or ("the disk does not answer" if is_stalled else None)
        return cause and f"the record can't be written: {cause}"

    def write(self, *changes: Change) -> asyncio.Future[float]:
        """Done once the changes are on the disk, with the seconds that the sync took. Else fails: `RecordError`."""
        written: asyncio.Future[float] = self._loop.create_future()
        if self._waiting.qsize() < MOST_WAITING:
            self._waiting.put((changes, written))
        else:
            written.set_exception(RecordError("too many writes are waiting"))
        return written

    async def write_or_refuse(self, *changes: Change) -> None:
        """For changes that a request asks for."""
        try:
            await self.write(*changes)
        except RecordError as error:
            raise RefusalError(503, f"the change can't be recorded: {error}") from None

    def note(self, *changes: Change) -> None:
        """For changes that nobody waits for."""
        self.write(*changes).add_done_callback(asyncio.Future.exception)

    async def close(self) -> None:
        self._waiting.put(None)
        self._is_closing.set()
        for thread in self._threads:
            await asyncio.to_thread(thread.join, 5)

    def _write(self) -> None:
        with self._engine.connect() as connection:
            while True:
                taken = [self._waiting.get(), *(self._waiting.get() for _ in range(self._waiting.qsize()))]
                writes = [write for write in taken if write is not None]
                outcome = self._commit(connection, [change for changes, _ in writes for change in changes])
                self._loop.call_soon_threadsafe(_settle, writes, outcome)
                if len(writes) < len(taken):
                    return

    def _commit(self, connection: Connection, changes: list[Change]) -> float | RecordError:
        self._busy_since = time.monotonic()
        try:
            with connection.begin():
                apply(connection, changes)
                syncing_since = time.monotonic()
        except Exception as error:  # noqa: BLE001 - whatever it is, its parts must hear of it, and this thread go on
            failure = str(error.__cause__ or error)
            if failure != self._failure:
                log.error("the record can't be written: %s", failure)
            self._failure = failure
            return RecordError(failure)
        finally:
            self._busy_since = None
        self._failure = None
        return time.monotonic() - syncing_since

    def _checkpoint(self) -> None:
        while not self._is_closing.wait(CHECKPOINT_EVERY_S):
            # A fault that matters also fails the next commit, which reports it.
            with contextlib.suppress(SQLAlchemyError), self._engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)").close()


def _settle(writes: list[Write], outcome: float | RecordError) -> None:
    for _, written in writes:
        if written.done():  # Its waiter has given up.
            continue
        if isinstance(outcome, RecordError):
            written.set_exception(outcome)
        else:
            written.set_result(outcome)
