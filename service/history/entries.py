"""What is written to the record."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, Text, bindparam, select

from service.history import tables
from service.history.dialects import in_batches, insert_rows
from service.history.notes import Note, remembering
from service.history.storing import Entry as Entry
from service.history.storing import store
from service.history.tallies import Block, rewind, tally_up

BOOT = "boot"


class Overruling(NamedTuple):
    """Takes the place of a verdict that nobody was told, should its commit have come through late."""

    entry: Entry


class Provisional(NamedTuple):
    """Becomes the verdict at the next start, unless a final one follows."""

    entry: Entry


class Withdrawal(NamedTuple):
    """Takes a provisional verdict back."""

    id: str


_IDS = bindparam("ids", expanding=True, type_=Text)
_DELETE_PROVISIONAL = tables.under_way.delete().where(tables.under_way.c.id.in_(_IDS))
_DELETE_INSPECTIONS = (
    tables.inspections.delete().where(tables.inspections.c.id.in_(_IDS)).returning(tables.inspections.c.seq)
)

Change = Entry | Overruling | Provisional | Withdrawal | Note | Block


def apply(connection: Connection, changes: Sequence[Change]) -> None:
    """Few statements, whatever the number of verdicts: after each, this thread has to wait for the interpreter."""
    of_kind: dict[type, list[Any]] = defaultdict(list)
    for change in changes:
        of_kind[type(change)].append(change)
    overruling = {change.entry.verdict.id: change.entry for change in of_kind[Overruling]}
    insert_rows(connection, tables.under_way, [_provisional_row(change.entry) for change in of_kind[Provisional]])
    for ids in in_batches([*(change.id for change in of_kind[Withdrawal]), *overruling]):
        connection.execute(_DELETE_PROVISIONAL, {"ids": ids})
    for ids in in_batches(list(overruling)):
        if deleted := connection.scalars(_DELETE_INSPECTIONS, {"ids": ids}).all():
            rewind(connection, min(deleted))
    store(
        connection, [*(entry for entry in of_kind[Entry] if entry.verdict.id not in overruling), *overruling.values()]
    )
    for note in of_kind[Note]:
        connection.execute(*note)
    for block in of_kind[Block]:
        block.write(connection)


def begin_run(connection: Connection) -> dict[str, int]:
    """Settles what the last run left open, and gives the memory."""
    left_open = [
        Overruling(Entry.read(row.answer, row.arrived_us, row.idempotency_key))
        for row in connection.execute(select(tables.under_way).order_by(tables.under_way.c.arrived_us))
    ]
    apply(connection, left_open)
    tally_up(connection, even_if_short=True)
    alarms = tables.alarms
    connection.execute(alarms.update().where(alarms.c.cleared_at.is_(None)).values(cleared_at=datetime.now(UTC)))
    memory = {row.key: row.value for row in connection.execute(select(tables.memory))}
    memory[BOOT] = memory.get(BOOT, 0) + 1
    connection.execute(*remembering(BOOT, memory[BOOT]))
    return memory


def _provisional_row(entry: Entry) -> tuple[object, ...]:
    return entry.verdict.id, entry.arrived_us, entry.idempotency_key, entry.answer
