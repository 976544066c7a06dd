"""One lamp, off to the side, inside a dim enclosure."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from camera.rings.fields import SIZE_PX, Field, bell, blur
from camera.rings.ring import Surface


@dataclass(frozen=True)
class Lamp:
    x: float  # The unit vector towards the lamp, in the image's plane.
    y: float
    glare: float
    glare_width: float


def random_lamp(rng: np.random.Generator) -> Lamp:
    angle = rng.uniform(0, 2 * math.pi)
    return Lamp(math.cos(angle), math.sin(angle), rng.uniform(0.85, 1.25), rng.uniform(0.24, 0.36))


def shade(surface: Surface, lamp: Lamp) -> Field:
    """The metal's grey levels, from 0 to 255."""
    facing = surface.lean_x * lamp.x + surface.lean_y * lamp.y
    steepness = surface.lean_x**2 + surface.lean_y**2
    fill = np.maximum(0.40 + 0.36 * facing, 0.07) / (1 + 0.7 * steepness)
    radiance = fill * (1 + 0.9 * surface.marks) + _glare(surface, lamp) * (1 + 2.4 * surface.marks)
    # Highlights roll off instead of clipping, so a defect inside the glare stays visible.
    headroom: Field = np.exp(-1.25 * np.maximum(radiance * surface.reflectance, 0))
    return 255 * (1 - headroom)


def _glare(surface: Surface, lamp: Lamp) -> Field:
    """Tool marks scatter light widely across the cut and hardly along it. On a turned face that makes a bow tie."""
    miss_x, miss_y = lamp.x - 2 * surface.lean_x, lamp.y - 2 * surface.lean_y
    across = miss_x * surface.outward_x + miss_y * surface.outward_y
    along = miss_y * surface.outward_x - miss_x * surface.outward_y
    lobes = bell(along / lamp.glare_width) + 0.55 * bell(along / 0.7)
    return lamp.glare * lobes * bell((across - 0.1) / 1.6)


def shadow(cover: Field, lamp: Lamp) -> Field:
    """The share of the light that reaches the belt beside a part that covers `cover`."""
    # Shadows are soft, so a quarter of the resolution is enough.
    small = np.asarray(cv2.resize(cover, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA), np.float32)
    away = np.array([[1, 0, -3.2 * lamp.x], [0, 1, -3.2 * lamp.y]])
    cast = np.asarray(cv2.warpAffine(small, away, small.shape), np.float32)
    light = (1 - 0.62 * blur(cast, 1.1)) * (1 - 0.5 * blur(small, 2.0))
    return np.asarray(cv2.resize(light, (SIZE_PX, SIZE_PX)))
