"""What there is to filter by."""

from datetime import UTC, date, datetime

from pydantic import BaseModel
from sqlalchemy import Table, select

from service.history.filters import Scope
from service.history.queries import History
from service.history.selection import Selection
from service.history.tables import defect_tallies, tallies


class Choices(BaseModel):
    time_zone: str
    today: date
    shifts: list[str]
    stations: list[str]
    recipes: list[str]
    labels: list[str]
    cameras: list[str]


def choices(history: History) -> Choices:
    with history.selecting(Scope()) as selection:
        stations, recipes = _values(selection, tallies, "station", "recipe")
        labels, cameras = _values(selection, defect_tallies, "label", "camera")
    return Choices(
        time_zone=history.calendar.time_zone.key,
        today=history.calendar.day_of(datetime.now(UTC)),
        shifts=list(history.calendar.shifts),
        stations=[station or history.name for station in stations],
        recipes=recipes,
        labels=labels,
        cameras=cameras,
    )


def _values(selection: Selection, table: Table, *names: str) -> list[list[str]]:
    rows = selection.connection.execute(select(*selection.counts(table).c[names]).distinct()).mappings().all()
    return [sorted({row[name] for row in rows}) for name in names]
