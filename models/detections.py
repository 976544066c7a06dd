"""Scored boxes, and the arithmetic on them. A box is x1, y1, x2, y2, measured from the image's top left edge."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]

VOTER_IOU = 0.7
VOTER_SHARE = 0.5
"""Of the kept box's score. Being relative, it gives the same box at any threshold."""


@dataclass(frozen=True, slots=True, eq=False)
class Detections:
    boxes: Floats
    """(n, 4)"""
    scores: Floats
    """(n,), from 0 to 1"""
    labels: NDArray[np.str_]
    """(n,)"""

    def __post_init__(self) -> None:
        count = len(self.scores)
        if self.boxes.shape != (count, 4) or self.labels.shape != (count,):
            raise ValueError(
                f"expected boxes ({count}, 4) and labels ({count},), got {self.boxes.shape} and {self.labels.shape}"
            )

    @classmethod
    def of(cls, boxes: Sequence[Sequence[float]], scores: Sequence[float], labels: Sequence[str]) -> Self:
        return cls(np.array(boxes, np.float32).reshape(-1, 4), np.array(scores, np.float32), np.array(labels, np.str_))

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(
            np.concatenate([part.boxes for part in parts]),
            np.concatenate([part.scores for part in parts]),
            np.concatenate([part.labels for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, which: Integers | NDArray[np.bool_]) -> Self:
        return type(self)(self.boxes[which], self.scores[which], self.labels[which])

    def with_boxes(self, boxes: Floats) -> Self:
        return type(self)(boxes, self.scores, self.labels)


def areas(boxes: Floats) -> Floats:
    sides = np.maximum(boxes[..., 2:] - boxes[..., :2], 0)
    result: Floats = sides[..., 0] * sides[..., 1]
    return result


def clip_boxes(boxes: Floats, window: Sequence[float]) -> Floats:
    left, top, right, bottom = window
    least, most = np.array([[left, top] * 2, [right, bottom] * 2], boxes.dtype)
    result: Floats = np.minimum(np.maximum(boxes, least), most)
    return result


def iou(first: Floats, second: Floats) -> Floats:
    """(n, 4) and (m, 4) to (n, m)."""
    a, b = first[:, None], second[None]
    shared = areas(np.concatenate([np.maximum(a[..., :2], b[..., :2]), np.minimum(a[..., 2:], b[..., 2:])], axis=-1))
    result: Floats = shared / np.maximum(areas(a) + areas(b) - shared, 1e-9)
    return result


def suppress(boxes: Floats, scores: Floats, class_ids: Integers, max_iou: float) -> Integers:
    """Non-maximum suppression within each class. Gives the indices of what stays, best first."""
    if max_iou >= 1:
        return np.argsort(-scores, kind="stable")
    # To OpenCV, a box with a negative area overlaps every smaller one completely.
    corner_and_size = np.concatenate([boxes[:, :2], (boxes[:, 2:] - boxes[:, :2]).clip(min=0)], axis=1)
    kept = cv2.dnn.NMSBoxesBatched(corner_and_size.tolist(), scores.tolist(), class_ids.tolist(), 0, max_iou)
    return np.array(kept, np.intp)


def vote(kept: Integers, boxes: Floats, scores: Floats, class_ids: Integers) -> Floats:
    """Each kept box as the mean of the candidates that nearly agree with it, weighted by their scores."""
    is_alike = (iou(boxes[kept], boxes) >= VOTER_IOU) & (class_ids[kept, None] == class_ids)
    weights = (is_alike & (scores >= VOTER_SHARE * scores[kept, None])) * scores
    result: Floats = weights @ boxes / np.maximum(weights.sum(axis=1, keepdims=True), 1e-9)
    return result


def disagreement(expected: Detections, found: Detections, score_tolerance: float, least_iou: float) -> str | None:
    """Describes the first expected detection that has no close match among those found."""
    matches = (
        (iou(expected.boxes, found.boxes) >= least_iou)
        & (expected.labels[:, None] == found.labels)
        & (abs(expected.scores[:, None] - found.scores) <= score_tolerance)
    )
    for missing in np.flatnonzero(~matches.any(axis=1)):
        box = expected.boxes[missing].round().astype(int).tolist()
        return f"no match for {expected.labels[missing]} at {box} with score {expected.scores[missing]:.2f}"
    return None
