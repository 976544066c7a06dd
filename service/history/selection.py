"""Filters as SQL, on inspections and on their tallies."""

import functools
import math
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, Connection, LargeBinary, Subquery, Table, and_, func, literal, select, union_all

from service.config.history import SLOT_S, Calendar
from service.errors import RefusalError
from service.history.dialects import SLOT, unindexed
from service.history.filters import FIRST_YEAR, LAST_YEAR, Scope
from service.history.tables import OWN, defects, inspections, tallies
from service.history.tallies import COUNTING, TALLIED_TO

Conditions = list[ColumnElement[bool]]
EVER_SINCE, FOR_EVER = datetime(FIRST_YEAR, 1, 1, tzinfo=UTC), datetime(LAST_YEAR + 2, 1, 1, tzinfo=UTC)
PART_KEYS, DEFECT_KEYS = ("station", "recipe", "lot", "order", "verdict"), ("label", "camera")


def slot_of(moment: datetime) -> int:
    return math.floor(moment.timestamp() / SLOT_S)


def start_of(slot: int) -> datetime:
    return datetime.fromtimestamp(slot * SLOT_S, UTC)


class Selection:
    def __init__(self, connection: Connection, scope: Scope, calendar: Calendar, own_name: str) -> None:
        self.connection, self.calendar, self.given = connection, calendar, scope.model_dump(exclude_none=True)
        if scope.station == own_name:
            self.given["station"] = OWN
        if scope.shift is not None and scope.shift not in calendar.shifts:
            raise RefusalError(422, f"shift: there is no such shift; there are {', '.join(calendar.shifts) or 'none'}")
        self.since = max(
            scope.since or EVER_SINCE, calendar.day(scope.first_day).start if scope.first_day else EVER_SINCE
        )
        self.until = min(scope.until or FOR_EVER, calendar.day(scope.last_day).end if scope.last_day else FOR_EVER)

    def of_inspections(self) -> Conditions:
        """All but those on defects. They leave the choice of an index to `seq` and `verdict`."""
        created_at = unindexed(inspections.c.created_at)
        return [created_at >= self.since, created_at < self.until, *self.of_parts(), *self._in_shift(SLOT)]

    def of_parts(self) -> Conditions:
        """All but those on time and on defects."""
        return self._equal(inspections, PART_KEYS)

    def of_defects(self) -> Conditions:
        return self._equal(defects, DEFECT_KEYS)

    def of_tallies(self, table: Table) -> Conditions:
        """All but the period."""
        return [*self._equal(table, (*PART_KEYS, *DEFECT_KEYS)), *self._in_shift(table.c.slot)]

    def counts(self, table: Table) -> Subquery:
        """The table's rows for the selected parts, exact to the microsecond and up to date. No challenge counts."""
        first, end = slot_of(self.since - timedelta(microseconds=1)) + 1, slot_of(self.until)
        counting = COUNTING[table].where(*self.of_inspections(), *([] if table is tallies else self.of_defects()))
        whole = select(*table.c[tuple(counting.selected_columns.keys())]).where(*self.of_tallies(table))
        edges = [(self.since, start_of(first)), (start_of(max(first, end)), self.until)]
        parts = [
            whole.where(
                *([table.c.slot.between(first, end - 1)] if self.since > EVER_SINCE or self.until < FOR_EVER else [])
            ),
            counting.where(inspections.c.seq > TALLIED_TO),
            *(counting.where(_tallied_between(start, stop)) for start, stop in edges if start < stop),
        ]
        everything = union_all(*parts).subquery()
        return select(everything).where(~everything.c.challenge).subquery()

    def _equal(self, table: Table, names: tuple[str, ...]) -> Conditions:
        given = {table.c[name]: self.given[name] for name in names if name in self.given and name in table.c}
        # A part id's index is the best there is, and no other may take its place.
        return [(unindexed(column) if "part_id" in self.given else column) == value for column, value in given.items()]

    def _in_shift(self, slot: ColumnElement[int]) -> Conditions:
        if "shift" not in self.given:
            return []
        first, marks = self._shift_marks
        return [func.substr(literal(marks, LargeBinary), slot - first + 1, 1) == literal(b"\1", LargeBinary)]

    @functools.cached_property
    def _shift_marks(self) -> tuple[int, bytes]:
        """A first slot, and a byte for each from there on. No condition on a list of years of shifts is as quick."""
        ends: list[Any] = [
            self.connection.scalar(select(end(column)))
            for column in (inspections.c.created_at, tallies.c.slot)
            for end in (func.min, func.max)
        ]
        moments = [start_of(end) if isinstance(end, int) else end for end in ends if end is not None] or [self.since]
        days = (self.calendar.day_of(end) for end in (max(min(moments), self.since), min(max(moments), self.until)))
        shifts = self.calendar.shifts_of(*days)
        marks = (bytes([one.shift == self.given["shift"]]) * (slot_of(one.end) - slot_of(one.start)) for one in shifts)
        return slot_of(shifts[0].start) if shifts else 0, b"".join(marks)


def _tallied_between(start: datetime, end: datetime) -> ColumnElement[bool]:
    other = inspections.alias()
    within = select(other.c.seq).where(other.c.created_at >= start, other.c.created_at < end)
    return and_(inspections.c.seq.in_(within), unindexed(inspections.c.seq) <= TALLIED_TO)
