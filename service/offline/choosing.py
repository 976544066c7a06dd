"""The threshold that keeps one kind of mistake within its limit, and makes the fewest of the other. Pure."""

from typing import Literal, NamedTuple

import numpy as np

from models.detections import Floats, Integers
from models.detector import FAINTEST_SCORE
from service.offline.bounds import failures_allowed


class Limit(NamedTuple):
    kind: Literal["escape", "overkill"]
    rate: float


def mistakes(bad: Floats, good: Floats, thresholds: Floats) -> tuple[Integers, Integers]:
    """Escapes and overkills at each threshold, given the score up to which each part is stopped."""
    return np.sort(bad).searchsorted(thresholds), len(good) - np.sort(good).searchsorted(thresholds)


def thresholds_between(scores: Floats) -> Floats:
    """One in the middle of each gap, by ratio, so that a wide gap leaves more room to the defective side."""
    edges = np.unique(np.clip([0, *scores, 1], FAINTEST_SCORE, 1))
    return np.asarray(np.sqrt(edges[:-1] * edges[1:]))


def choose_threshold(bad: Floats, good: Floats, limit: Limit) -> float:
    """Allows as many mistakes as these parts' own 95% bound does; where they allow none, as few as can be."""
    thresholds = thresholds_between(np.concatenate([bad, good]))
    escapes, overkills = mistakes(bad, good, thresholds)
    is_escape = limit.kind == "escape"
    limited, other = (escapes, overkills) if is_escape else (overkills, escapes)
    own_parts, other_parts = (bad, good) if is_escape else (good, bad)
    allowed = np.flatnonzero(limited <= max(failures_allowed(len(own_parts), limit.rate), limited.min()))
    # Without parts of the other kind, nothing shows what a stricter threshold costs, so the limit is used up.
    best = min(allowed, key=lambda index: (other[index], limited[index]) if len(other_parts) else (-limited[index], 0))
    return float(thresholds[best])
