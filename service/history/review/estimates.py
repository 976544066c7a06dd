"""Escape and overkill rates, from a sample in which rejects, and some days, are far commoner than on the line."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from datetime import date
from typing import NamedTuple

from pydantic import BaseModel, Field
from sqlalchemy import func, select

from service.config.history import Calendar, Span
from service.history.filters import Scope
from service.history.queries import History
from service.history.review.reviews import reviewed
from service.history.selection import Selection, start_of
from service.history.tables import tallies
from service.verdict import Outcome

Z = 1.96


class Rate(BaseModel):
    """With its 95% interval."""

    value: float
    lower: float
    upper: float


class Sample(BaseModel):
    parts: int
    reviewed: int
    wrong: int
    share: Rate | None = Field(description="Of all these parts, the share with a wrong verdict.")


class Estimates(BaseModel):
    passes: Sample
    rejects: Sample
    escape_rate: Rate | None = Field(description="The share of defective parts that pass.")
    overkill_rate: Rate | None = Field(description="The share of good parts that are rejected.")


class Stratum(NamedTuple):
    recipe: str
    day: date


def estimates(history: History, scope: Scope) -> Estimates:
    checks: dict[Outcome, list[tuple[Stratum, bool]]] = {"pass": [], "reject": [], "error": []}
    with history.selecting(scope) as selection:
        parts = _parts(selection, history.calendar)
        for verdict, review in reviewed(selection, only_sampled=True):
            stratum = Stratum(verdict.recipe, history.calendar.day_of(verdict.created_at))
            checks[verdict.verdict].append((stratum, review.decision == "overruled"))
    passes, rejects = weigh(parts["pass"], checks["pass"]), weigh(parts["reject"], checks["reject"])
    return Estimates(
        passes=passes,
        rejects=rejects,
        escape_rate=_misjudged(passes, rejects),
        overkill_rate=_misjudged(rejects, passes),
    )


def weigh(parts: Counter[Stratum], checks: Sequence[tuple[Stratum, bool]]) -> Sample:
    """A review stands for its share of its stratum's parts. A stratum without reviews joins the nearest with some."""
    reviews, represented = Counter(stratum for stratum, _ in checks), Counter[Stratum]()
    sample = Sample(parts=parts.total(), reviewed=len(checks), wrong=sum(wrong for _, wrong in checks), share=None)
    if checks and sample.parts:
        for stratum, number in parts.items():
            represented[min(reviews, key=_distance_from(stratum))] += number
        weighted = [(represented[stratum] / reviews[stratum], wrong) for stratum, wrong in checks]
        share = min(1, sum(weight for weight, wrong in weighted if wrong) / sample.parts)
        sample.share = _wilson(share, sample.parts**2 / sum(weight**2 for weight, _ in weighted))
    return sample


def _parts(selection: Selection, calendar: Calendar) -> dict[Outcome, Counter[Stratum]]:
    counts = selection.counts(tallies)
    keys = counts.c.slot, counts.c.verdict, counts.c.recipe
    rows = selection.connection.execute(select(*keys, func.sum(counts.c.number)).group_by(*keys).order_by("slot"))
    parts: dict[Outcome, Counter[Stratum]] = {"pass": Counter(), "reject": Counter(), "error": Counter()}
    span: Span | None = None
    for slot, outcome, recipe, number in rows:
        if span is None or start_of(slot) >= span.end:
            span = calendar.day(day := calendar.day_of(start_of(slot)))
        parts[outcome][Stratum(recipe, day)] += int(number)
    return parts


def _distance_from(own: Stratum) -> Callable[[Stratum], tuple[bool, int]]:
    return lambda other: (other.recipe != own.recipe, abs((other.day - own.day).days))


def _wilson(share: float, size: float) -> Rate:
    """`size` is Kish's effective one, which unequal weights make smaller than the number of reviews."""
    middle, half = share + Z**2 / (2 * size), Z * math.sqrt(share * (1 - share) / size + (Z / (2 * size)) ** 2)
    lower, upper = ((middle + sign * half) / (1 + Z**2 / size) for sign in (-1, 1))
    return Rate(value=share, lower=max(0, min(share, lower)), upper=min(1, max(share, upper)))


def _misjudged(given: Sample, deserved: Sample) -> Rate | None:
    """Of the parts that deserve one verdict, the share that were given the other. It rises with both shares."""
    if any(sample.parts and not sample.share for sample in (given, deserved)):
        return None
    ends = {}
    for end in Rate.model_fields:
        wrongly = given.parts * getattr(given.share, end, 0)
        rightly = deserved.parts * (1 - getattr(deserved.share, end, 0))
        ends[end] = wrongly / (wrongly + rightly) if wrongly + rightly else None
    if (value := ends["value"]) is None:
        return None
    return Rate(value=value, lower=ends["lower"] or 0, upper=1 if ends["upper"] is None else ends["upper"])
