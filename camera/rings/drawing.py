"""Draws a bearing ring as a machine-vision camera would see it, with the defects that were asked for."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from camera.rings.belt import belt_stretch
from camera.rings.damage import damage, sectors
from camera.rings.flaws import FLAWS
from camera.rings.lighting import random_lamp, shade, shadow
from camera.rings.ring import coverage, random_pose, turn_ring
from camera.rings.sensor import photograph

DEFECTS = tuple(FLAWS)


@dataclass(frozen=True)
class Drawing:
    pixels: NDArray[np.uint8]  # (384, 384), grey.
    labels: tuple[str, ...]
    boxes: NDArray[np.float32]  # (n, 4): x1, y1, x2, y2 on pixel edges, one row a label.


def draw_ring(rng: np.random.Generator, defects: Sequence[str]) -> Drawing:
    """A ring with one defect for each name. A generator in the same state gives the same ring, whatever the defects."""
    if unknown := sorted(set(defects) - set(DEFECTS)):
        raise ValueError(f"cannot draw {', '.join(unknown)}: the defects are {', '.join(DEFECTS)}")
    defect_rng = np.random.default_rng(rng.integers(2**63))
    pose, lamp = random_pose(rng), random_lamp(rng)
    ring = turn_ring(rng, pose)
    metal = shade(ring, lamp)
    boxes = []
    for label, angle_rad in zip(defects, sectors(defect_rng, len(defects)), strict=True):
        blemish = damage(defect_rng, label, angle_rad, pose, ring, lamp)
        metal[blemish.window] += blemish.change
        boxes.append(blemish.box)
    cover = coverage(ring)
    scene = metal * cover + belt_stretch(rng) * shadow(cover, lamp) * (1 - cover)
    return Drawing(photograph(rng, scene), tuple(defects), np.array(boxes, np.float32).reshape(-1, 4))


def draw_belt(rng: np.random.Generator) -> Drawing:
    """The belt with no part on it."""
    return Drawing(photograph(rng, belt_stretch(rng)), (), np.empty((0, 4), np.float32))


def random_defects(rng: np.random.Generator, defect_rate: float) -> list[str]:
    """One to three defects for a share `defect_rate` of the parts, and none for the others."""
    if rng.random() >= defect_rate:
        return []
    count = rng.choice([1, 2, 3], p=[0.55, 0.3, 0.15])
    return [DEFECTS[index] for index in rng.integers(len(DEFECTS), size=int(count))]
