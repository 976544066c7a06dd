"""Large frames as overlapping tiles, and their detections as one list again."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from models.detections import Detections, areas, clip_boxes, iou

STRIDE = 32
Window = tuple[int, int, int, int]
SAME_DEFECT_IOU = 0.3


class Tile(NamedTuple):
    window: Window
    core: Window
    """The part of the window that no other tile sees better. The cores cover the frame exactly once."""


def cut(width: int, height: int, tile_px: int, overlap_px: int) -> list[Tile]:
    """Tiles of one size. All lengths are multiples of the stride."""
    return [
        Tile((left, top, right, bottom), (core_left, core_top, core_right, core_bottom))
        for top, bottom, core_top, core_bottom in _spans(height, tile_px, overlap_px)
        for left, right, core_left, core_right in _spans(width, tile_px, overlap_px)
    ]


def _spans(length: int, tile_px: int, overlap_px: int) -> list[tuple[int, int, int, int]]:
    if length <= tile_px:
        return [(0, length, 0, length)]
    count = math.ceil((length - overlap_px) / (tile_px - overlap_px))
    step = math.ceil((length - overlap_px) / count / STRIDE) * STRIDE
    size = step + overlap_px
    starts = [min(index * step, length - size) for index in range(count)]
    seams = [0, *((start + size + following) // 2 for start, following in itertools.pairwise(starts)), length]
    return [(start, start + size, *core) for start, core in zip(starts, itertools.pairwise(seams), strict=True)]


def merge(tiles: Sequence[Tile], found: Sequence[Detections]) -> Detections:
    """Joins each tile's detections, given in the frame's coordinates. A defect across seams becomes one box."""
    if len(tiles) == 1:
        return found[0]
    found = [own[areas(clip_boxes(own.boxes, tile.core)) > 0] for tile, own in zip(tiles, found, strict=True)]
    pieces = Detections.join(found)
    leaders = list(range(len(pieces)))

    def leader_of(piece: int) -> int:
        while leaders[piece] != piece:
            piece = leaders[piece]
        return piece

    for pair in _same_defects(tiles, found):
        weaker, stronger = sorted(map(leader_of, pair), key=lambda piece: pieces.scores[piece])
        leaders[weaker] = stronger
    groups = np.array([leader_of(piece) for piece in range(len(pieces))], np.intp)
    boxes = pieces.boxes.copy()
    np.minimum.at(boxes[:, :2], groups, pieces.boxes[:, :2])
    np.maximum.at(boxes[:, 2:], groups, pieces.boxes[:, 2:])
    kept = np.unique(groups)
    return pieces.with_boxes(boxes)[kept[np.argsort(-pieces.scores[kept])]]


def _same_defects(tiles: Sequence[Tile], found: Sequence[Detections]) -> Iterator[tuple[int, int]]:
    """Pairs of detections, by index over all tiles, that agree within the band which both of their tiles see."""
    offsets = np.cumsum([0, *map(len, found)])
    for a, b in itertools.combinations([index for index, own in enumerate(found) if len(own)], 2):
        first, second = tiles[a].window, tiles[b].window
        band = (*map(max, first[:2], second[:2]), *map(min, first[2:], second[2:]))
        if band[0] >= band[2] or band[1] >= band[3]:
            continue
        overlap = iou(clip_boxes(found[a].boxes, band), clip_boxes(found[b].boxes, band))
        alike = (overlap >= SAME_DEFECT_IOU) & (found[a].labels[:, None] == found[b].labels)
        # One partner each, strongest first, so that faint boxes can't chain separate defects together.
        for row in np.argsort(-found[a].scores):
            if alike[row].any():
                column = int(np.argmax(alike[row] * found[b].scores))
                alike[:, column] = False
                yield int(offsets[a] + row), int(offsets[b] + column)
