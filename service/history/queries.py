"""Reads the record."""

import contextlib
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

from pydantic import BaseModel
from sqlalchemy import ColumnElement, Engine, func, select
from sqlalchemy.exc import OperationalError

from service.config.history import Calendar
from service.errors import RefusalError
from service.history.dialects import snapshot
from service.history.filters import HistoryQuery, Scope
from service.history.notes import Owed
from service.history.search import Found, search
from service.history.selection import Selection
from service.history.tables import OWN, alarms, audit, ejections, inspections, owed_results
from service.history.tallies import Block, next_block
from service.verdict import Alarm, Verdict

UTC_DAYS = Calendar(time_zone=ZoneInfo("UTC"))
STREAMED_AT_ONCE = 500


class AuditEntry(BaseModel):
    seq: int
    at: datetime
    actor: str
    action: str
    subject: str


class Placed(NamedTuple):
    """A verdict at its place in the record."""

    seq: int
    id: str
    answer: str


class History:
    """For people and the MES. Its calls may take long, so they belong in a thread."""

    def __init__(self, engine: Engine, calendar: Calendar = UTC_DAYS, name: str = OWN) -> None:
        """`name` is that of the station whose record this is. A plant's has none."""
        self.engine, self.calendar, self.name = engine, calendar, name

    @contextlib.contextmanager
    def selecting(self, scope: Scope) -> Iterator[Selection]:
        """Its queries all see the record as it was at one moment."""
        try:
            with snapshot(self.engine) as connection:
                yield Selection(connection, scope, self.calendar, self.name)
        except OperationalError as error:
            raise RefusalError(503, f"the database can't be read: {str(error.orig).splitlines()[0]}") from None

    def answer(self, inspection_id: str) -> str | None:
        with self.engine.connect() as connection:
            answer: str | None = connection.scalar(
                select(inspections.c.answer).where(inspections.c.id == inspection_id)
            )
            return answer

    def find(self, scope: Scope, limit: int, before: int | None, *also: ColumnElement[bool]) -> list[Found]:
        """Newest first."""
        with self.selecting(scope) as selection:
            return search(selection, limit, before, *also)

    def page(self, query: HistoryQuery) -> tuple[list[str], str | None]:
        """Verdicts as JSON, newest first, and the cursor of the next page."""
        rows = self.find(query, query.limit + 1, int(query.cursor) if query.cursor else None)
        shown = rows[: query.limit]
        return [row.json for row in shown], str(shown[-1].seq) if len(rows) > len(shown) else None

    def with_images(self, scope: Scope) -> Iterator[Verdict]:
        """Newest first. Retention may since have deleted the files."""
        before, names_an_image = None, inspections.c.answer.like('%"image":"%')
        while rows := self.find(scope, STREAMED_AT_ONCE, before, names_an_image):
            verdicts = (Verdict.model_validate_json(row.answer) for row in rows)
            yield from (verdict for verdict in verdicts if any(view.image for view in verdict.views))
            before = rows[-1].seq

    def next_block(self, even_if_short: bool) -> Block | None:
        with self.selecting(Scope()) as selection:
            return next_block(selection.connection, even_if_short)

    def after(self, seq: int, limit: int) -> list[Placed]:
        """Oldest first."""
        statement = select(*inspections.c["seq", "id", "answer"]).where(inspections.c.seq > seq).order_by("seq")
        with self.engine.connect() as connection:
            return [Placed(*row) for row in connection.execute(statement.limit(limit))]

    def count_after(self, seq: int, most: int) -> int:
        following = select(inspections.c.seq).where(inspections.c.seq > seq).limit(most).subquery()
        with self.engine.connect() as connection:
            return connection.scalar(select(func.count()).select_from(following)) or 0

    def place_of(self, inspection_id: str) -> int | None:
        with self.engine.connect() as connection:
            seq: int | None = connection.scalar(select(inspections.c.seq).where(inspections.c.id == inspection_id))
            return seq

    def ejected_at(self, inspection_id: str) -> datetime | None:
        with self.engine.connect() as connection:
            statement = select(ejections.c.confirmed_at).where(ejections.c.inspection_id == inspection_id)
            confirmed_at: datetime | None = connection.scalar(statement)
            return confirmed_at

    def owed(self, link: str) -> list[tuple[Owed, str]]:
        """With their verdicts, in the order of their triggers."""
        statement = (
            select(owed_results, inspections.c.answer)
            .join(inspections, inspections.c.id == owed_results.c.inspection_id)
            .where(owed_results.c.link == link)
            .order_by(inspections.c.arrived_us)
        )
        with self.engine.connect() as connection:
            return [(Owed(*row[:-1]), row.answer) for row in connection.execute(statement)]

    def audit_trail(self, after: int, limit: int) -> list[AuditEntry]:
        with self.engine.connect() as connection:
            rows = connection.execute(select(audit).where(audit.c.seq > after).order_by("seq").limit(limit))
            return [AuditEntry(**row) for row in rows.mappings()]

    def alarms(self, limit: int) -> list[Alarm]:
        with self.engine.connect() as connection:
            rows = connection.execute(select(alarms).order_by(alarms.c.raised_at.desc()).limit(limit)).mappings()
            return [Alarm(**row) for row in rows]
