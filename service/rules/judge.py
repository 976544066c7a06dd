"""The decision on one view. Pure: no clock, socket or database."""

import math
from collections.abc import Iterator
from itertools import compress
from typing import NamedTuple

import numpy as np
import shapely

from models.detections import Detections, Floats
from service.rules.settings import Rule, Rules

NOTHING_ALLOWED = Rule()
FLOAT32_SLACK = 1e-7
"""A score of 0.7 in 32 bits is a little below a threshold of 0.7."""


class Ruling(NamedTuple):
    defects: Detections
    """Those that reach their least score, outside ignored zones."""
    reasons: list[str]
    """Empty where the view passes."""


def judge(detections: Detections, rules: Rules) -> Ruling:
    # As lists, because a part has few defects, and NumPy is slow on few.
    boxes, scores, labels = detections.boxes.tolist(), detections.scores.tolist(), detections.labels.tolist()
    defects: set[int] = set()
    reasons: list[str] = []
    for label in dict.fromkeys(labels):
        of_class = [index for index, own in enumerate(labels) if own == label]
        for place, rule, members in _jurisdictions(label, of_class, detections.boxes, rules):
            least_score = rules.least_score(label, rule) - FLOAT32_SLACK
            counted = [index for index in members if scores[index] >= least_score]
            defects.update(counted)
            reasons += _violations(label, place, rule, [boxes[index] for index in counted], rules.mm_per_px)
    return Ruling(detections if len(defects) == len(labels) else detections[np.array(sorted(defects), int)], reasons)


def _jurisdictions(
    label: str, members: list[int], boxes: Floats, rules: Rules
) -> Iterator[tuple[str, Rule, list[int]]]:
    """A box answers to every zone that it touches, and to the general rule unless zones cover all of it."""
    zones = {name: zone for name, zone in rules.zones.items() if zone.ignore or label in zone.rules}
    if zones:
        ignored = shapely.union_all([zone.shape for zone in zones.values() if zone.ignore])
        heeded = shapely.difference(shapely.box(*boxes[members].T), ignored)
        for name, zone in zones.items():
            if not zone.ignore:
                inside_px2 = shapely.area(shapely.intersection(heeded, zone.shape))
                yield f" in zone {name}", zone.rules[label], list(compress(members, np.greater(inside_px2, 0).tolist()))
        covered = shapely.union_all([zone.shape for zone in zones.values()])
        members = list(compress(members, np.greater(shapely.area(shapely.difference(heeded, covered)), 1e-6).tolist()))
    yield "", rules.by_class.get(label, NOTHING_ALLOWED), members


def _violations(label: str, place: str, rule: Rule, boxes: list[list[float]], mm_per_px: float | None) -> Iterator[str]:
    states_px = (rule.min_length_px, rule.max_length_px, rule.max_area_px2) != (None, None, None)
    if mm_per_px is None or states_px:
        unit, scale, least, longest, most_area = "px", 1.0, rule.min_length_px, rule.max_length_px, rule.max_area_px2
    else:
        unit, scale, least, longest, most_area = (
            "mm",
            mm_per_px,
            rule.min_length_mm,
            rule.max_length_mm,
            rule.max_area_mm2,
        )
    # The diagonal, because no defect inside a box can be longer.
    sizes = [((right - left) * scale, (bottom - top) * scale) for left, top, right, bottom in boxes]
    sizes = [size for size in sizes if math.hypot(*size) >= (least or 0)]
    lengths, area = [math.hypot(*size) for size in sizes], sum(map(math.prod, sizes))
    if not rule.max_count and (rule.max_count == 0 or (longest, most_area) == (None, None)):
        limit = f"limit {least} {unit}" if least else "none allowed"
        yield from (f"{label} {_rounded_up(length)} {unit}{place}, {limit}" for length in lengths)
        return
    if rule.max_count is not None and len(lengths) > rule.max_count:
        yield f"{label} count {len(lengths)}{place}, limit {rule.max_count}"
    if longest is not None:
        too_long = (length for length in lengths if length > longest)
        yield from (f"{label} {_rounded_up(length)} {unit}{place}, limit {longest} {unit}" for length in too_long)
    if most_area is not None and area > most_area:
        yield f"{label} total area {_rounded_up(area)} {unit}²{place}, limit {most_area} {unit}²"


def _rounded_up(value: float) -> float:
    """So that a reason never shows a size that is within its limit."""
    steps = 10 if value >= 1 else 100
    return math.ceil(round(value * steps, 3)) / steps
