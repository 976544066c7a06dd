"""How good detections are."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from faster_coco_eval import COCO, COCOeval_faster

from models.datasets.dataset import Sample
from models.detections import Detections, Floats, iou


class MeanAveragePrecision(NamedTuple):
    map50: float
    map50_95: float
    ap50_by_class: dict[str, float]


def mean_average_precision(samples: Sequence[Sample], found: Sequence[Detections]) -> MeanAveragePrecision:
    """COCO's mAP, over the classes that have a labelled box."""
    classes = sorted({label for sample in samples for label in sample.labels})
    truths = [Detections(sample.boxes, np.ones(len(sample.boxes)), np.array(sample.labels, str)) for sample in samples]
    predictions = _annotations(found, classes)
    if not predictions:
        return MeanAveragePrecision(0, 0, dict.fromkeys(classes, 0))
    truth = COCO(
        {
            "images": [{"id": index} for index in range(len(samples))],
            "categories": [{"id": index, "name": name} for index, name in enumerate(classes)],
            "annotations": _annotations(truths, classes),
        }
    )
    evaluation = COCOeval_faster(truth, truth.loadRes(predictions), "bbox", print_function=lambda *_: None)
    evaluation.evaluate()
    evaluation.accumulate()
    precision = evaluation.eval["precision"][:, :, :, 0, -1]  # (IoU, recall, class), at all sizes and 100 boxes
    by_class = dict(zip(classes, precision[0].mean(axis=0).tolist(), strict=True))
    return MeanAveragePrecision(float(precision[0].mean()), float(precision.mean()), by_class)


def _annotations(images: Sequence[Detections], classes: list[str]) -> list[dict[str, Any]]:
    rows = [
        {
            "image_id": image_id,
            "category_id": classes.index(label),
            "bbox": [left, top, right - left, bottom - top],
            "area": (right - left) * (bottom - top),
            "score": score,
            "iscrowd": 0,
        }
        for image_id, own in enumerate(images)
        for (left, top, right, bottom), score, label in zip(
            own.boxes.tolist(), own.scores.tolist(), own.labels.tolist(), strict=True
        )
        if label in classes
    ]
    return [row | {"id": number} for number, row in enumerate(rows, start=1)]


def best_scores(found: Sequence[Detections]) -> Floats:
    return np.array([own.scores.max(initial=0) for own in found])


def auroc(defective_scores: Floats, good_scores: Floats) -> float:
    """The chance that a defective image scores above a good one, a tie counting half."""
    good = np.sort(good_scores)
    below, not_above = good.searchsorted(defective_scores, "left"), good.searchsorted(defective_scores, "right")
    return float((below + not_above).mean() / 2 / len(good))


def pair_boxes(truth: Detections, found: Detections, least_iou: float) -> list[tuple[str | None, str | None]]:
    """The labelled and the found class of every box, with None for a missing partner. The right class goes first."""
    overlaps = iou(truth.boxes, found.boxes)
    rows, columns = np.nonzero(overlaps >= least_iou)
    order = np.lexsort([-overlaps[rows, columns], truth.labels[rows] != found.labels[columns]])
    labelled, seen = dict(enumerate(truth.labels.tolist())), dict(enumerate(found.labels.tolist()))
    candidates = zip(rows[order].tolist(), columns[order].tolist(), strict=True)
    pairs = [(labelled.pop(row), seen.pop(column)) for row, column in candidates if row in labelled and column in seen]
    return [*pairs, *((label, None) for label in labelled.values()), *((None, label) for label in seen.values())]
