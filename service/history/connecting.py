"""Connections to a record, with the settings that keep its commits safe."""

import sqlite3

from sqlalchemy import URL, Engine, create_engine, event

PRAGMAS = (
    "journal_mode = WAL",
    "synchronous = FULL",  # In WAL mode, anything less may lose the last commits in a power cut.
    "fullfsync = ON",
    "foreign_keys = ON",
    "wal_autocheckpoint = 8000",  # The recorder checkpoints beside the line, which leaves a commit little to do.
)
CACHED_STATEMENTS = 512
"""Each size of a group commit has its own."""


def connect(url: URL) -> Engine:
    if url.get_backend_name() != "sqlite":
        return create_engine(url, pool_pre_ping=True)
    engine = create_engine(url, connect_args={"timeout": 1, "cached_statements": CACHED_STATEMENTS}, max_overflow=-1)
    event.listen(engine, "connect", _configure)
    return engine


def _configure(connection: sqlite3.Connection, _: object) -> None:
    for pragma in PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
