"""A default threshold that errs towards rejecting, chosen on images that the network has not learned from."""

from collections.abc import Sequence

import numpy as np

from models.datasets.dataset import Sample
from models.detections import Detections, iou
from models.metrics import best_scores

CANDIDATES = np.arange(1, 51) / 100
ESCAPE_SHARE = 0.005
MARGIN = 0.8
"""The line will bring fainter defects than the faintest of a small sample."""
OVERKILL_SHARE = 0.02


def choose_threshold(samples: Sequence[Sample], found: Sequence[Detections]) -> float:
    """The score with the best boxes, lowered until defective images stop passing or good ones begin to fail."""
    scores, is_defective = best_scores(found), np.array([sample.defective for sample in samples])
    lowest = [CANDIDATES[0]]
    if is_defective.any():
        lowest.append(MARGIN * np.quantile(scores[is_defective], ESCAPE_SHARE))
    if not is_defective.all():
        lowest.append(np.quantile(scores[~is_defective], 1 - OVERKILL_SHARE))
    return round(float(min(_best_f1(samples, found), max(lowest))), 3)


def _best_f1(samples: Sequence[Sample], found: Sequence[Detections]) -> float:
    """The middle one of the thresholds whose F1 is about the best."""
    hits = []
    for sample, own in zip(samples, found, strict=True):
        matches = (iou(sample.boxes, own.boxes) >= 0.5) & (np.array(sample.labels, str)[:, None] == own.labels)
        hits += (matches * own.scores).max(axis=1, initial=0).tolist()
    predictions = Detections.join(found).scores
    true, predicted = ((np.array(scores)[:, None] >= CANDIDATES).sum(axis=0) for scores in (hits, predictions))
    f1 = 2 * true / np.maximum(1, predicted + len(hits))
    return float(np.median(CANDIDATES[f1 >= f1.max() - 0.005]))
