import sqlite3

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from service.errors import StationError
from service.history.database import open_database
from service.history.tables import metadata


def test_the_migrations_give_todays_tables_with_synced_commits(tmp_path):
    with open_database(tmp_path / "a?b%c.db").connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
        assert connection.exec_driver_sql("PRAGMA synchronous").scalar() == 2
    assert (tmp_path / "a?b%c.db").exists()


def test_a_newer_or_foreign_file_is_refused_and_left_alone(tmp_path):
    open_database(newer := tmp_path / "newer.db").dispose()
    sqlite3.connect(newer, isolation_level=None).execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(StationError, match="newer Flawline"):
        open_database(newer)
    (foreign := tmp_path / "notes.db").write_text("notes " * 100)
    with pytest.raises(StationError, match="not a database"):
        open_database(foreign)
    assert foreign.read_text() == "notes " * 100
