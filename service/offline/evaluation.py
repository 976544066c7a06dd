"""How a bundle does on labelled images."""

import dataclasses
from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel

from models.bundle import Bundle
from models.datasets.dataset import Sample
from models.metrics import auroc, best_scores, mean_average_precision
from service.offline.cases import Case, count_rates, try_cases
from service.recipe import View
from service.rules.settings import Rules


class Evaluation(BaseModel):
    images: int
    map50: float | None
    map50_95: float | None
    ap50_by_class: dict[str, float] | None
    escape_rate: float | None
    """Defective images that pass."""
    overkill_rate: float | None
    """Good images that don't."""
    image_auroc: float | None
    error_rate: float
    """Images that were stopped as unfit to judge."""


def evaluate(bundle: Bundle, samples: Sequence[Sample]) -> Evaluation:
    view = View.plain(bundle)
    return summarise(try_cases(view, samples), view.rules)


def summarise(cases: Sequence[Case], rules: Rules) -> Evaluation:
    found = [case.found for case in cases]
    samples = [dataclasses.replace(case.sample, labels=tuple(case.truth.labels.tolist())) for case in cases]
    has_boxes = any(sample.labels for sample in samples)
    map50, map50_95, by_class = mean_average_precision(samples, found) if has_boxes else (None, None, None)
    is_bad, scores = np.array([case.is_bad for case in cases]), best_scores(found)
    escape, overkill = count_rates(cases, rules)
    return Evaluation(
        images=len(cases),
        map50=map50,
        map50_95=map50_95,
        ap50_by_class=by_class,
        escape_rate=escape.rate if escape else None,
        overkill_rate=overkill.rate if overkill else None,
        image_auroc=auroc(scores[is_bad], scores[~is_bad]) if escape and overkill else None,
        error_rate=np.mean([bool(case.unfit) for case in cases]),
    )
