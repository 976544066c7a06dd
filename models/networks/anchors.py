"""Anchor boxes: their shapes, their places, and boxes as changes to them."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torchvision.ops import box_iou

from models.networks.network import Targets

MOST_GROWTH = math.log(64)


def anchor_sides(sizes_px: Sequence[float], ratios: Sequence[float]) -> Tensor:
    """(anchors, 2): width and height. A ratio is height over width, and leaves the area as it is."""
    return torch.tensor([(size / ratio**0.5, size * ratio**0.5) for ratio in ratios for size in sizes_px])


def shape_iou(first: Tensor, second: Tensor) -> Tensor:
    """Of widths and heights (..., 2) and (m, 2) around one centre: (..., m)."""
    shared = torch.minimum(first[..., None, :], second).prod(dim=-1)
    return shared / (first.prod(dim=-1)[..., None] + second.prod(dim=-1) - shared)


def cluster_sides(sides: Tensor, count: int, rounds: int = 100) -> Tensor:
    """K-means with the distance 1 - IoU. Gives the centres, smallest first."""
    by_area = sides[sides.prod(dim=1).argsort()]
    centres = by_area[((torch.arange(count) + 0.5) * len(sides) / count).long()]
    for _ in range(rounds):
        nearest = shape_iou(sides, centres).argmax(dim=1)
        centres = centres.scatter_reduce(0, nearest[:, None].expand(-1, 2), sides, "mean", include_self=False)
    return centres[centres.prod(dim=1).argsort()]


def cell_centres(level: Tensor, stride: int) -> Tensor:
    """(cells, 2): x and y in the input, row by row."""
    rows, columns = (torch.arange(side, device=level.device, dtype=torch.float32) for side in level.shape[2:])
    return (torch.stack(torch.meshgrid(rows, columns, indexing="ij")[::-1], dim=-1).reshape(-1, 2) + 0.5) * stride


def place(levels: Sequence[Tensor], strides: Sequence[int], sides: Tensor) -> Tensor:
    """Every anchor as a box, in the order of `per_anchor`. Takes sides (levels, anchors, 2)."""
    return torch.cat(
        [
            around(cell_centres(level, stride)[:, None], own).reshape(-1, 4)
            for level, stride, own in zip(levels, strides, sides, strict=True)
        ]
    )


def per_anchor(levels: Sequence[Tensor], anchors: int) -> Tensor:
    """Maps of (batch, anchors x columns, height, width) as one (batch, all anchors, columns)."""
    cells = torch.cat([level.float().permute(0, 2, 3, 1).flatten(1, 2) for level in levels], dim=1)
    return cells.reshape(cells.shape[0], -1, cells.shape[2] // anchors)


def around(centres: Tensor, sides: Tensor) -> Tensor:
    return torch.cat([centres - sides / 2, centres + sides / 2], dim=-1)


def centres_and_sides(boxes: Tensor) -> tuple[Tensor, Tensor]:
    return (boxes[..., :2] + boxes[..., 2:]) / 2, (boxes[..., 2:] - boxes[..., :2]).clamp(min=1)


def decode(changes: Tensor, anchors: Tensor) -> Tensor:
    centres, sides = centres_and_sides(anchors)
    return around(centres + changes[..., :2] * sides, sides * changes[..., 2:].clamp(max=MOST_GROWTH).exp())


def encode(boxes: Tensor, anchors: Tensor) -> Tensor:
    (centres, sides), (anchor_centres, own_sides) = centres_and_sides(boxes), centres_and_sides(anchors)
    return torch.cat([(centres - anchor_centres) / own_sides, (sides / own_sides).log()], dim=-1)


def take(rows: Tensor, indices: Tensor) -> Tensor:
    """Of each image's rows (batch, n, columns), those at its indices (batch, m)."""
    return rows.gather(1, indices[..., None].expand(-1, -1, rows.shape[-1]))


@torch.no_grad()
def match(boxes: Tensor, targets: Targets, leaves_none_out: bool = False) -> tuple[Tensor, Tensor]:
    """For each box, its IoU with the nearest target and that target's index, both (batch, boxes).

    With `leaves_none_out`, each target's best boxes count as perfect.
    """
    boxes = boxes.expand(len(targets.boxes), -1, -1)
    overlaps = box_iou(targets.boxes, boxes).nan_to_num(0) * (targets.class_ids >= 0)[..., None]
    if leaves_none_out:
        overlaps[(overlaps == overlaps.amax(dim=2, keepdim=True)) & (overlaps > 0)] = 1
    overlap, owner = overlaps.max(dim=1)
    return overlap, owner
