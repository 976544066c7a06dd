"""The shape and finish of a flawless ring, and how it lies under the camera."""

import math
from dataclasses import dataclass, fields
from functools import cache

import cv2
import numpy as np

from camera.rings.fields import COLUMNS, ROWS, SIZE_PX, Field, Window, blur, clouds, ramp

# Radii, in pixels of a ring at its nominal size.
BORE_PX = 78.0
GROOVE_PX = 97.0
RIM_PX = 160.0

# The cross-section from the bore outwards: radius, the normal's outward lean, reflectance.
_SECTION = np.array(
    [
        (BORE_PX, -0.9, 0.55),
        (BORE_PX + 5, -0.7, 0.95),
        (BORE_PX + 6, -0.2, 1.25),
        (BORE_PX + 7.5, 0.0, 0.95),
        (GROOVE_PX - 5.5, 0.0, 0.95),
        (GROOVE_PX - 4.5, 0.3, 1.2),
        (GROOVE_PX - 3.5, 0.9, 0.55),
        (GROOVE_PX, 0.0, 0.22),
        (GROOVE_PX + 3.5, -0.9, 0.55),
        (GROOVE_PX + 4.5, -0.3, 1.25),
        (GROOVE_PX + 5.5, 0.0, 1.0),
        (RIM_PX - 8.5, 0.0, 1.0),
        (RIM_PX - 7, 0.2, 1.25),
        (RIM_PX - 6, 0.65, 0.95),
        (RIM_PX - 2, 0.8, 0.8),
        (RIM_PX, 1.3, 0.5),
    ]
)
_SAMPLES_PER_PX = 4
_RADII = np.arange(int(RIM_PX + 2) * _SAMPLES_PER_PX) / _SAMPLES_PER_PX
_GRAIN_STEPS = 720


@dataclass(frozen=True)
class Pose:
    x: float
    y: float
    scale: float
    squash: float  # A tilted ring looks this much shorter along `tilt_rad`.
    tilt_rad: float

    def point(self, radius_px: float, angle_rad: float) -> tuple[int, int]:
        """The pixel (x, y) of a place on the ring, neglecting the slight tilt."""
        reach = radius_px * self.scale
        return round(self.x + reach * math.cos(angle_rad)), round(self.y + reach * math.sin(angle_rad))


@dataclass(frozen=True)
class Surface:
    """The metal at each pixel."""

    radius_px: Field
    outward_x: Field  # The unit vector that points away from the ring's axis.
    outward_y: Field
    lean_x: Field  # The normal is (lean_x, lean_y, 1).
    lean_y: Field
    reflectance: Field
    marks: Field  # The relative change in brightness that the lathe's tool left.

    def crop(self, window: Window) -> "Surface":
        return Surface(*(getattr(self, field.name)[window] for field in fields(self)))


def random_pose(rng: np.random.Generator) -> Pose:
    x, y = (SIZE_PX / 2 + rng.uniform(-20, 20) for _ in range(2))
    return Pose(x, y, rng.uniform(0.96, 1.03), rng.uniform(0.975, 1), rng.uniform(0, math.pi))


def turn_ring(rng: np.random.Generator, pose: Pose) -> Surface:
    x, y = _ring_coordinates(pose)
    radius, angle = (np.asarray(polar, np.float32) for polar in cv2.cartToPolar(x, y))
    outward_x, outward_y = x / (radius + 1e-3), y / (radius + 1e-3)
    sample = (radius * _SAMPLES_PER_PX).astype(np.intp)
    lean, reflectance = (_profile(column).take(sample, mode="clip") for column in (1, 2))
    marks = np.take(_feed_lines(rng), sample, mode="clip") + _grain(rng, radius, angle)
    return Surface(radius, outward_x, outward_y, lean * outward_x, lean * outward_y, reflectance, marks)


def coverage(surface: Surface, inset_px: float = 0.0) -> Field:
    """How much of each pixel is metal that lies at least `inset_px` from an edge."""
    half_width = (RIM_PX - BORE_PX) / 2 - inset_px
    return ramp(np.abs(surface.radius_px - (RIM_PX + BORE_PX) / 2), half_width + 0.6, half_width - 0.6)


def _ring_coordinates(pose: Pose) -> tuple[Field, Field]:
    x, y = (COLUMNS - pose.x) / pose.scale, (ROWS - pose.y) / pose.scale
    cos, sin = math.cos(pose.tilt_rad), math.sin(pose.tilt_rad)
    stretch = (x * cos + y * sin) * (1 / pose.squash - 1)
    return x + stretch * cos, y + stretch * sin


@cache
def _profile(column: int) -> Field:
    cornered = np.interp(_RADII, _SECTION[:, 0], _SECTION[:, column]).astype(np.float32)
    return blur(cornered[None], 1.0).ravel()


def _feed_lines(rng: np.random.Generator) -> Field:
    """Brightness by radius: the tool's regular feed, and its chatter."""
    shape = (1, len(_RADII))
    feed: Field = np.sin(_RADII.astype(np.float32) * (2 * math.pi / rng.uniform(2.9, 3.6)))
    chatter: Field = 0.05 * clouds(rng, shape, 5, 1) + 0.02 * clouds(rng, shape, 30, 1)
    return 0.035 * feed + chatter.ravel()


def _grain(rng: np.random.Generator, radius: Field, angle: Field) -> Field:
    """Short streaks along the cut, different on each ring."""
    along = angle * (_GRAIN_STEPS / (2 * math.pi)) + rng.uniform(0, _GRAIN_STEPS)
    across = radius + int(rng.integers(256))
    return np.asarray(cv2.remap(_grain_stock(), along, across, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP))


@cache
def _grain_stock() -> Field:
    rng = np.random.default_rng(1)
    shape = (512, _GRAIN_STEPS)
    streaks: Field = 0.04 * clouds(rng, shape, 40, 1) + 0.03 * clouds(rng, shape, 6, 1)
    streaks += 0.015 * clouds(rng, shape, 50, 22)
    # Fading into its own mirror image makes both ends alike, so the ring shows no seam.
    fade = 0.5 * ramp(np.arange(_GRAIN_STEPS, dtype=np.float32), 40, 0)
    fade += fade[::-1]
    return np.asarray(streaks * (1 - fade) + streaks[:, ::-1] * fade)
