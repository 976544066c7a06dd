"""What a person can ask the record for."""

from datetime import UTC, date, datetime
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field, StringConstraints

from service.verdict import Outcome

FIRST_YEAR, LAST_YEAR = 1970, 9000


def _has_a_sane_year(day: date) -> date:
    if not FIRST_YEAR <= day.year <= LAST_YEAR:
        raise ValueError(f"the year must lie between {FIRST_YEAR} and {LAST_YEAR}")
    return day


def _in_utc(moment: datetime) -> datetime:
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


Day = Annotated[date, AfterValidator(_has_a_sane_year)]
Moment = Annotated[datetime, AfterValidator(_has_a_sane_year), AfterValidator(_in_utc)]
Cursor = Annotated[str, StringConstraints(pattern=r"^[0-9]{1,18}$")]
Value = Annotated[str, StringConstraints(pattern=r"^[^\x00]*$")]
"""Any text that PostgreSQL takes."""


class Scope(BaseModel, extra="forbid"):
    """Which parts."""

    since: Moment | None = Field(None, description="Inclusive. UTC unless it has an offset.")
    until: Moment | None = Field(None, description="Exclusive.")
    first_day: Day | None = Field(None, description="In the plant's time zone. A day begins with its earliest shift.")
    last_day: Day | None = Field(None, description="Inclusive.")
    shift: Value | None = None
    station: Value | None = None
    recipe: Value | None = None
    lot: Value | None = None
    order: Value | None = None


class DefectScope(Scope):
    verdict: Outcome | None = None
    label: Value | None = Field(None, description="Has a defect of this class.")
    camera: Value | None = Field(None, description="Has a defect that this camera saw.")


class Filters(DefectScope):
    part_id: Value | None = None


class HistoryQuery(Filters):
    limit: int = Field(100, ge=1, le=1000)
    cursor: Cursor | None = Field(None, description="The `next` of the page before.")
