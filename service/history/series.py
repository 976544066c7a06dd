"""Charts over time: the yield, and the p-chart of the reject rate."""

import itertools
import math
import statistics
from datetime import datetime, timedelta
from typing import Literal

from pydantic import BaseModel, Field, computed_field
from sqlalchemy import ColumnElement, Subquery, case, func, select

from service.config.history import Calendar, Span
from service.errors import RefusalError
from service.history.filters import Scope
from service.history.queries import History
from service.history.selection import start_of
from service.history.tables import tallies
from service.verdict import OUTCOMES

Step = Literal["5min", "hour", "shift", "day"]
LONGEST_FOR: dict[Step, timedelta] = {
    "5min": timedelta(hours=12),
    "hour": timedelta(days=7),
    "shift": timedelta(days=62),
}
MOST_POINTS = 10_000
SIGMAS = 3
D2 = 1.128
"""The mean range of two normal values, in sigmas."""


class SeriesQuery(Scope):
    step: Step | Literal["auto"] = "auto"


class ControlQuery(SeriesQuery):
    laney: bool = Field(False, description="Sets the limits by the variation between steps, as large steps need.")


class Period(BaseModel):
    start: datetime
    end: datetime
    shift: str | None


class Output(Period):
    passed: int = 0
    rejected: int = 0
    errors: int = 0

    @computed_field(alias="yield", description="The share of all parts that passed.")  # type: ignore[prop-decorator]
    @property
    def share_passed(self) -> float | None:
        parts = self.passed + self.rejected + self.errors
        return self.passed / parts if parts else None


class YieldChart(BaseModel):
    step: Step
    points: list[Output] = Field(description="Steps without a part are left out.")


class ControlPoint(Period):
    parts: int = Field(description="Passed or rejected. An error says nothing about the part.")
    rejected: int
    rate: float
    lower: float
    upper: float
    out_of_control: bool


class ControlChart(BaseModel):
    step: Step
    centre: float | None
    points: list[ControlPoint]


def by_verdict(counts: Subquery) -> list[ColumnElement[int]]:
    """Named as in `Output`."""
    numbers = (func.coalesce(func.sum(case((counts.c.verdict == one, counts.c.number))), 0) for one in OUTCOMES)
    return [number.label(name) for number, name in zip(numbers, ("passed", "rejected", "errors"), strict=True)]


def yield_chart(history: History, query: SeriesQuery) -> YieldChart:
    with history.selecting(query) as selection:
        counts = selection.counts(tallies)
        statement = select(counts.c.slot, *by_verdict(counts)).group_by(counts.c.slot).order_by(counts.c.slot)
        rows = [(start_of(slot), numbers) for slot, *numbers in selection.connection.execute(statement).all()]
    step = _fitting_step(rows[-1][0] - rows[0][0] if rows else timedelta()) if query.step == "auto" else query.step
    steps: list[tuple[Span, list[list[int]]]] = []
    for moment, numbers in rows:
        if not steps or moment >= steps[-1][0].end:
            steps.append((_span_at(moment, step, history.calendar), []))
        if len(steps) > MOST_POINTS:
            raise RefusalError(422, f"step: that makes more than {MOST_POINTS:,} points; choose a longer one")
        steps[-1][1].append(numbers)
    return YieldChart(step=step, points=[_output(span, numbers) for span, numbers in steps])


def control_chart(history: History, query: ControlQuery) -> ControlChart:
    chart = yield_chart(history, query)
    judged = [(point, parts) for point in chart.points if (parts := point.passed + point.rejected)]
    if not judged:
        return ControlChart(step=chart.step, centre=None, points=[])
    centre = sum(point.rejected for point, _ in judged) / sum(parts for _, parts in judged)
    sigmas = [math.sqrt(centre * (1 - centre) / parts) for _, parts in judged]
    width = float(SIGMAS)
    if query.laney and len(judged) > 1 and 0 < centre < 1:
        scores = [
            (point.rejected / parts - centre) / sigma for (point, parts), sigma in zip(judged, sigmas, strict=True)
        ]
        width *= statistics.fmean(abs(after - before) for before, after in itertools.pairwise(scores)) / D2
    points = [_control_point(*one, centre, width * sigma) for one, sigma in zip(judged, sigmas, strict=True)]
    return ControlChart(step=chart.step, centre=centre, points=points)


def _fitting_step(length: timedelta) -> Step:
    return next((step for step, longest in LONGEST_FOR.items() if length <= longest), "day")


def _span_at(moment: datetime, step: Step, calendar: Calendar) -> Span:
    match step:
        case "5min":
            return Span(moment, moment + timedelta(minutes=5))
        case "hour":
            start = moment - timedelta(minutes=moment.astimezone(calendar.time_zone).minute)
            return Span(start, start + timedelta(hours=1))
        case "shift":
            return calendar.shift_at(moment)
        case "day":
            return calendar.day(calendar.day_of(moment))


def _output(span: Span, numbers: list[list[int]]) -> Output:
    passed, rejected, errors = map(sum, zip(*numbers, strict=True))
    return Output(**span._asdict(), passed=passed, rejected=rejected, errors=errors)


def _control_point(point: Output, parts: int, centre: float, width: float) -> ControlPoint:
    rate, lower, upper = point.rejected / parts, max(0, centre - width), min(1, centre + width)
    is_out = not lower <= rate <= upper
    return ControlPoint(**dict(point), parts=parts, rate=rate, lower=lower, upper=upper, out_of_control=is_out)
