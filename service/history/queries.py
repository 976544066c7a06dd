"""Reads the record."""

from datetime import UTC, datetime
from typing import Annotated, NamedTuple

from pydantic import AfterValidator, BaseModel, Field, StringConstraints
from sqlalchemy import ColumnElement, Engine, exists, select

from service.history.notes import Owed
from service.history.tables import alarms, audit, defects, ejections, inspections, owed_results
from service.verdict import Alarm, Outcome


def _in_utc(moment: datetime) -> datetime:
    if not 1970 <= moment.year <= 9000:
        raise ValueError("the year must lie between 1970 and 9000")
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


Moment = Annotated[datetime, AfterValidator(_in_utc)]
Cursor = Annotated[str, StringConstraints(pattern=r"^[0-9]{1,18}$")]


class AuditEntry(BaseModel):
    seq: int
    at: Moment
    actor: str
    action: str
    subject: str


class Placed(NamedTuple):
    """A verdict at its place in the record."""

    seq: int
    id: str
    answer: str


class HistoryQuery(BaseModel, extra="forbid"):
    verdict: Outcome | None = None
    part_id: str | None = None
    recipe: str | None = None
    lot: str | None = None
    order: str | None = None
    label: str | None = Field(None, description="Has a defect of this class.")
    camera: str | None = Field(None, description="Has a defect that this camera saw.")
    since: Moment | None = Field(None, description="Inclusive. UTC unless it has an offset.")
    until: Moment | None = Field(None, description="Exclusive.")
    limit: int = Field(100, ge=1, le=1000)
    cursor: Cursor | None = Field(None, description="The `next` of the page before.")


class History:
    """For people and the MES. Its calls may take long, so they belong in a thread."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def answer(self, inspection_id: str) -> str | None:
        with self._engine.connect() as connection:
            answer: str | None = connection.scalar(
                select(inspections.c.answer).where(inspections.c.id == inspection_id)
            )
            return answer

    def page(self, query: HistoryQuery) -> tuple[list[str], str | None]:
        """Verdicts as JSON, newest first, and the cursor of the next page."""
        statement = select(inspections.c.seq, inspections.c.answer).where(*_conditions(query))
        with self._engine.connect() as connection:
            rows = connection.execute(statement.order_by(inspections.c.seq.desc()).limit(query.limit + 1)).all()
        shown = rows[: query.limit]
        return [row.answer for row in shown], str(shown[-1].seq) if len(rows) > len(shown) else None

    def after(self, seq: int, limit: int) -> list[Placed]:
        """Oldest first."""
        statement = select(*inspections.c["seq", "id", "answer"]).where(inspections.c.seq > seq).order_by("seq")
        with self._engine.connect() as connection:
            return [Placed(*row) for row in connection.execute(statement.limit(limit))]

    def place_of(self, inspection_id: str) -> int | None:
        with self._engine.connect() as connection:
            seq: int | None = connection.scalar(select(inspections.c.seq).where(inspections.c.id == inspection_id))
            return seq

    def ejected_at(self, inspection_id: str) -> datetime | None:
        with self._engine.connect() as connection:
            at = connection.scalar(select(ejections.c.confirmed_at).where(ejections.c.inspection_id == inspection_id))
        return _in_utc(at) if at else None

    def owed(self, link: str) -> list[tuple[Owed, str]]:
        """With their verdicts, in the order of their triggers."""
        statement = (
            select(owed_results, inspections.c.answer)
            .join(inspections, inspections.c.id == owed_results.c.inspection_id)
            .where(owed_results.c.link == link)
            .order_by(inspections.c.arrived_us)
        )
        with self._engine.connect() as connection:
            return [(Owed(*row[:-1]), row.answer) for row in connection.execute(statement)]

    def audit_trail(self, after: int, limit: int) -> list[AuditEntry]:
        with self._engine.connect() as connection:
            rows = connection.execute(select(audit).where(audit.c.seq > after).order_by("seq").limit(limit))
            return [AuditEntry(**row) for row in rows.mappings()]

    def alarms(self, limit: int) -> list[Alarm]:
        with self._engine.connect() as connection:
            rows = connection.execute(select(alarms).order_by(alarms.c.raised_at.desc()).limit(limit)).mappings()
            return [
                Alarm(**{name: _in_utc(value) if isinstance(value, datetime) else value for name, value in row.items()})
                for row in rows
            ]


def _conditions(query: HistoryQuery) -> list[ColumnElement[bool]]:
    given = query.model_dump(exclude_none=True)
    conditions = [
        inspections.c[name] == given[name] for name in ("verdict", "part_id", "recipe", "lot", "order") if name in given
    ]
    if of_defect := [defects.c[name] == given[name] for name in ("label", "camera") if name in given]:
        conditions.append(exists().where(defects.c.inspection_id == inspections.c.id, *of_defect))
    if query.since:
        conditions.append(inspections.c.created_at >= query.since)
    if query.until:
        conditions.append(inspections.c.created_at < query.until)
    if query.cursor:
        conditions.append(inspections.c.seq < int(query.cursor))
    return conditions
