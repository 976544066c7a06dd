"""All lines at a glance."""

from datetime import UTC, datetime, timedelta

from pydantic import BaseModel, Field, Json
from sqlalchemy import func, select

from service.history.filters import Scope
from service.history.queries import History
from service.history.search import Found
from service.history.tables import inspections, stations, tallies
from service.plant.intake import NOW
from service.verdict import OUTCOMES, Outcome

SILENT_AFTER = timedelta(seconds=10)


class Line(BaseModel):
    name: str
    url: str | None = Field(description="Of the station's own dashboard, which has the pictures.")
    online: bool = Field(description="It has reported in the last 10 s. Otherwise `state` is out of date.")
    seen_at: datetime
    waiting: int = Field(description="Verdicts that it has yet to forward, counted up to 100,000.")
    last_hour: dict[Outcome, int]
    state: Json[dict[str, object]] = Field(description="As in its `/readyz`.")


def lines(history: History) -> list[Line]:
    with history.selecting(Scope(since=datetime.now(UTC) - timedelta(hours=1))) as selection:
        counted, connection = selection.counts(tallies).c, selection.connection
        sums = select(counted.station, counted.verdict, func.sum(counted.number)).group_by("station", "verdict")
        counts = {(name, outcome): number for name, outcome, number in connection.execute(sums)}
        known = select(stations, (NOW - stations.c.seen_at < SILENT_AFTER).label("online")).order_by("name")
        return [
            Line(**row, last_hour={outcome: counts.get((row["name"], outcome), 0) for outcome in OUTCOMES})
            for row in connection.execute(known).mappings()
        ]


def answer(history: History, inspection_id: str) -> str | None:
    """With its station, as the history lists it."""
    statement = select(*inspections.c[Found._fields]).where(inspections.c.id == inspection_id)
    with history.engine.connect() as connection:
        row = connection.execute(statement).first()
    return Found(*row).json if row else None
