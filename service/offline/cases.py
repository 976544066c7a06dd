"""Labelled images with all that a model sees in them, to be judged again at any threshold."""

import bisect
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from models.bundle import Bundle
from models.cores import usable_cores
from models.datasets.dataset import Sample
from models.detections import Detections
from models.detector import FAINTEST_SCORE
from models.engines.choice import Wish, load_detector
from models.errors import DatasetError
from models.heat import ANOMALY
from service.inspector import Subject, inspect
from service.offline.bounds import Rate
from service.recipe import View
from service.rules.judge import judge
from service.rules.settings import Rules


class Case(NamedTuple):
    sample: Sample
    truth: Detections
    """The labelled boxes, in the model's classes."""
    is_bad: bool
    """A part whose labelled defects the rules tolerate is a good one."""
    found: Detections
    unfit: str | None
    """Why the line would stop the image without judging it."""

    def passes(self, rules: Rules) -> bool:
        return not self.unfit and not judge(self.found, rules).reasons

    def stopped_up_to(self, rules: Rules) -> float:
        """The highest threshold, common to all classes, at which the part does not pass. 0 where it always does."""
        if not self.passes(with_threshold(rules, math.inf)):
            return math.inf
        # A higher threshold leaves fewer defects, and no rule rejects for too few.
        scores = [0, *np.unique(self.found.scores).tolist()]
        first_passing = bisect.bisect(scores, False, lo=1, key=lambda score: self.passes(with_threshold(rules, score)))
        return float(scores[first_passing - 1])


class Rates(NamedTuple):
    escape: Rate | None
    overkill: Rate | None


def with_threshold(rules: Rules, threshold: float) -> Rules:
    """Built anew, as a copy would keep what the rules have cached."""
    settings: dict[str, Any] = {name: getattr(rules, name) for name in Rules.model_fields}
    settings["thresholds"] = dict.fromkeys(rules.thresholds, threshold)
    return Rules.model_construct(**settings)


def count_rates(cases: Sequence[Case], rules: Rules) -> Rates:
    escapes = [case.passes(rules) for case in cases if case.is_bad]
    overkills = [not case.passes(rules) for case in cases if not case.is_bad]
    return Rates(*(Rate.counted(sum(failures), len(failures)) for failures in (escapes, overkills)))


def try_cases(view: View, samples: Sequence[Sample]) -> list[Case]:
    (bundle,) = view.bundles
    truths = _truths(bundle, samples)
    detector, _ = load_detector(bundle, Wish(usable_cores()))
    cases = []
    for sample, truth in zip(samples, truths, strict=True):
        pixels = bundle.manifest.preprocessing.read(sample.source())
        (finding,) = inspect([Subject(pixels, view)], detector, least_score=FAINTEST_SCORE)
        is_bad = bool(judge(truth, view.rules).reasons) if len(truth) else sample.defective
        unfit = finding.judgement.reasons[0] if finding.judgement.outcome == "error" else None
        cases.append(Case(sample, truth, is_bad, finding.detections, unfit))
    return cases


def _truths(bundle: Bundle, samples: Sequence[Sample]) -> list[Detections]:
    classes, is_anomaly = bundle.manifest.classes, bool(bundle.manifest.preprocessing.heat_cell_px)
    labelled = {label for sample in samples for label in sample.labels}
    if labelled and labelled.isdisjoint(classes) and not is_anomaly:
        raise DatasetError(
            f"the dataset has the classes {', '.join(sorted(labelled))}, "
            f"and the model knows none of them: it has {', '.join(classes)}"
        )
    labels = (np.array([ANOMALY if is_anomaly else label for label in sample.labels], str) for sample in samples)
    return [Detections(sample.boxes, np.ones(len(own)), own) for sample, own in zip(samples, labels, strict=True)]
