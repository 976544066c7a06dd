"""An anomaly model scores each cell of a grid. This joins the tiles' grids, and finds boxes on the whole."""

from collections.abc import Sequence
from typing import Final

import cv2
import numpy as np

from models.detections import Detections, Floats
from models.tiling import Tile

ANOMALY = "anomaly"
"""The one class of an anomaly model."""
CELL_PX: Final = 8
RIM_SHARE = 0.5
"""Of the way from the usual cell up to a region's peak. Being relative, it gives the same box at any threshold."""


def stitch(tiles: Sequence[Tile], scores: Sequence[Floats], cell_px: int) -> Floats:
    """From each tile's scores, row by row, to (rows, columns) for the frame."""
    *_, width, height = tiles[-1].window
    heat = np.empty((height // cell_px, width // cell_px), np.float32)
    for tile, own in zip(tiles, scores, strict=True):
        (x, y, x_end, _), (left, top, right, bottom) = np.array(tile) // cell_px
        heat[top:bottom, left:right] = own.reshape(-1, x_end - x)[top - y : bottom - y, left - x : right - x]
    return heat


def hot_regions(heat: Floats, cell_px: int, least_score: float) -> Detections:
    """A box around each peak that no higher peak's region has taken in, with the peak's score."""
    rows, columns = np.nonzero((heat >= least_score) & (heat == cv2.dilate(heat, np.ones((3, 3)))))
    taken = np.zeros(np.add(heat.shape, 2), np.uint8)  # OpenCV wants a border around it.
    flags = 8 | cv2.FLOODFILL_FIXED_RANGE | cv2.FLOODFILL_MASK_ONLY
    boxes, scores, usual = [], [], float(np.median(heat)) if len(rows) else 0
    for index in np.argsort(-heat[rows, columns], kind="stable"):
        row, column = int(rows[index]), int(columns[index])
        if not taken[row + 1, column + 1]:
            peak = float(heat[row, column])
            drop = (1 - RIM_SHARE) * (peak - usual if peak > usual else peak)
            x, y, width, height = cv2.floodFill(heat, taken, (column, row), 0, drop, 1, flags)[3]
            boxes.append([cell_px * edge for edge in (x, y, x + width, y + height)])
            scores.append(peak)
    return Detections.of(boxes, scores, [ANOMALY] * len(scores))
