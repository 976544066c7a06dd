"""This shift's figures, for the operator."""

import math
from datetime import UTC, datetime, timedelta

from pydantic import Field
from sqlalchemy import func, select

from service.history.dialects import LATENCY_MS
from service.history.filters import Scope
from service.history.queries import History
from service.history.series import Output, by_verdict
from service.history.tables import inspections, tallies

LATEST_PARTS = 1000


class ShiftFigures(Output):
    """Where no shifts are configured, the day's."""

    parts_per_min: int = Field(description="In the last minute.")
    mean_latency_ms: float | None
    max_latency_ms: float | None
    p99_latency_ms: float | None = Field(description=f"Of the shift's last {LATEST_PARTS} parts.")


def shift_figures(history: History, station: str | None = None, now: datetime | None = None) -> ShiftFigures:
    now = now or datetime.now(UTC)
    shift, created_at = history.calendar.shift_at(now), inspections.c.created_at
    with history.selecting(Scope(since=shift.start, until=shift.end, station=station)) as selection:
        counts, ask = selection.counts(tallies), selection.connection.execute
        mean_ms = (func.sum(counts.c.sum_ms) / func.sum(counts.c.number)).label("mean_latency_ms")
        totals = (
            ask(select(*by_verdict(counts), mean_ms, func.max(counts.c.max_ms).label("max_latency_ms")))
            .mappings()
            .one()
        )
        latest = select(LATENCY_MS).where(created_at >= shift.start, *selection.of_inspections())
        latencies = sorted(ask(latest.order_by(created_at.desc()).limit(LATEST_PARTS)).scalars())
        last_minute = created_at.between(now - timedelta(minutes=1), now)
        rate = ask(select(func.count()).where(last_minute, *selection.of_parts())).scalar_one()
    p99_ms = latencies[math.ceil(0.99 * len(latencies)) - 1] if latencies else None
    return ShiftFigures(**shift._asdict(), **totals, parts_per_min=rate, p99_latency_ms=p99_ms)
