"""Whether a frame looks like those that the model was trained on. A blind model finds no defects either."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, Self

import cv2
import numpy as np
from pydantic import BaseModel

from models.detections import Floats
from models.images import Pixels, to_channels

FEWEST_FOR_PRODUCT = 10
"""Fewer different images say too little about how a product varies."""


class Light(NamedTuple):
    brightness: float
    glare: float
    """The share of pixels that are saturated."""
    contrast: float
    sharpness: float
    """Change over 1 pixel against change over 8, along the worse axis, so that motion blur counts too."""
    blackness: float
    """The share of pixels that are black, as where a part of the frame is missing."""


def measure_light(pixels: Pixels) -> Light:
    grey = to_channels(pixels, 1)
    mean, deviation = cv2.meanStdDev(grey)
    across, down = (
        (cv2.norm(grey[:, 1:], grey[:, :-1]) + 1) / (cv2.norm(grey[:, 8:], grey[:, :-8]) + 1),
        (cv2.norm(grey[1:], grey[:-1]) + 1) / (cv2.norm(grey[8:], grey[:-8]) + 1),
    )
    glare, blackness = (np.count_nonzero(is_extreme) / grey.size for is_extreme in (grey >= 250, grey <= 2))
    return Light(mean.item(), glare, deviation.item(), min(across, down), blackness)


class LightLimits(BaseModel, frozen=True, extra="forbid"):
    least_brightness: float
    most_brightness: float
    most_glare: float
    least_contrast: float
    least_sharpness: float
    most_blackness: float = 1

    @classmethod
    def around(cls, seen: Sequence[Light]) -> Self:
        # Not the very extremes: one bad picture in a large training set must not open the limits.
        low, high = (Light(*np.quantile(seen, share, axis=0)) for share in (0.002, 0.998))
        return cls(
            least_brightness=max(0.6 * low.brightness, 1),
            most_brightness=min(1.6 * high.brightness, (high.brightness + 255) / 2, 254.5),
            most_glare=min(1.5 * high.glare + 0.1, (high.glare + 1) / 2),
            least_contrast=0.4 * low.contrast,
            least_sharpness=0.8 * low.sharpness,
            most_blackness=1.5 * high.blackness + 0.1,
        )

    def fault(self, light: Light) -> str | None:
        if light.brightness < self.least_brightness:
            return f"too dark: brightness {light.brightness:.0f}, at least {self.least_brightness:.0f} expected"
        if light.blackness > self.most_blackness:
            return f"too dark: {light.blackness:.0%} of the pixels black, at most {self.most_blackness:.0%} expected"
        if light.glare > self.most_glare:
            return f"glare: {light.glare:.0%} of the pixels saturated, at most {self.most_glare:.0%} expected"
        if light.brightness > self.most_brightness:
            return f"too bright: brightness {light.brightness:.0f}, at most {self.most_brightness:.0f} expected"
        if light.contrast < self.least_contrast:
            return f"blank: contrast {light.contrast:.1f}, at least {self.least_contrast:.1f} expected"
        if light.sharpness < self.least_sharpness:
            return f"blurred: sharpness {light.sharpness:.2f}, at least {self.least_sharpness:.2f} expected"
        return None


class Product(BaseModel, frozen=True, extra="forbid"):
    """The training images' embeddings as a Gaussian: its main axes, and one spread for all other directions."""

    centre: list[float]
    axes: list[list[float]]
    spreads: list[float]
    other_spread: float
    most_distance: float = 0

    @classmethod
    def around(cls, embeddings: Floats, folds: int = 5) -> Self:
        # The limit comes from images that the Gaussian has not seen, as the line's will be.
        fold = np.arange(len(embeddings)) % folds
        unseen = [cls._fit(embeddings[fold != one]).distances(embeddings[fold == one]) for one in np.unique(fold)]
        # A new lot differs more than these do from each other, and few images say little about the rare ones.
        margin = 1.1 + 5 / len(embeddings) ** 0.5
        limit = margin * float(np.quantile(np.concatenate(unseen), 0.995))
        return cls._fit(embeddings).model_copy(update={"most_distance": limit})

    @classmethod
    def _fit(cls, embeddings: Floats, axes: int = 24) -> Self:
        centre = embeddings.mean(axis=0, dtype=np.float64)
        _, singular, directions = np.linalg.svd(embeddings - centre, full_matrices=False)
        variances = singular**2 / len(embeddings)
        floor = 0.1 * variances.sum() / len(centre) + 1e-6
        return cls(
            centre=centre.round(5).tolist(),
            axes=directions[:axes].round(5).tolist(),
            spreads=np.sqrt(variances[:axes] + floor).tolist(),
            other_spread=np.sqrt(variances[axes:].sum() / len(centre) + floor),
        )

    @cached_property
    def _arrays(self) -> tuple[Floats, Floats, Floats]:
        """The last holds what a squared length along each axis adds to the squared distance."""
        weights = 1 / np.square(self.spreads) - 1 / self.other_spread**2
        return np.array(self.centre), np.array(self.axes).T, weights

    def distances(self, embeddings: Floats) -> Floats:
        centre, axes, weights = self._arrays
        offsets = embeddings - centre
        result: Floats = (
            abs(np.vecdot(offsets, offsets) / self.other_spread**2 + np.square(offsets @ axes) @ weights) ** 0.5
        )
        return result

    def fault(self, embedding: Floats) -> str | None:
        distance = float(self.distances(embedding))
        if distance <= self.most_distance:
            return None
        return f"not this product: distance {distance:.0f} from the training images, limit {self.most_distance:.0f}"


class Appearance(BaseModel, frozen=True, extra="forbid"):
    least_side_px: int
    light: LightLimits
    product: Product | None

    @classmethod
    def around(cls, sizes: Sequence[tuple[int, int]], lights: Sequence[Light], embeddings: Floats) -> Self:
        return cls(
            least_side_px=max(16, min(map(min, sizes)) // 2),
            light=LightLimits.around(lights),
            product=Product.around(embeddings) if len(np.unique(embeddings, axis=0)) >= FEWEST_FOR_PRODUCT else None,
        )

    def fault(self, light: Light, embedding: Floats) -> str | None:
        return self.light.fault(light) or (self.product.fault(embedding) if self.product else None)

    def size_fault(self, pixels: Pixels) -> str | None:
        height, width = pixels.shape[:2]
        if min(width, height) >= self.least_side_px:
            return None
        return f"too small: {width}x{height} pixels, at least {self.least_side_px} a side expected"
