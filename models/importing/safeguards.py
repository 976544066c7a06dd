"""An imported bundle's reference images and blind-station limits: from samples, or as far as they go without."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from models.appearance import Appearance, LightLimits
from models.bundle import Reference
from models.detections import Detections
from models.detector import Detector
from models.errors import ImageError
from models.evidence import measure_appearance, write_references
from models.images import Pixels, find_images, read_image, read_image_or_none
from models.metrics import best_scores

MOST_SAMPLES = 200
MOST_REFERENCES = 3
CLEAR_SCORE = 0.1
GENERIC = Appearance(
    least_side_px=16,
    light=LightLimits(least_brightness=4, most_brightness=253, most_glare=0.99, least_contrast=0, least_sharpness=0),
    product=None,
)


class Safeguards(NamedTuple):
    appearance: Appearance
    references: list[Reference]
    samples: int


def without_samples(folder: Path, detector: Detector, pattern: Pixels) -> Safeguards:
    return Safeguards(GENERIC, write_references(folder, [(pattern, _clearest(detector, pattern))]), samples=0)


def from_samples(folder: Path, detector: Detector, samples: Path, bit_depth: int) -> Safeguards:
    paths = find_images(samples)
    found = {
        path: _clearest(detector, pixels)
        for path in paths[:: math.ceil(len(paths) / MOST_SAMPLES)]
        if (pixels := read_image_or_none(path, bit_depth)) is not None and not GENERIC.size_fault(pixels)
    }
    if not found:
        raise ImageError(f"{samples} holds no readable image of {GENERIC.least_side_px} pixels a side or more")
    appearance = measure_appearance((read_image(path, bit_depth) for path in found), [detector])
    examples = ((read_image(path, bit_depth), found[path]) for path in _clearest_first(found)[:MOST_REFERENCES])
    return Safeguards(_widened(appearance, len(found)), write_references(folder, examples), len(found))


def _clearest(detector: Detector, pixels: Pixels) -> Detections:
    found = detector(pixels, CLEAR_SCORE).detections
    return found[np.arange(len(found)) < 1]


def _clearest_first(found: dict[Path, Detections]) -> Sequence[Path]:
    scores = dict(zip(found, best_scores(list(found.values())), strict=True))
    return sorted(found, key=lambda path: -scores[path])


def _widened(measured: Appearance, samples: int) -> Appearance:
    """The fewer the samples, the less of a line's variety they show: the limits move towards the generic ones."""
    doubt = 4 / (4 + samples)

    def eased(name: str, own: float) -> float:
        # The upper limits give way further, as metal's brightness strays most in that direction.
        pick, share = (min, doubt) if name.startswith("least") else (max, doubt**0.25)
        return float(pick(own, own + share * (getattr(GENERIC.light, name) - own)))

    product = measured.product
    return Appearance(
        least_side_px=max(GENERIC.least_side_px, round(measured.least_side_px * (1 - doubt))),
        light=LightLimits(**{name: eased(name, own) for name, own in measured.light}),
        product=product and product.model_copy(update={"most_distance": product.most_distance * (1 + 4 * doubt)}),
    )
