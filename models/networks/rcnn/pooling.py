"""Each region's features at one size."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional
from torchvision.ops import roi_align, roi_pool

from models.networks.anchors import centres_and_sides

REGION_CELLS = 7
"""A region is read from the level on which its side has this many cells or up to twice that."""


class Pooling(NamedTuple):
    strides: Sequence[int]
    """Of the finest levels, each twice the one before."""
    side: int
    aligns: bool

    def __call__(self, levels: Sequence[Tensor], regions: Tensor) -> Tensor:
        """Takes boxes (batch, n, 4). Gives (batch x n, channels, side, side)."""
        sheet, boxes = self._on_one_sheet(levels[: len(self.strides)], regions)
        images = torch.arange(boxes.shape[0], device=boxes.device)[:, None, None] + torch.zeros_like(boxes[..., :1])
        rois = torch.cat([images, boxes], dim=-1).flatten(0, 1)
        if self.aligns:
            # Four samples a bin and their maximum, where torchvision alone would take their mean.
            return functional.max_pool2d(roi_align(sheet, rois, 2 * self.side, sampling_ratio=1, aligned=True), 2)
        pooled: Tensor = roi_pool(sheet, rois, self.side)
        return pooled

    def _on_one_sheet(self, levels: Sequence[Tensor], regions: Tensor) -> tuple[Tensor, Tensor]:
        """The levels below each other, and the boxes in cells of that, so that no shape depends on the boxes."""
        strips = [functional.pad(level.float(), (0, levels[0].shape[3] - level.shape[3], 0, 1)) for level in levels]
        tops = itertools.accumulate(strip.shape[2] for strip in strips)
        sides = centres_and_sides(regions)[1]
        areas, boxes = sides[..., :1] * sides[..., 1:], regions / self.strides[0]
        is_y = torch.arange(4, device=regions.device) % 2
        for stride, top in zip(self.strides[1:], tops, strict=False):
            boxes = torch.where(areas >= (REGION_CELLS * stride) ** 2, regions / stride + is_y * top, boxes)
        return torch.cat(strips, dim=2).contiguous(), boxes
