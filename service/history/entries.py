"""What is written to the record."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, select
from sqlalchemy.dialects import sqlite

from service.history import tables
from service.history.notes import Note, remembering
from service.verdict import Alarm, Verdict

BOOT = "boot"


class Entry(NamedTuple):
    """A final verdict."""

    verdict: Verdict
    answer: str
    arrived_us: int
    idempotency_key: str | None

    @classmethod
    def of(cls, verdict: Verdict, arrived_us: int, idempotency_key: str | None) -> "Entry":
        return cls(verdict, verdict.model_dump_json(), arrived_us, idempotency_key)


class Overruling(NamedTuple):
    """Takes the place of a verdict that nobody was told, should its commit have come through late."""

    entry: Entry


class Provisional(NamedTuple):
    """Becomes the verdict at the next start, unless a final one follows."""

    entry: Entry


class Withdrawal(NamedTuple):
    """Takes a provisional verdict back."""

    id: str


Change = Entry | Overruling | Provisional | Withdrawal | Alarm | Note

_INSERT_INSPECTION, _INSERT_DEFECT = (
    str(table.insert().compile(dialect=sqlite.dialect(paramstyle="named")))
    for table in (tables.inspections, tables.defects)
)
_DELETE_INSPECTION = tables.inspections.delete().where(tables.inspections.c.id == bindparam("id"))
_DELETE_PROVISIONAL = tables.under_way.delete().where(tables.under_way.c.id == bindparam("id"))
_DELETE_ALARM = tables.alarms.delete().where(tables.alarms.c.id == bindparam("id"))


def apply(connection: Connection, changes: Sequence[Change]) -> None:
    """One statement for each kind of change, whatever their number."""
    provisional = [change.entry for change in changes if isinstance(change, Provisional)]
    withdrawn = [{"id": change.id} for change in changes if isinstance(change, Withdrawal)]
    overruled = [{"id": change.entry.verdict.id} for change in changes if isinstance(change, Overruling)]
    final = {change.verdict.id: change for change in changes if isinstance(change, Entry)}
    final |= {change.entry.verdict.id: change.entry for change in changes if isinstance(change, Overruling)}
    alarms = {change.id: change.model_dump() for change in changes if isinstance(change, Alarm)}
    for statement, rows in (
        (tables.under_way.insert(), [_shared_columns(entry) for entry in provisional]),
        (_DELETE_PROVISIONAL, withdrawn + overruled),
        (_DELETE_INSPECTION, overruled),
        (_DELETE_ALARM, [{"id": alarm_id} for alarm_id in alarms]),
        (tables.alarms.insert(), list(alarms.values())),
    ):
        if rows:
            connection.execute(statement, rows)
    # Every part waits for these two, and the driver takes them in half the time that SQLAlchemy needs to pass them on.
    cursor = connection.connection.cursor()
    cursor.executemany(_INSERT_INSPECTION, [_inspection_row(entry) for entry in final.values()])
    cursor.executemany(_INSERT_DEFECT, [row for entry in final.values() for row in _defect_rows(entry.verdict)])
    for change in changes:
        if isinstance(change, Note):
            connection.execute(*change)


def begin_run(connection: Connection, definitions: dict[str, str]) -> dict[str, int]:
    """Settles what the last run left open, notes the recipes by version, and gives the memory."""
    left_open = [
        Overruling(Entry(Verdict.model_validate_json(row.answer), row.answer, row.arrived_us, row.idempotency_key))
        for row in connection.execute(select(tables.under_way).order_by(tables.under_way.c.arrived_us))
    ]
    apply(connection, left_open)
    alarms, recipes = tables.alarms, tables.recipes
    connection.execute(alarms.update().where(alarms.c.cleared_at.is_(None)).values(cleared_at=datetime.now(UTC)))
    known = set(connection.scalars(select(recipes.c.version)))
    for version in definitions.keys() - known:
        connection.execute(recipes.insert().values(version=version, definition=definitions[version]))
    memory = {row.key: row.value for row in connection.execute(select(tables.memory))}
    memory[BOOT] = memory.get(BOOT, 0) + 1
    connection.execute(*remembering(BOOT, memory[BOOT]))
    return memory


def _shared_columns(entry: Entry) -> dict[str, Any]:
    return {
        "id": entry.verdict.id,
        "arrived_us": entry.arrived_us,
        "idempotency_key": entry.idempotency_key,
        "answer": entry.answer,
    }


def _inspection_row(entry: Entry) -> dict[str, Any]:
    names = ("part_id", "verdict", "recipe", "lot", "order", "reinspection")
    made = {"seq": None, "created_at": f"{entry.verdict.created_at:%Y-%m-%d %H:%M:%S.%f}"}  # As SQLAlchemy stores it.
    return made | _shared_columns(entry) | {name: getattr(entry.verdict, name) for name in names}


def _defect_rows(verdict: Verdict) -> list[dict[str, Any]]:
    return [
        {"inspection_id": verdict.id, "number": number}
        | {name: getattr(defect, name) for name in ("label", "score", "camera", "view")}
        | dict(zip(("x1", "y1", "x2", "y2"), defect.box, strict=True))
        for number, defect in enumerate(verdict.defects)
    ]
