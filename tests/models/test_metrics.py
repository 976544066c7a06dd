import contextlib
import io
from pathlib import Path

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from models.datasets.dataset import Sample
from models.detections import Detections
from models.metrics import auroc, mean_average_precision


def rows(image_id, boxes, labels, scores):
    return [
        {"image_id": image_id, "category_id": "abc".index(label), "bbox": [x1, y1, x2 - x1, y2 - y1], "score": score}
        for (x1, y1, x2, y2), label, score in zip(boxes.tolist(), labels, scores.tolist(), strict=True)
    ]


@pytest.mark.parametrize("seed", range(5))
def test_map_agrees_with_pycocotools(seed):
    random, samples, found, truths, predictions = np.random.default_rng(seed), [], [], [], []
    for image_id in range(20):
        corners = random.uniform(0, 100, (random.integers(0, 4), 2))
        boxes, labels = (
            np.hstack([corners, corners + random.uniform(20, 60, corners.shape)]),
            random.choice(["a", "b"], len(corners)),
        )
        samples.append(Sample(Path(), (200, 200), boxes, tuple(labels), bool(len(boxes)), None))
        guesses = np.repeat(boxes, 3, axis=0) + random.normal(0, 3, (3 * len(boxes), 4))
        found.append(Detections(guesses, random.random(len(guesses)), random.choice(list("abc"), len(guesses))))
        truths += rows(image_id, boxes, labels, np.ones(len(boxes)))
        predictions += rows(image_id, guesses, found[-1].labels, found[-1].scores)
    with contextlib.redirect_stdout(io.StringIO()):
        truth = COCO()
        truth.dataset = {
            "images": [{"id": number} for number in range(20)],
            "categories": [{"id": number} for number in range(3)],
            "annotations": [row | {"id": number, "iscrowd": 0, "area": 1} for number, row in enumerate(truths, 1)],
        }
        truth.createIndex()
        evaluation = COCOeval(truth, truth.loadRes(predictions), "bbox")
        evaluation.evaluate(), evaluation.accumulate(), evaluation.summarize()
    assert mean_average_precision(samples, found)[:2] == pytest.approx((evaluation.stats[1], evaluation.stats[0]))


@pytest.mark.parametrize(
    ("defective", "good", "expected"), [([2, 3], [0, 1], 1), ([0], [1], 0), ([1], [1], 0.5), ([1, 3], [0, 2], 0.75)]
)
def test_auroc(defective, good, expected):
    assert auroc(np.array(defective), np.array(good)) == expected
