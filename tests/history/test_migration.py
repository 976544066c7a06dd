from datetime import UTC, datetime

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import URL, MetaData, select
from sqlalchemy.exc import DBAPIError

from service.history import notes, tables
from service.history.connecting import connect
from service.history.database import migrate, open_database
from service.history.entries import apply, begin_run
from service.history.queries import History
from service.history.tallies import BLOCK
from service.verdict import Alarm
from tests.history.made_up import defect, record, verdict


def contents(engine):
    with engine.connect() as connection:
        kept = (tables.inspections, tables.defects, tables.tallies, tables.defect_tallies)
        return [connection.execute(select(table)).all() for table in kept]


def test_the_migrations_give_todays_tables(engine):
    with engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []


def test_a_record_of_revision_2_becomes_one_written_today(tmp_path):
    today, old = open_database(tmp_path / "today.db"), connect(URL.create("sqlite", database=str(tmp_path / "old.db")))
    flawed = (verdict("reject", defects=[defect(view="side", box=(x, 0, x + 40, x / 2))]) for x in range(0, 640, 7))
    record(today, [*flawed, *(verdict() for _ in range(BLOCK))], tallied=True)
    migrate(old, "0002")
    (old_tables := MetaData()).reflect(old)
    with today.connect() as source, old.begin() as target:
        for table in (old_tables.tables["inspections"], old_tables.tables["defects"]):
            target.execute(table.insert(), [dict(row) for row in source.execute(select(table)).mappings()])
    with open_database(tmp_path / "old.db").begin() as connection:
        begin_run(connection)
    assert all(contents(old)) and contents(old) == contents(today)


def test_notes_replace_or_keep_and_the_audit_trail_only_grows(engine):
    first, later = datetime(2026, 1, 1, tzinfo=UTC), datetime(2026, 1, 2, tzinfo=UTC)
    raised = Alarm(id="a", kind="k", message="m", raised_at=first)
    cleared = raised.model_copy(update={"cleared_at": later})
    with engine.begin() as connection:
        apply(connection, [notes.remembering("k", 1), notes.ejection("i", first), notes.alarm_entry(raised)])
        apply(connection, [notes.remembering("k", 2), notes.ejection("i", later), notes.alarm_entry(cleared)])
        apply(connection, [notes.audit_entry("ada", "did", "this")])
        assert connection.execute(select(tables.memory)).all() == [("k", 2)]
    assert (History(engine).ejected_at("i"), History(engine).alarms(5)) == (first, [cleared])
    for change in (tables.audit.delete(), tables.audit.update().values(actor="bob")):
        with pytest.raises(DBAPIError, match="append-only"), engine.begin() as connection:
            connection.execute(change)
