"""The way to the plant's PostgreSQL."""

import contextlib
import functools
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import URL, Connection, Engine
from sqlalchemy.exc import DBAPIError

import migrations
from service.config.plant import DatabaseSettings
from service.errors import RefusalError, StationError
from service.history.connecting import connect
from service.history.database import migrate

DEFAULTS = {"connect_timeout": "5", "tcp_user_timeout": "10000", "client_encoding": "utf8"}


def plant_engine(settings: DatabaseSettings) -> Engine:
    # Not by SQLAlchemy's parser, which takes the first @ for the password's end.
    url = urlsplit(settings.database.get_secret_value())
    user, password, name = (part and unquote(part) for part in (url.username, url.password, url.path[1:]))
    query = DEFAULTS | dict(parse_qsl(url.query))
    return connect(URL.create("postgresql+psycopg", user, password, url.hostname, url.port, name, query))


def open_plant_database(settings: DatabaseSettings) -> Engine:
    """Brings its tables up to date. Stations never do, so that upgrading one of them can't stop all the others."""
    engine = plant_engine(settings)
    with reaching_the_database():
        with engine.connect() as connection:
            if (encoding := connection.exec_driver_sql("SHOW server_encoding").scalar()) != "UTF8":
                raise StationError(f"the plant's database has the encoding {encoding}; create it with UTF8")
        migrate(engine)
    return engine


def require_own_revision(connection: Connection) -> None:
    own = _own_revision()
    if (found := MigrationContext.configure(connection).get_current_revision()) != own:
        newer = "a newer Flawline's; upgrade this station"
        state = newer if (found or "") > own else "not set up for this Flawline; start it in plant mode"
        raise StationError(f"the plant's database is {state}")


@functools.cache
def _own_revision() -> str:
    return str(ScriptDirectory(Path(migrations.__file__).parent).get_current_head())


@contextlib.contextmanager
def reaching_the_database() -> Iterator[None]:
    try:
        yield
    except DBAPIError as error:
        cause = str(error.orig).partition("\n")[0]
        raise RefusalError(503, f"the plant's database can't be used: {cause}") from None


def database_problems(engine: Engine) -> list[str]:
    try:
        with reaching_the_database(), engine.connect():
            return []
    except RefusalError as refusal:
        return [str(refusal)]
