"""What each kind of defect does to the metal, on a square patch with the defect in its middle."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from camera.rings.fields import Field, bell, blur, clouds, ramp
from camera.rings.ring import Surface


@dataclass(frozen=True)
class Flaw:
    height_px: Field
    tint: Field  # Multiplies the reflectance.
    wear: Field  # From 0 to 1: how far the tool marks are gone.

    def applied_to(self, surface: Surface) -> Surface:
        slope_y, slope_x = np.gradient(self.height_px)
        return replace(
            surface,
            lean_x=surface.lean_x - slope_x,
            lean_y=surface.lean_y - slope_y,
            reflectance=surface.reflectance * self.tint,
            marks=surface.marks * (1 - self.wear),
        )


def dent(rng: np.random.Generator) -> Flaw:
    """A smooth, rounded hollow from a knock."""
    radius = rng.uniform(10, 20)
    along, across = _patch(rng, radius * 1.5)
    distance = np.hypot(along, across / rng.uniform(0.68, 1)) / radius
    distance *= 1 + 0.06 * clouds(rng, along.shape, radius, radius)
    bowl = np.maximum(1 - distance**2, 0) ** 1.8
    height = -rng.uniform(0.38, 0.55) * radius * bowl
    return Flaw(blur(height, 0.7), 1 - 0.3 * bowl, 0.7 * ramp(bowl, 0, 0.4))


def indentation(rng: np.random.Generator) -> Flaw:
    """The sharp-edged print of a chip that was pressed into the face: a rough floor inside a raised lip."""
    length, width = rng.uniform(10, 23), rng.uniform(4.5, 7.5)
    along, across = _patch(rng, length * 1.3 + 5)
    across = across + rng.uniform(-0.015, 0.015) * along**2
    ends = np.abs(along + rng.uniform(-0.6, 0.6) * across) - length
    sides = np.abs(across) - width * (1 + rng.uniform(-0.45, 0.45) * along / length)
    outside_px = np.logaddexp(ends / 1.5, sides / 1.5) * 1.5 + 0.7 * clouds(rng, along.shape, 5, 5)
    floor = ramp(outside_px, 0, -2.2)
    lip = bell((outside_px - 0.8) / 1.2)
    height = floor * (0.3 * clouds(rng, along.shape, 2, 2) - 2.2) + 0.55 * lip
    return Flaw(height, 1 - rng.uniform(0.45, 0.62) * floor + 0.25 * lip, floor)


def scratch(rng: np.random.Generator) -> Flaw:
    """A thin, slightly curved furrow of bright fresh metal, with a dark burr along one side."""
    length, width = rng.uniform(18, 44), rng.uniform(0.9, 1.4)
    along, across = _patch(rng, length + 6)
    across = across + rng.uniform(-0.18, 0.18) * along**2 / length + 0.2 * clouds(rng, along.shape, 9, 9)
    pressure = ramp(np.abs(along), length, 0.75 * length) * (1 + 0.14 * clouds(rng, along.shape, 3, 3))
    furrow = pressure * bell(across / width)
    burr = pressure * bell(across / width - 1.7)
    stray = pressure * bell((across + rng.uniform(2.5, 4) + rng.uniform(-0.05, 0.05) * along) / 0.7)
    tint = (1 + 2.2 * furrow + rng.uniform(0, 0.7) * stray) * np.maximum(1 - 0.72 * burr, 0.1)
    return Flaw(-0.35 * furrow, tint, np.minimum(furrow, 1))


def stain(rng: np.random.Generator) -> Flaw:
    """Dried oil or rust: a flat, mottled blot with a darker tide line, through which the tool marks show."""
    radius = rng.uniform(12, 28)
    along, across = _patch(rng, radius * 1.6)
    distance = np.hypot(along, across / rng.uniform(0.65, 1)) / radius
    distance += 0.13 * clouds(rng, along.shape, 0.7 * radius, 0.7 * radius) + 0.04 * clouds(rng, along.shape, 4, 4)
    blot = ramp(distance, 1.04, 0.9)
    density = rng.uniform(0.42, 0.6) + 0.07 * clouds(rng, along.shape, 8, 8) + 0.04 * clouds(rng, along.shape, 2, 2)
    tint = (1 - blot * density) * (1 - rng.uniform(0.1, 0.35) * bell((distance - 0.92) / 0.08))
    return Flaw(np.zeros_like(blot), tint, 0.25 * blot)


FLAWS: dict[str, Callable[[np.random.Generator], Flaw]] = {
    "dent": dent,
    "indentation": indentation,
    "scratch": scratch,
    "stain": stain,
}


def _patch(rng: np.random.Generator, reach_px: float) -> tuple[Field, Field]:
    """Each pixel's offset from the middle of a square patch, along and across a random direction."""
    steps = np.arange(-math.ceil(reach_px), math.ceil(reach_px) + 1, dtype=np.float32)
    x, y = np.meshgrid(steps, steps)
    angle = rng.uniform(0, 2 * math.pi)
    return x * math.cos(angle) + y * math.sin(angle), y * math.cos(angle) - x * math.sin(angle)
