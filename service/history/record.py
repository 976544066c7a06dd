"""A station's data folder, open."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Iterable
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout
from prometheus_client import Counter
from sqlalchemy import Engine

from service.errors import StationError
from service.history.database import DATABASE, open_database
from service.history.entries import begin_run
from service.history.images import ImageStore
from service.history.queries import History
from service.history.recent import Recent
from service.history.recorder import Recorder
from service.history.tokens import Tokens
from service.recipe import Recipe


class Record(NamedTuple):
    engine: Engine
    recorder: Recorder
    recent: Recent
    history: History
    images: ImageStore
    tokens: Tokens
    memory: dict[str, int]
    """As it was at the start."""


@contextlib.asynccontextmanager
async def open_record(data_dir: Path, recipes: Iterable[Recipe], dropped_images: Counter) -> AsyncIterator[Record]:
    data_dir.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(data_dir / "station.lock").acquire(timeout=2)
    except Timeout:
        raise StationError(f"another station is using {data_dir}; give each its own data_dir (--data-dir)") from None
    with lock:
        engine = open_database(data_dir / DATABASE)
        with engine.begin() as connection:
            memory = begin_run(connection, {recipe.version: recipe.definition for recipe in recipes})
        record = Record(
            engine,
            Recorder(engine),
            Recent(engine),
            History(engine),
            ImageStore(data_dir, dropped_images, 1024),
            Tokens(engine),
            memory,
        )
        try:
            yield record
        finally:
            await record.recorder.close()
            await asyncio.to_thread(record.images.close)
            record.recent.close()
            engine.dispose()
