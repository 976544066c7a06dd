"""Holds a recipe's latest parts against its baseline: the reject rate, each class's scores, each view's brightness."""

import math
import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field
from sqlalchemy import select

from service.config.history import DriftSettings
from service.history.dialects import CHALLENGE, insert_or_replace
from service.history.filters import Scope
from service.history.notes import Note
from service.history.queries import History
from service.history.tables import baselines, inspections
from service.verdict import Verdict

Kind = Literal["reject_rate", "score", "brightness"]
SIGMAS = 4
"""The test is repeated all day. At three, chance alone would raise an alarm in some hundred windows."""
FEWEST_VALUES = 20
SETTLED_SHARE = 0.75
_KEEP = insert_or_replace(baselines)


class Spread(NamedTuple):
    values: int
    mean: float
    variance: float


Summary = dict[Kind, dict[str, Spread]]


class Baseline(BaseModel):
    since: datetime | None = None
    """Only parts from then on count: towards the summary, or once there is one, against it."""
    summary: Summary | None = None

    def note(self, recipe: str) -> Note:
        return Note(_KEEP, {"recipe": recipe, "baseline": self.model_dump_json()})


class Measure(BaseModel):
    kind: Kind
    subject: str = Field(description="The class or the view.")
    baseline: float
    recent: float
    tolerance: float = Field(description="The largest difference that is no drift.")
    drifting: bool

    @property
    def is_settled(self) -> bool:
        """Well within the tolerance, so that a value on its edge raises one alarm and not many."""
        return abs(self.recent - self.baseline) <= SETTLED_SHARE * self.tolerance

    @property
    def message(self) -> str:
        match self.kind:
            case "reject_rate":
                return f"the reject rate has moved from {self.baseline:.1%} to {self.recent:.1%}"
            case "score":
                return f"the mean score of {self.subject} has moved from {self.baseline:.2f} to {self.recent:.2f}"
            case "brightness":
                return f"the brightness of {self.subject} has moved from {self.baseline:.0f} to {self.recent:.0f}"


class Drift(BaseModel):
    recipe: str
    has_baseline: bool
    measures: list[Measure] = Field(description="None until a whole window of parts has followed the baseline.")


def assess(history: History, recipe: str, settings: DriftSettings) -> tuple[Drift, Baseline | None]:
    """Also gives the baseline where it has just been learnt. The caller stores that."""
    with history.selecting(Scope()) as selection:
        stored = selection.connection.scalar(select(baselines.c.baseline).where(baselines.c.recipe == recipe))
    baseline = Baseline.model_validate_json(stored or "{}")
    needed = settings.window_parts if baseline.summary else settings.baseline_parts
    rows = history.find(
        Scope(recipe=recipe, since=baseline.since), needed, None, inspections.c.verdict != "error", ~CHALLENGE
    )
    if len(rows) < needed:
        return Drift(recipe=recipe, has_baseline=bool(baseline.summary), measures=[]), None
    parts = [Verdict.model_validate_json(row.answer) for row in rows]
    if baseline.summary:
        measures = list(compare(baseline.summary, summarise(parts), settings))
        return Drift(recipe=recipe, has_baseline=True, measures=measures), None
    learnt = Baseline(since=max(part.created_at for part in parts) + timedelta.resolution, summary=summarise(parts))
    return Drift(recipe=recipe, has_baseline=True, measures=[]), learnt


def summarise(parts: Sequence[Verdict]) -> Summary:
    values: dict[Kind, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for part in parts:
        values["reject_rate"][""].append(part.reject)
        for defect in part.defects:
            values["score"][defect.label].append(defect.score)
        for view in part.views:
            if view.brightness is not None:
                values["brightness"][view.name].append(view.brightness)
    return {
        kind: {subject: _spread(own) for subject, own in subjects.items() if len(own) >= FEWEST_VALUES}
        for kind, subjects in values.items()
    }


def compare(baseline: Summary, recent: Summary, settings: DriftSettings) -> Iterator[Measure]:
    for kind, subjects in baseline.items():
        for subject, then in subjects.items():
            if now := recent.get(kind, {}).get(subject):
                tolerance = _tolerance(kind, then, now, settings)
                drifting = abs(now.mean - then.mean) > tolerance
                yield Measure(
                    kind=kind,
                    subject=subject,
                    baseline=then.mean,
                    recent=now.mean,
                    tolerance=tolerance,
                    drifting=drifting,
                )


def _tolerance(kind: Kind, then: Spread, now: Spread, settings: DriftSettings) -> float:
    if kind == "reject_rate":  # The test of two proportions, with the correction that few rejects need.
        scale = 1 / then.values + 1 / now.values
        pooled = statistics.fmean([then.mean, now.mean], [then.values, now.values])
        return SIGMAS * math.sqrt(pooled * (1 - pooled) * scale) + scale / 2
    by_chance = SIGMAS * math.sqrt(then.variance / then.values + now.variance / now.values)
    return max(by_chance, settings.score_change if kind == "score" else settings.brightness_change * then.mean)


def _spread(values: list[float]) -> Spread:
    mean = statistics.fmean(values)
    return Spread(len(values), mean, statistics.fmean((value - mean) ** 2 for value in values))
