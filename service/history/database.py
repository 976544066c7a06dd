"""Opens the record, and brings its tables up to date."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, Engine
from sqlalchemy.exc import DBAPIError

from service.errors import StationError
from service.history.connecting import connect
from service.history.dialects import take_turn

DATABASE, LOCK = "flawline.db", "station.lock"


def existing_database(data_dir: Path) -> Path:
    if not (data_dir / DATABASE).is_file():
        raise StationError(f"{data_dir} holds no record; name a station's data folder with --data-dir")
    return data_dir / DATABASE


def open_database(path: Path) -> Engine:
    engine = connect(URL.create("sqlite", database=str(path)))
    try:
        migrate(engine)
    except DBAPIError as error:
        raise StationError(f"{path} can't be opened: {error.orig}") from None
    return engine


def migrate(engine: Engine, revision: str = "head") -> None:
    config = Config()
    config.set_main_option("script_location", "migrations:")
    try:
        with engine.begin() as connection:
            if engine.dialect.name == "sqlite":
                # The driver begins no transaction for DDL, and half a migration would never open again.
                connection.exec_driver_sql("BEGIN")
            take_turn(connection)
            config.attributes["connection"] = connection
            command.upgrade(config, revision)
    except CommandError:
        raise StationError(f"{engine.url.database} was written by a newer Flawline; upgrade this one") from None
