"""A station's data folder, open."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout
from sqlalchemy import Engine
from sqlalchemy.exc import OperationalError

from service.config.station import StationConfig
from service.errors import StationError
from service.history.archive import Archive, open_archive
from service.history.database import DATABASE, LOCK, open_database
from service.history.entries import begin_run
from service.history.images import ImageStore
from service.history.queries import History
from service.history.recent import Recent
from service.history.recorder import Recorder
from service.history.retention.files import keep_reserve
from service.history.tokens import Tokens
from service.metrics import Metrics


class Record(NamedTuple):
    engine: Engine
    recorder: Recorder
    recent: Recent
    history: History
    archive: Archive
    images: ImageStore
    tokens: Tokens
    memory: dict[str, int]
    """As it was at the start."""


@contextlib.asynccontextmanager
async def open_record(config: StationConfig, metrics: Metrics) -> AsyncIterator[Record]:
    with _locked(config.data_dir):
        keep_reserve(config.data_dir, config.retention)  # On a full disk, the database would not even open.
        engine = open_database(config.data_dir / DATABASE)
        try:
            with engine.begin() as connection:
                memory = begin_run(connection)
        except OperationalError as error:
            raise StationError(f"the record in {config.data_dir} can't be written: {error.orig}") from None
        recorder, recent, history = Recorder(engine), Recent(engine), History(engine, config.calendar, config.name)
        images = ImageStore(config.data_dir, metrics.dropped_images, config.retention.reserve_mb)
        try:
            async with open_archive(history, metrics.restarts) as archive:
                yield Record(engine, recorder, recent, history, archive, images, Tokens(engine), memory)
        finally:
            await recorder.close()
            await asyncio.to_thread(images.close)
            recent.close()
            engine.dispose()


def _locked(data_dir: Path) -> contextlib.AbstractContextManager[object]:
    data_dir.mkdir(parents=True, exist_ok=True)
    try:
        return FileLock(data_dir / LOCK).acquire(timeout=2)
    except Timeout:
        raise StationError(f"another station is using {data_dir}; give each its own data_dir (--data-dir)") from None
