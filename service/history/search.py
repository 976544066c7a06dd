"""Finds inspections. The tallies say where to look, so a rare match costs little more than a common one."""

import contextlib
from collections.abc import Generator
from typing import NamedTuple

from pydantic_core import to_json
from sqlalchemy import ColumnElement, bindparam, exists, func, select

from service.history.dialects import unindexed
from service.history.selection import Selection, slot_of
from service.history.tables import defect_tallies, defects, inspections, tallies
from service.history.tallies import TALLIED_TO

BEYOND_ALL = 2**62


class Found(NamedTuple):
    seq: int
    station: str
    answer: str

    @property
    def json(self) -> str:
        """The verdict as it was told. At a plant, with its station."""
        return f'{{"station":{to_json(self.station).decode()},{self.answer[1:]}' if self.station else self.answer


def search(selection: Selection, limit: int, before: int | None, *also: ColumnElement[bool]) -> list[Found]:
    """Newest first."""
    seq, before = inspections.c.seq, BEYOND_ALL if before is None else before
    statement = (
        select(seq, inspections.c.station, inspections.c.answer)
        .where(*_conditions(selection), *also)
        .order_by(seq.desc())
        .limit(bindparam("most"))
    )
    found: list[Found] = []
    with contextlib.closing(_stretches(selection, before)) as stretches:
        for first, last in stretches:
            values = {"first": first, "last": min(last, before - 1), "most": limit - len(found)}
            found += map(Found._make, selection.connection.execute(statement, values).all())
            if len(found) == limit:
                break
    return found


def _conditions(selection: Selection) -> list[ColumnElement[bool]]:
    conditions = selection.of_inspections()
    if of_defects := selection.of_defects():
        conditions.append(exists().where(defects.c.inspection_id == inspections.c.id, *of_defects))
    first, last = (bindparam(name, type_=inspections.c.seq.type) for name in ("first", "last"))
    if "part_id" not in selection.given:
        return [inspections.c.seq.between(first, last), *conditions]
    other = inspections.alias()
    of_part = other.c.part_id == selection.given["part_id"], unindexed(other.c.seq).between(first, last)
    return [inspections.c.seq.in_(select(other.c.seq).where(*of_part)), *conditions]


def _stretches(selection: Selection, before: int) -> Generator[tuple[int, int]]:
    """The first and last `seq` of each stretch that may hold a match, from the tail backwards."""
    yield selection.connection.scalar(select(TALLIED_TO + 1)) or 0, BEYOND_ALL
    table = defect_tallies if selection.of_defects() else tallies
    in_period = unindexed(table.c.slot).between(slot_of(selection.since), slot_of(selection.until))
    stretches = select(func.min(table.c.first_seq), func.max(table.c.last_seq)).where(
        table.c.first_seq < before, in_period, *selection.of_tallies(table)
    )
    if "part_id" not in selection.given:  # That has an index of its own, and needs only the outer bounds.
        stretches = stretches.group_by(table.c.block).order_by(table.c.block.desc())
    with selection.connection.execute(stretches) as rows:
        yield from ((first, last) for first, last in rows if first is not None)
