"""Where a model's boxes and the labels differ: counted by class, and the worst as pictures."""

import base64
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from models.detections import Detections
from models.images import encode_image
from models.metrics import pair_boxes
from models.preprocessing import Preprocessing, resize
from service.offline.cases import Case
from service.offline.drawing import GREEN, RED, Mark, draw
from service.rules.judge import judge
from service.rules.settings import Rules

PICTURES = 8
PICTURE_PX = 640


class Comparison(NamedTuple):
    case: Case
    defects: Detections
    pairs: list[tuple[str | None, str | None]]
    """The labelled and the found class of each box. None where the other has no partner."""
    passes: bool
    stopped_up_to: float

    @classmethod
    def of(cls, case: Case, rules: Rules, least_iou: float) -> "Comparison":
        defects = judge(case.found, rules).defects
        pairs = pair_boxes(case.truth, defects, least_iou)
        return cls(case, defects, pairs, case.passes(rules), case.stopped_up_to(rules))


class ClassRow(NamedTuple):
    label: str
    boxes: int
    precision: float | None
    recall: float | None


class Picture(NamedTuple):
    name: str
    verdict: str
    labelled: list[str]
    found: list[str]
    """As text too, because the pictures' font has no Chinese."""
    jpeg_base64: str


def class_rows(confusion: Counter[tuple[str | None, str | None]], classes: Sequence[str]) -> list[ClassRow]:
    rows = []
    for label in classes:
        labelled, found = (sum(count for pair, count in confusion.items() if pair[side] == label) for side in (0, 1))
        hits = confusion[label, label]
        rows.append(ClassRow(label, labelled, hits / found if found else None, hits / labelled if labelled else None))
    return rows


def worst_misses(comparisons: Sequence[Comparison]) -> list[Comparison]:
    """Escapes, the faintest first; then parts that were stopped although a box was missed."""
    bad = [one for one in comparisons if one.case.is_bad]
    missed = [one for one in bad if one.passes or any(found is None for _, found in one.pairs)]
    return sorted(missed, key=lambda one: (not one.passes, one.stopped_up_to))[:PICTURES]


def worst_false_alarms(comparisons: Sequence[Comparison]) -> list[Comparison]:
    """Good parts that were stopped, the surest first; then defective ones with a box that nobody labelled."""
    stopped = [one for one in comparisons if not one.passes]
    alarms = [one for one in stopped if not one.case.is_bad or any(labelled is None for labelled, _ in one.pairs)]
    return sorted(alarms, key=lambda one: (one.case.is_bad, -one.stopped_up_to))[:PICTURES]


def picture_of(comparison: Comparison, preprocessing: Preprocessing) -> Picture:
    (sample, _, is_bad, _, unfit), defects = comparison.case, comparison.defects
    scale = PICTURE_PX / max(sample.size)
    width, height = np.ceil(np.multiply(sample.size, scale)).astype(int).tolist()
    marks = [Mark(box * scale, label, GREEN) for box, label in zip(sample.boxes, sample.labels, strict=True)]
    for box, label, score in zip(defects.boxes, defects.labels, defects.scores, strict=True):
        marks.append(Mark(box * scale, f"{label} {score:.2f}", RED))
    jpeg = encode_image(draw(resize(sample.read(preprocessing.bit_depth), width, height), marks), ".jpg")
    verdict = f"{'defective' if is_bad else 'good'}, {unfit or ('passed' if comparison.passes else 'rejected')}"
    name, labels = f"{sample.path.parent.name}/{sample.path.name}", (sample.labels, defects.labels.tolist())
    labelled, found = (sorted(set(own)) for own in labels)
    return Picture(name, verdict, labelled, found, base64.b64encode(jpeg).decode())
