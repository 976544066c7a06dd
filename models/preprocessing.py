"""From a frame to the network's input. A defect keeps the size in pixels that it had in training."""

from typing import Literal, NamedTuple

import cv2
import numpy as np
from pydantic import BaseModel, Field

from models import tiling
from models.detections import Floats
from models.images import Pixels, to_channels
from models.tiling import STRIDE


class Layout(NamedTuple):
    """Where the network's inputs lie in a frame."""

    tiles: list[tiling.Tile]
    frame_px_per_px: tuple[float, float]

    def to_frame(self, boxes: Floats) -> Floats:
        return boxes * np.array(self.frame_px_per_px * 2, np.float64)


class Preprocessing(BaseModel, frozen=True, extra="forbid"):
    channels: Literal[1, 3]
    bit_depth: int = Field(16, ge=8, le=16)
    """How many bits of a 16-bit file hold the picture."""
    scale: float = Field(gt=0)
    """Network pixels to one pixel of the frame."""
    tile_px: int = Field(768, gt=0, multiple_of=STRIDE)
    overlap_px: int = Field(128, gt=0, multiple_of=STRIDE)
    most_batch: int | None = Field(None, ge=1)
    """Where the graph takes no more images than this at once."""

    def cut(self, pixels: Pixels) -> tuple[Layout, list[Pixels]]:
        """Tiles of one shape, (height, width, channels). The frame is first stretched to whole strides."""
        height, width = (whole_strides(side * self.scale) for side in pixels.shape[:2])
        scaled = resize(to_channels(pixels, self.channels), width, height).reshape(height, width, self.channels)
        tiles = tiling.cut(width, height, self.tile_px, self.overlap_px)
        layout = Layout(tiles, (pixels.shape[1] / width, pixels.shape[0] / height))
        return layout, [scaled[top:bottom, left:right] for (left, top, right, bottom), _ in tiles]


def whole_strides(length_px: float) -> int:
    return max(1, round(length_px / STRIDE)) * STRIDE


def resize(pixels: Pixels, width: int, height: int) -> Pixels:
    # Below half size, linear interpolation skips pixels, and with them thin defects.
    skips_pixels = 2 * width < pixels.shape[1] or 2 * height < pixels.shape[0]
    interpolation = cv2.INTER_AREA if skips_pixels else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(pixels, (width, height), interpolation=interpolation))
