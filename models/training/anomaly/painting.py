"""Made-up defects on pictures of good parts: spots, lines, patches and seams, filled in a few ways."""

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from models.detections import Floats
from models.images import Pixels

Mask = NDArray[np.bool_]
Outline = NDArray[np.complexfloating]
"""Points as x + iy, in pixels from the defect's place, so that multiplying turns them."""

LEAST_CHANGE = 0.015
"""Of the local brightness, for a large defect. A small one needs more to be seen."""
TRIES = 5


def paint(pixels: Pixels, other: Pixels, kind: str, random: Generator) -> tuple[Pixels, Mask]:
    """The picture with a defect, and where that is. `other` is another good one, also (height, width, channels)."""
    surface = pixels.astype(np.float32)
    shape, fills = KINDS[kind]
    for _ in range(TRIES):
        cover = _cover(shape(random), surface, random)
        fill = fills[random.integers(len(fills))](surface, other.astype(np.float32), random)
        change = cover[..., None] * (fill.reshape(surface.shape).clip(0, 255) - surface)
        mask = cover > 0.4 * cover.max()
        area_px2 = np.count_nonzero(mask)
        if area_px2 and abs(change[mask]).mean() > (LEAST_CHANGE + 1.5 / area_px2**0.5) * (surface[mask].mean() + 16):
            return (surface + change + 0.5).astype(np.uint8), mask
    return pixels, np.zeros(pixels.shape[:2], bool)


def _cover(outline: Outline, surface: Floats, random: Generator) -> Floats:
    """How much of each pixel the defect hides. It often lies along an axis, where a surface's grain would mask it."""
    height, width = surface.shape[:2]
    turns = random.random() if random.random() < 0.5 else random.integers(4) / 4 + random.normal(0, 0.01)
    place = complex(*random.uniform(-0.05, 1.05, 2).clip(0, 1) * (width, height))
    points = (outline * np.exp(2j * np.pi * turns) + place) * 2
    canvas = np.zeros((2 * height, 2 * width), np.uint8)  # Twice the size, for lines of less than two pixels.
    cv2.fillPoly(canvas, [np.column_stack([points.real, points.imag]).astype(np.int32)], 255)
    cover = cv2.resize(canvas, (width, height), interpolation=cv2.INTER_AREA).astype(np.float32) / 255
    return np.asarray(cv2.GaussianBlur(cover, (0, 0), _between(0.5, 1.3, random)))


def _spot(random: Generator) -> Outline:
    return _blob(_between(4, 14, random), random)


def _patch(random: Generator) -> Outline:
    return _blob(_between(12, 70, random), random)


def _blob(radius_px: float, random: Generator) -> Outline:
    corners = random.integers(7, 20)
    angles = (np.arange(corners) + random.random(corners)) * 2 * np.pi / corners
    ring = np.exp(1j * angles) * radius_px * (1 - random.uniform(0.1, 0.5) * random.random(corners))
    return np.asarray(ring.real + 1j * ring.imag * random.uniform(0.4, 1))


def _line(random: Generator) -> Outline:
    path = _path(_between(25, 180, random), random)
    half_width = 1j * _between(0.4, 1.6, random) * random.uniform(0.4, 1.4, len(path))
    return np.concatenate([path + half_width, (path - half_width)[::-1]])


def _seam(random: Generator) -> Outline:
    """Everything on one side of a long line."""
    path = _path(400, random)
    return np.concatenate([path, path[[-1, 0]] + 200j])


def _path(length_px: float, random: Generator, steps: int = 24) -> Outline:
    headings = np.cumsum(random.normal(0, _between(0.005, 0.25, random), steps))
    headings += random.normal(0, random.uniform(0, 0.25), steps) - headings.mean()
    path = np.cumsum(np.exp(1j * headings)) * length_px / steps
    return np.asarray(path - path[steps // 2])


def _darker(surface: Floats, _: Floats, random: Generator) -> Floats:
    return surface * (random.uniform(0.15, 0.75) * _mottle(surface, random))


def _brighter(surface: Floats, _: Floats, random: Generator) -> Floats:
    return (surface + random.uniform(0, 60)) * (_between(1.15, 2, random) * _mottle(surface, random))


def _mottle(surface: Floats, random: Generator) -> Floats:
    """Factors around 1, which also tint a picture that has colour."""
    height, width, channels = surface.shape
    size = np.ceil(np.divide((height, width), _between(2, 16, random))).astype(int)
    noise = cv2.resize(random.standard_normal(size, np.float32), (width, height))[..., None]
    tint = np.asarray(random.uniform(-0.3, 0.3, channels), np.float32) * (channels > 1)
    return np.asarray(1 + random.uniform(0, 0.25) * noise + tint)


def _foreign(surface: Floats, other: Floats, random: Generator) -> Floats:
    """Another place's texture, in about this place's light."""
    light, others_light = (np.atleast_3d(cv2.blur(own, (41, 41))) + 8 for own in (surface, other))
    return other * light / others_light * random.uniform(0.8, 1.25)


def _shifted(surface: Floats, _: Floats, random: Generator) -> Floats:
    return _moved(surface, 0, 1, random) * random.uniform(0.8, 1.25)


def _turned(surface: Floats, _: Floats, random: Generator) -> Floats:
    return _moved(surface, random.uniform(0, 360), _between(0.7, 3, random), random) * random.uniform(0.6, 1.2)


def _moved(surface: Floats, degrees: float, zoom: float, random: Generator) -> Floats:
    height, width = surface.shape[:2]
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, zoom)
    matrix[:, 2] += random.integers(-16, 17, 2)
    return np.asarray(cv2.warpAffine(surface, matrix, (width, height), borderMode=cv2.BORDER_REFLECT))


def _between(least: float, most: float, random: Generator) -> float:
    """Evenly by ratio."""
    return float(least * (most / least) ** random.random())


KINDS = {
    "spot": (_spot, (_darker, _darker, _brighter)),
    "line": (_line, (_darker, _darker, _brighter)),
    "patch": (_patch, (_darker, _brighter, _foreign, _turned)),
    "seam": (_seam, (_foreign, _shifted, _shifted)),
}
