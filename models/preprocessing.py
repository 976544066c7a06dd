"""From a frame to the network's input. A defect keeps the size in pixels that it had in training."""

from typing import Literal

import cv2
import numpy as np
from pydantic import BaseModel, Field

from models.images import Pixels, to_channels

STRIDE = 32


class Preprocessing(BaseModel, frozen=True, extra="forbid"):
    channels: Literal[1, 3]
    bit_depth: int = Field(16, ge=8, le=16)
    """How many bits of a 16-bit file hold the picture."""
    scale: float = Field(gt=0)
    """Network pixels to one pixel of the frame."""
    tile_px: int = Field(768, gt=0, multiple_of=STRIDE)
    overlap_px: int = Field(128, gt=0, multiple_of=STRIDE)

    def apply(self, pixels: Pixels) -> Pixels:
        """Gives (height, width, channels), each side stretched to the nearest multiple of the stride."""
        height, width = (whole_strides(side * self.scale) for side in pixels.shape[:2])
        return resize(to_channels(pixels, self.channels), width, height).reshape(height, width, self.channels)


def whole_strides(length_px: float) -> int:
    return max(1, round(length_px / STRIDE)) * STRIDE


def resize(pixels: Pixels, width: int, height: int) -> Pixels:
    # Below half size, linear interpolation skips pixels, and with them thin defects.
    skips_pixels = 2 * width < pixels.shape[1] or 2 * height < pixels.shape[0]
    interpolation = cv2.INTER_AREA if skips_pixels else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(pixels, (width, height), interpolation=interpolation))
