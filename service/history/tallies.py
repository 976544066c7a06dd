"""Counts of inspections and of defects, made block by block after the line has written them.

Charts add them up. Searches use them as an index that costs the line nothing: each says between which `seq` its
inspections lie. What has not been tallied yet, the tail, is read from the inspections themselves.
"""

from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, Table, Text, cast, func, select

from service.history.dialects import CHALLENGE, LATENCY_MS, SLOT
from service.history.notes import remembering
from service.history.tables import defect_tallies, defects, inspections, memory, tallies

BLOCK = 2000
"""The most inspections in a block. Smaller ones make searches quicker, and charts slower."""
REWINDS = "rewinds"

_SEQ = inspections.c.seq
_KEYS = (
    SLOT.label("slot"),
    *inspections.c["station", "recipe", "lot", "order", "verdict"],
    CHALLENGE.label("challenge"),
)
_DEFECT_KEYS = (*_KEYS, *defects.c["label", "camera", "view"])
_COUNTS = (func.min(_SEQ).label("first_seq"), func.max(_SEQ).label("last_seq"), func.count().label("number"))
_LATENCIES = (func.sum(LATENCY_MS).label("sum_ms"), func.max(LATENCY_MS).label("max_ms"))
_CELLS = func.aggregate_strings(cast(defects.c.cell, Text), ",").label("cells")

COUNTING: dict[Table, Select[*tuple[Any, ...]]] = {
    tallies: select(*_KEYS, *_COUNTS, *_LATENCIES).group_by(*_KEYS),
    defect_tallies: select(*_DEFECT_KEYS, *_COUNTS, _CELLS).join_from(inspections, defects).group_by(*_DEFECT_KEYS),
}
"""For each table, the query that makes its rows."""
TALLIED_TO: ColumnElement[int] = select(func.coalesce(func.max(tallies.c.block), 0)).correlate(None).scalar_subquery()
_REWINDS_SO_FAR = select(func.coalesce(func.max(memory.c.value), 0)).where(memory.c.key == REWINDS)


class Block(NamedTuple):
    """Counted, and yet to be written."""

    rows: dict[str, list[dict[str, Any]]]
    rewinds: int

    def write(self, connection: Connection) -> None:
        """Unless an inspection was overruled since the counting."""
        if connection.scalar(_REWINDS_SO_FAR) == self.rewinds:
            for table in COUNTING:
                if rows := self.rows[table.name]:
                    connection.execute(table.insert(), rows)


def next_block(connection: Connection, even_if_short: bool = False) -> Block | None:
    first = connection.scalar(select(func.min(_SEQ)).where(_SEQ > TALLIED_TO))
    if first is None or (not even_if_short and connection.scalar(select(func.max(_SEQ))) < first + BLOCK - 1):
        return None
    last = connection.scalar(select(func.max(_SEQ)).where(first + BLOCK > _SEQ))
    rows = {
        table.name: [
            {"block": last, **row} for row in connection.execute(query.where(_SEQ.between(first, last))).mappings()
        ]
        for table, query in COUNTING.items()
    }
    return Block(rows, connection.scalar(_REWINDS_SO_FAR) or 0)


def tally_up(connection: Connection, even_if_short: bool = False) -> None:
    """For the one writer, where no part waits for it."""
    while block := next_block(connection, even_if_short):
        block.write(connection)


def rewind(connection: Connection, seq: int) -> None:
    """Forgets the tallies from this inspection on, so that they are made again."""
    for table in COUNTING:
        connection.execute(table.delete().where(table.c.block >= seq))
    connection.execute(*remembering(REWINDS, (connection.scalar(_REWINDS_SO_FAR) or 0) + 1))
