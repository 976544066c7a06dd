"""The settings that training derives from the images and boxes, so that users need none."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from models.blueprint import SWIFT, Blueprint
from models.datasets.dataset import Sample
from models.detections import Floats
from models.heat import CELL_PX
from models.images import Pixels
from models.preprocessing import Preprocessing, whole_strides

SMALL_DEFECT_PX = (14, 22)
"""What the short and the long side of a small defect should measure at the network's input, whose finest cell has 8."""
LEAST_INPUT_PX = 160
ANOMALY_INPUT_PX = (256, 768)
"""No box tells how small a defect is, so a picture keeps its size within these."""
ANOMALY_CROP_PX = 128
MOST_LEANING = 1.4
PROBED_IMAGES = 64


@dataclass(frozen=True)
class Plan:
    preprocessing: Preprocessing
    crop_px: int
    transposes: bool
    mosaics: bool
    """Crops of a much larger image vary enough by themselves."""
    recolours: bool = False
    """Grey, paler and richer copies."""
    widens: bool = False
    """Small crops of a large frame teach fast, but every cell in them sees an edge. So wide, plainer ones follow."""
    distortion: float = 1
    """Of the usual zoom and stretch."""
    border: int = cv2.BORDER_CONSTANT
    edge_share: float = 0
    """Moves more crops to the picture's edge."""


def make_plan(samples: Sequence[Sample], bit_depth: int | None = None, blueprint: Blueprint = SWIFT) -> Plan:
    image_px = float(np.median([max(sample.size) for sample in samples]))
    seen = Preprocessing(channels=needed_channels(samples), bit_depth=bit_depth or used_bit_depth(samples), scale=1)
    if blueprint.arch == "anomaly":
        scale = (blueprint.input_px or np.clip(image_px, *ANOMALY_INPUT_PX)) / image_px
        preprocessing = seen.model_copy(update={"scale": float(scale), "heat_cell_px": CELL_PX})
        return Plan(
            preprocessing,
            ANOMALY_CROP_PX,
            transposes=False,
            mosaics=False,
            distortion=0.3,  # What is zoomed far no longer looks like the product.
            border=cv2.BORDER_REPLICATE,  # Next to grey, a part's dark edge would pass for a good crack.
            edge_share=0.15,  # The edge looks like nothing else in the picture, and must be known as good.
        )
    boxes = np.concatenate([sample.boxes for sample in samples])
    sides = boxes[:, 2:] - boxes[:, :2]
    small_defect_px = np.quantile(np.sort(sides, axis=1), 0.05, axis=0).clip(min=1)
    wanted_scale = min(1, float(np.max(SMALL_DEFECT_PX / small_defect_px)))
    input_px = whole_strides(blueprint.input_px or max(LEAST_INPUT_PX, image_px * wanted_scale))
    scale = input_px / image_px
    large_defect_px = float(np.quantile(sides.max(axis=1), 0.95)) * scale
    overlap_px, equalises = whole_strides(min(large_defect_px + 48, 256)), blueprint.has("equalisation")
    preprocessing = seen.model_copy(update={"scale": scale, "overlap_px": overlap_px, "equalises": equalises})
    crop_px = min(input_px, whole_strides(np.clip(2 * large_defect_px, 128, 320)))
    labels = np.array([label for sample in samples for label in sample.labels])
    transposes, mosaics = not _has_a_direction(sides, labels), 2 * crop_px >= input_px
    return Plan(
        preprocessing, crop_px, transposes, mosaics, recolours=blueprint.arch == "valve-rcnn", widens=not mosaics
    )


def needed_channels(samples: Sequence[Sample]) -> Literal[1, 3]:
    probed = samples[:: max(1, len(samples) // PROBED_IMAGES)]
    return 3 if any(_has_colour(sample.read()) for sample in probed) else 1


def _has_a_direction(sides: Floats, labels: NDArray[np.str_]) -> bool:
    """Whether some class's boxes mostly stand, or mostly lie, as on a rolled strip."""
    leaning = np.log(sides[:, 0].clip(min=1) / sides[:, 1].clip(min=1))
    return any(abs(np.median(leaning[labels == label])) > np.log(MOST_LEANING) for label in np.unique(labels))


def _has_colour(pixels: Pixels) -> bool:
    """Grey pictures are often saved as RGB, and JPEG leaves them a trace of colour."""
    return pixels.ndim == 3 and bool((np.ptp(pixels, axis=2) > 8).any())


def used_bit_depth(samples: Sequence[Sample]) -> int:
    """Camera makers' tools save 10, 12 or 14 bits in a 16-bit file without saying so."""
    used = max(sample.used_bits() or 0 for sample in samples)
    return next(depth for depth in (8, 10, 12, 14, 16) if used <= depth) if used else 16
