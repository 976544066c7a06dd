"""Reads the record."""

from datetime import UTC, datetime
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field
from sqlalchemy import ColumnElement, Engine, exists, select

from service.history.tables import alarms, defects, inspections
from service.verdict import Alarm, Outcome


def _in_utc(moment: datetime) -> datetime:
    if not 1970 <= moment.year <= 9000:
        raise ValueError("the year must lie between 1970 and 9000")
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


Moment = Annotated[datetime, AfterValidator(_in_utc)]


class HistoryQuery(BaseModel, extra="forbid"):
    verdict: Outcome | None = None
    part_id: str | None = None
    recipe: str | None = None
    label: str | None = Field(None, description="Has a defect of this class.")
    camera: str | None = Field(None, description="Has a defect that this camera saw.")
    since: Moment | None = Field(None, description="Inclusive. UTC unless it has an offset.")
    until: Moment | None = Field(None, description="Exclusive.")
    limit: int = Field(100, ge=1, le=1000)
    cursor: str | None = Field(None, pattern=r"^[0-9]{1,18}$", description="The `next` of the page before.")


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

    def alarms(self, limit: int) -> list[Alarm]:
        with self._engine.connect() as connection:
            rows = connection.execute(select(alarms).order_by(alarms.c.raised_at.desc()).limit(limit)).mappings()
            return [
                Alarm(**{name: _in_utc(value) if isinstance(value, datetime) else value for name, value in row.items()})
                for row in rows
            ]


def _conditions(query: HistoryQuery) -> list[ColumnElement[bool]]:
    given = query.model_dump(exclude_none=True)
    conditions = [inspections.c[name] == given[name] for name in ("verdict", "part_id", "recipe") if name in given]
    if of_defect := [defects.c[name] == given[name] for name in ("label", "camera") if name in given]:
        conditions.append(exists().where(defects.c.inspection_id == inspections.c.id, *of_defect))
    if query.since:
        conditions.append(inspections.c.created_at >= query.since)
    if query.until:
        conditions.append(inspections.c.created_at < query.until)
    if query.cursor:
        conditions.append(inspections.c.seq < int(query.cursor))
    return conditions
