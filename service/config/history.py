"""The config file's tables for the record: the plant's calendar, review, drift and retention."""

import itertools
import re
from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated, NamedTuple, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)
from tzlocal import get_localzone_name

from service.config.values import Title
from service.errors import StationError
from service.rules.settings import Settings
from service.verdict import Outcome

SLOT_S = 300
"""Parts are counted by five minutes."""
DAY = timedelta(days=1)


def _as_typed(start: object) -> time:
    if typed := re.fullmatch(r"(\d?\d):(\d\d)(:00)?", str(start).strip()):
        return time(int(typed[1]), int(typed[2]))
    raise ValueError(f'give the time at which it starts, such as "06:00", not "{start}"')


def _on_a_slot(start: time) -> time:
    if 60 * start.minute % SLOT_S:
        raise ValueError('a shift starts on a multiple of five minutes of local time, such as "05:55"')
    return start


def _local_zone() -> ZoneInfo:
    try:
        return ZoneInfo(get_localzone_name() or "UTC")
    except (ZoneInfoNotFoundError, ValueError):
        raise StationError("calendar.time_zone: this machine's is unclear; set it, such as to Europe/Berlin") from None


class Span(NamedTuple):
    start: datetime
    end: datetime
    shift: str | None = None


class Calendar(Settings):
    """Each shift lasts until the next one starts. A day begins with its earliest shift, or else at midnight."""

    time_zone: ZoneInfo = Field(default_factory=_local_zone)
    shifts: dict[Title, Annotated[time, BeforeValidator(_as_typed), AfterValidator(_on_a_slot)]] = {}

    @model_validator(mode="after")
    def _has_distinct_starts(self) -> Self:
        if len(set(self.shifts.values())) < len(self.shifts):
            raise ValueError("two shifts start at the same time")
        return self

    def day(self, day: date) -> Span:
        shifts = self.shifts_of(day, day)
        return Span(shifts[0].start, shifts[-1].end)

    def day_of(self, moment: datetime) -> date:
        today = moment.astimezone(self.time_zone).date()
        return next(day for day in (today + DAY, today, today - DAY, today - 2 * DAY) if self.day(day).start <= moment)

    def shift_at(self, moment: datetime) -> Span:
        day = self.day_of(moment)
        return next(shift for shift in self.shifts_of(day, day) if moment < shift.end)

    def shifts_of(self, first_day: date, last_day: date) -> list[Span]:
        """In UTC. A start that the clocks repeat counts the first time, and one that they skip as if they had not."""
        starts: list[tuple[time, str | None]] = sorted((start, name) for name, start in self.shifts.items())
        starts = starts or [(time(), None)]
        days = (first_day + number * DAY for number in range((last_day - first_day).days + 2))
        moments = [datetime.combine(day, start, self.time_zone).astimezone(UTC) for day in days for start, _ in starts]
        in_order = list(itertools.accumulate(moments, max))
        names = [name for _, name in starts] * ((last_day - first_day).days + 1)
        return list(map(Span, in_order, in_order[1:], names))


class ReviewSettings(Settings):
    pass_share: float = Field(0.01, ge=0, le=1)


class DriftSettings(Settings):
    alarms: bool = True
    baseline_parts: int = Field(2000, ge=50, le=20_000)
    window_parts: int = Field(500, ge=50, le=20_000)
    score_change: PositiveFloat = 0.1
    brightness_change: PositiveFloat = 0.1


Days = Annotated[float, Field(gt=0, le=36_500)]


class Keeping(Settings):
    """For one verdict. Without a limit, all is kept."""

    image_days: Days | None = None
    image_mb: PositiveFloat | None = None
    record_days: Days | None = None
    record_count: PositiveInt | None = None

    @field_validator("*", mode="before")
    @classmethod
    def _has_no_point_for_thousands(cls, limit: object) -> object:
        """Much of the world writes them so, and a thousandth of the limit would delete nearly all."""
        if isinstance(limit, str) and re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", limit.strip()):
            raise ValueError(f"{limit} is ambiguous; write {limit.replace('.', '')}, or fewer decimals")
        return limit


class RetentionSettings(Settings):
    reserve_mb: NonNegativeFloat = 1024
    passes: Keeping = Keeping()
    rejects: Keeping = Keeping()
    errors: Keeping = Keeping()

    @property
    def by_verdict(self) -> dict[Outcome, Keeping]:
        """In the order in which their images make room."""
        return {"pass": self.passes, "error": self.errors, "reject": self.rejects}
