"""From a frame to the network's input, which is to look as it did in training."""

from pathlib import Path
from typing import Literal, NamedTuple

import cv2
import numpy as np
from PIL import Image
from pydantic import BaseModel, Field, PositiveInt

from models import tiling
from models.detections import Floats
from models.heat import CELL_PX
from models.images import Pixels, read_image, to_channels
from models.tiling import STRIDE

Resize = Literal["letterbox", "stretch", "sides", "none"]
LETTERBOX_GREY = (114, 114, 114)


class Layout(NamedTuple):
    """Where the network's inputs lie in a frame."""

    tiles: list[tiling.Tile]
    frame_px_per_px: tuple[float, float]
    padding_px: tuple[int, int] = (0, 0)
    """What an input has to the left of its tile, and above it."""

    def to_frame(self, boxes: Floats) -> Floats:
        return boxes * np.array(self.frame_px_per_px * 2, np.float64)


class Fit(BaseModel, frozen=True, extra="forbid"):
    """The whole frame as one input, the way that an imported model's own framework shows it."""

    resize: Resize
    """`sides` keeps the frame's shorter and longer side within those of the size, whichever way it lies."""
    width: PositiveInt
    height: PositiveInt
    stride: PositiveInt | None = None
    """Where the graph takes any size, a letterbox is padded only to a multiple of this."""

    def apply(self, pixels: Pixels) -> tuple[Layout, Pixels]:
        width, height = self._scaled_size(pixels.shape[1], pixels.shape[0])
        tiles = [tiling.Tile(window := (0, 0, width, height), core=window)]
        frame_px_per_px = (pixels.shape[1] / width, pixels.shape[0] / height)
        if self.resize != "letterbox":
            scaled = Image.fromarray(pixels).resize((width, height), Image.Resampling.BILINEAR)
            return Layout(tiles, frame_px_per_px), np.asarray(scaled)
        (left, right), (top, bottom) = self._margins(self.width - width), self._margins(self.height - height)
        content = cv2.resize(pixels, (width, height), interpolation=cv2.INTER_LINEAR)
        padded = cv2.copyMakeBorder(content, top, bottom, left, right, cv2.BORDER_CONSTANT, value=LETTERBOX_GREY)
        return Layout(tiles, frame_px_per_px, (left, top)), np.asarray(padded)

    def _scaled_size(self, width: int, height: int) -> tuple[int, int]:
        match self.resize:
            case "none":
                return width, height
            case "stretch":
                return self.width, self.height
            case "letterbox":
                scale = min(self.width / width, self.height / height)
            case "sides":
                scale = min(pick(self.width, self.height) / pick(width, height) for pick in (min, max))
        return max(1, round(width * scale)), max(1, round(height * scale))

    def _margins(self, spare_px: int) -> tuple[int, int]:
        padding_px = spare_px % self.stride if self.stride else spare_px
        return padding_px // 2, padding_px - padding_px // 2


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
    fit: Fit | None = None
    """In place of the scale and the tiles."""
    heat_cell_px: int | None = Field(None, ge=CELL_PX, le=CELL_PX)
    """Where the graph's candidates are the cells of a heat map, row by row: a cell's side."""
    equalises: bool = False
    """Whether each frame's histogram is made flat."""

    def read(self, source: Path | bytes) -> Pixels:
        return read_image(source, self.bit_depth, is_colour_needed=self.channels == 3)

    def tone(self, pixels: Pixels) -> Pixels:
        """The frame with the network's channels and levels. Colour channels share one histogram."""
        pixels = to_channels(pixels, self.channels)
        if not self.equalises:
            return pixels
        return np.asarray(cv2.equalizeHist(pixels.reshape(len(pixels), -1)), np.uint8).reshape(pixels.shape)

    def cut(self, pixels: Pixels) -> tuple[Layout, list[Pixels]]:
        """Tiles of one shape, (height, width, channels). The frame is first stretched to whole strides."""
        if self.fit:
            layout, whole = self.fit.apply(self.tone(pixels))
            return layout, [np.atleast_3d(whole)]
        height, width = (whole_strides(side * self.scale) for side in pixels.shape[:2])
        scaled = resize(self.tone(pixels), width, height).reshape(height, width, self.channels)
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
