"""Sets a bundle's thresholds on some labelled parts, and says on others what they achieve."""

import logging
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from pydantic import BaseModel

from models.bundle import Manifest
from models.datasets.dataset import Dataset, Sample
from models.datasets.splitting import same_pictures
from models.errors import DatasetError
from service.offline import seen
from service.offline.bounds import Rate, failures_allowed, parts_to_show
from service.offline.cases import Case, count_rates, try_cases, with_threshold
from service.offline.choosing import Limit, choose_threshold
from service.recipe import View
from service.rules.settings import Rules

PARTS = {"escape": "defective", "overkill": "good"}

log = logging.getLogger(__name__)


class Calibration(BaseModel, frozen=True):
    limited: Literal["escape", "overkill"]
    limit: float
    threshold: float
    trained_threshold: float
    """The bundle's own, before any calibration."""
    chosen_on: int
    escape: Rate | None
    overkill: Rate | None
    shown: bool
    """Whether the limited rate's bound is within the limit."""
    more_parts_needed: int
    """Of the limited kind, if none of them is a further mistake."""

    def conclusion(self) -> str:
        claim = f"an {self.limited} rate of at most {100 * self.limit:g}%"
        if self.shown:
            return f"These parts show {claim}."
        more = f"at least {self.more_parts_needed} more {PARTS[self.limited]} parts, with no further {self.limited}"
        is_above = getattr(self, self.limited).rate > self.limit
        doubt = " The measured rate is above the limit, so it may take a better model." if is_above else ""
        return f"These parts do NOT show {claim}. That needs {more}.{doubt}"


class Calibrated(NamedTuple):
    calibration: Calibration
    rules: Rules
    reported: list[Case]


def calibrate(view: View, dataset: Dataset, limit: Limit) -> Calibrated:
    manifest = view.bundles[0].manifest
    cases = try_cases(view, _unlearned(manifest, dataset))
    tuned = seen.seen_among(manifest, "tuned", [case.sample for case in cases])
    earlier = last_calibration(manifest)
    trained = earlier.trained_threshold if earlier else min(manifest.thresholds.values())
    return calibrate_on(cases, tuned, view.rules, limit, trained)


def calibrate_on(cases: Sequence[Case], tuned: set[Sample], rules: Rules, limit: Limit, trained: float) -> Calibrated:
    """Pure. The cases come in an order that has nothing to do with their scores."""
    bad, good = (_halve([case for case in cases if case.is_bad == is_bad], tuned) for is_bad in (True, False))
    own = bad if limit.kind == "escape" else good
    if not own.choosing or not own.reported:
        raise DatasetError(
            f"a limit on the {limit.kind} rate needs {PARTS[limit.kind]} parts that are new to the model, and the "
            f"dataset has {len(own.reported)} to report on; add at least {_more_needed(own, 0, limit)}"
        )
    bad_scores, good_scores = (np.array([case.stopped_up_to(rules) for case in one.choosing]) for one in (bad, good))
    threshold = choose_threshold(bad_scores, good_scores, limit)
    if limit.kind == "escape" and failures_allowed(len(bad.choosing), limit.rate) < 0:
        threshold = min(threshold, trained)  # A few clear defects are no reason to let fainter ones pass.
    rules, reported = with_threshold(rules, threshold), bad.reported + good.reported
    rates = count_rates(reported, rules)
    more = _more_needed(own, getattr(rates, limit.kind).count, limit)
    calibration = Calibration(
        limited=limit.kind,
        limit=limit.rate,
        threshold=threshold,
        trained_threshold=trained,
        chosen_on=len(bad.choosing) + len(good.choosing),
        shown=not more,
        more_parts_needed=more,
        **rates._asdict(),
    )
    return Calibrated(calibration, rules, reported)


def last_calibration(manifest: Manifest) -> Calibration | None:
    return Calibration.model_validate(stored) if (stored := manifest.accuracy.get("calibration")) else None


def _unlearned(manifest: Manifest, dataset: Dataset) -> list[Sample]:
    """One of each picture, as a copy is no further evidence, in an order that looks random."""
    pictures = same_pictures(dataset.samples)
    if seen.has_notes(manifest):
        learned = seen.seen_among(manifest, "learned", dataset.samples)
    else:
        log.warning("the bundle does not say what it learned from, so all images but a train split count as new to it")
        learned = set(dataset.split("train"))
    new = [max(copies, key=lambda copy: copy.defective) for copies in pictures if learned.isdisjoint(copies)]
    log.info("%d of the %d different images are new to the model", len(new), len(pictures))
    return new


class _Halves(NamedTuple):
    choosing: list[Case]
    reported: list[Case]


def _halve(cases: Sequence[Case], tuned: set[Sample]) -> _Halves:
    """What training was tuned on can serve to choose again, but not to report."""
    ordered = sorted(cases, key=lambda case: case.sample not in tuned)
    count = max(len(cases) // 2, sum(case.sample in tuned for case in cases))
    return _Halves(ordered[:count], ordered[count:])


def _more_needed(own: _Halves, failures: int, limit: Limit) -> int:
    """Counts those, too, that will go to the choosing half."""
    needed = parts_to_show(failures, limit.rate)
    if needed <= len(own.reported):
        return 0
    return needed - len(own.reported) + max(0, needed - 1 - len(own.choosing))
