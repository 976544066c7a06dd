"""Opens the record, and brings its tables up to date."""

import sqlite3
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, Engine, create_engine, event
from sqlalchemy.exc import DBAPIError

from service.errors import StationError

DATABASE = "flawline.db"
PRAGMAS = (
    "journal_mode = WAL",
    "synchronous = FULL",  # In WAL mode, anything less may lose the last commits in a power cut.
    "fullfsync = ON",
    "foreign_keys = ON",
    "wal_autocheckpoint = 8000",  # The recorder checkpoints beside the line, which leaves a commit little to do.
)


def open_database(path: Path) -> Engine:
    engine = create_engine(URL.create("sqlite", database=str(path)), connect_args={"timeout": 1}, max_overflow=-1)
    event.listen(engine, "connect", _configure)
    config = Config()
    config.set_main_option("script_location", "migrations:")
    try:
        with engine.begin() as config.attributes["connection"]:
            # The driver begins no transaction for DDL, and half a migration would never open again.
            config.attributes["connection"].exec_driver_sql("BEGIN")
            command.upgrade(config, "head")
    except CommandError:
        raise StationError(f"{path} was written by a newer Flawline; upgrade this one") from None
    except DBAPIError as error:
        raise StationError(f"{path} can't be opened: {error.orig}") from None
    return engine


def _configure(connection: sqlite3.Connection, _: object) -> None:
    for pragma in PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
