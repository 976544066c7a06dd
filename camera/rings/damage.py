"""Puts defects on a ring where they can be seen, and measures their boxes."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from camera.rings.fields import SIZE_PX, Field, Window, ramp
from camera.rings.flaws import FLAWS, Flaw
from camera.rings.lighting import Lamp, shade
from camera.rings.ring import GROOVE_PX, RIM_PX, Pose, Surface, coverage

_VISIBLE_LEVELS = 9.0
_LEAST_CONTRAST_LEVELS = 55.0
_LEAST_SIDE_PX = 16
_TRIES = 12

Box = tuple[int, int, int, int]


@dataclass(frozen=True)
class Blemish:
    window: Window
    change: Field  # Grey levels to add inside `window`.
    box: Box


def sectors(rng: np.random.Generator, count: int) -> Iterator[float]:
    """Directions from the ring's axis, in radians, far enough apart that a few defects don't overlap."""
    start = rng.uniform(0, 2 * math.pi)
    for index in range(count):
        yield start + (index + rng.uniform(-0.2, 0.2)) * 2 * math.pi / count


def damage(rng: np.random.Generator, label: str, angle_rad: float, pose: Pose, ring: Surface, lamp: Lamp) -> Blemish:
    """One defect. Slivers are drawn again, since no detector could match so thin a box."""
    for _ in range(_TRIES):
        x, y = pose.point(rng.uniform(GROOVE_PX + 17, RIM_PX - 19), angle_rad)
        blemish = _imprint(FLAWS[label](rng), x, y, ring, lamp)
        x1, y1, x2, y2 = blemish.box
        if min(x2 - x1, y2 - y1) >= _LEAST_SIDE_PX:
            break
    return blemish


def _imprint(flaw: Flaw, x: int, y: int, ring: Surface, lamp: Lamp) -> Blemish:
    reach = len(flaw.tint) // 2
    left, top = (min(max(middle - reach, 0), SIZE_PX - len(flaw.tint)) for middle in (x, y))
    window = np.s_[top : top + len(flaw.tint), left : left + len(flaw.tint)]
    metal = ring.crop(window)
    change = _made_visible((shade(flaw.applied_to(metal), lamp) - shade(metal, lamp)) * coverage(metal, inset_px=2))
    x1, y1, width, height = cv2.boundingRect((np.abs(change) >= _VISIBLE_LEVELS).astype(np.uint8))
    return Blemish(window, change, (left + x1, top + y1, left + x1 + width, top + y1 + height))


def _made_visible(change: Field) -> Field:
    """Strengthens a defect that the light happens to hide, and drops the faint halo that its box would miss."""
    strongest = float(np.sort(np.abs(change), axis=None)[-50:].mean())
    change = change * max(1.0, _LEAST_CONTRAST_LEVELS / strongest)
    return change * ramp(np.abs(change), _VISIBLE_LEVELS / 3, _VISIBLE_LEVELS)
