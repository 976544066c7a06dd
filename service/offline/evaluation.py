"""How a bundle does on labelled images."""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel

from models.bundle import Bundle
from models.cores import usable_cores
from models.datasets.dataset import Sample
from models.detector import FAINTEST_SCORE
from models.engines.choice import Wish, load_detector
from models.errors import DatasetError
from models.metrics import auroc, best_scores, mean_average_precision
from service.inspector import Subject, inspect
from service.recipe import View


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
    labelled = {label for sample in samples for label in sample.labels}
    if labelled and labelled.isdisjoint(bundle.manifest.classes):
        raise DatasetError(
            f"the dataset has the classes {', '.join(sorted(labelled))}, "
            f"and the model knows none of them: it has {', '.join(bundle.manifest.classes)}"
        )
    view, read = View.plain(bundle), bundle.manifest.preprocessing.read
    detector, _ = load_detector(bundle, Wish(usable_cores()))
    findings = [
        inspect([Subject(read(sample.source()), view)], detector, least_score=FAINTEST_SCORE)[0] for sample in samples
    ]
    found = [finding.detections for finding in findings]
    outcomes = np.array([finding.judgement.outcome for finding in findings])
    is_bad, scores = np.array([sample.defective for sample in samples]), best_scores(found)
    map50, map50_95, by_class = mean_average_precision(samples, found) if labelled else (None, None, None)
    return Evaluation(
        images=len(samples),
        map50=map50,
        map50_95=map50_95,
        ap50_by_class=by_class,
        escape_rate=np.mean(outcomes[is_bad] == "pass") if is_bad.any() else None,
        overkill_rate=None if is_bad.all() else np.mean(outcomes[~is_bad] != "pass"),
        image_auroc=auroc(scores[is_bad], scores[~is_bad]) if is_bad.any() and not is_bad.all() else None,
        error_rate=np.mean(outcomes == "error"),
    )
