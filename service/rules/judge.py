"""The decision on one view. Pure: no clock, socket or database."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import shapely

from models.detections import Detections, Floats, Integers, areas
from service.rules.settings import Rule, Rules

NOTHING_ALLOWED = Rule()


class Ruling(NamedTuple):
    defects: Detections
    """Those that reach their least score, outside ignored zones."""
    reasons: list[str]
    """Empty where the view passes."""


def judge(detections: Detections, rules: Rules) -> Ruling:
    is_defect = np.zeros(len(detections), bool)
    reasons: list[str] = []
    for label in dict.fromkeys(detections.labels.tolist()):
        for place, rule, members in _jurisdictions(label, detections, rules):
            counted = members[detections.scores[members] >= rules.least_score(label, rule)]
            is_defect[counted] = True
            reasons += _violations(label, place, rule, detections.boxes[counted], rules.mm_per_px)
    return Ruling(detections[is_defect], reasons)


def _jurisdictions(label: str, detections: Detections, rules: Rules) -> Iterator[tuple[str, Rule, Integers]]:
    """A box answers to every zone that it touches, and to the general rule unless zones cover all of it."""
    members = np.flatnonzero(detections.labels == label)
    zones = {name: zone for name, zone in rules.zones.items() if zone.ignore or label in zone.rules}
    if zones:
        ignored = shapely.union_all([zone.shape for zone in zones.values() if zone.ignore])
        heeded = shapely.difference(shapely.box(*detections.boxes[members].T), ignored)
        for name, zone in zones.items():
            if not zone.ignore:
                is_inside = shapely.area(shapely.intersection(heeded, zone.shape)) > 0
                yield f" in zone {name}", zone.rules[label], members[is_inside]
        covered = shapely.union_all([zone.shape for zone in zones.values()])
        members = members[shapely.area(shapely.difference(heeded, covered)) > 1e-6]
    yield "", rules.by_class.get(label, NOTHING_ALLOWED), members


def _violations(label: str, place: str, rule: Rule, boxes: Floats, mm_per_px: float | None) -> Iterator[str]:
    states_px = (rule.min_length_px, rule.max_length_px, rule.max_area_px2) != (None, None, None)
    if mm_per_px is None or states_px:
        unit, least, longest, most_area = "px", rule.min_length_px, rule.max_length_px, rule.max_area_px2
    else:
        unit, least, longest, most_area = "mm", rule.min_length_mm, rule.max_length_mm, rule.max_area_mm2
        boxes = boxes * mm_per_px
    # The diagonal, because no defect inside a box can be longer.
    lengths = np.hypot(*(boxes[:, 2:] - boxes[:, :2]).T)
    is_counted = lengths >= (least or 0)
    lengths, area = lengths[is_counted].tolist(), areas(boxes[is_counted]).sum()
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
