"""Crops of good parts, most of them with a painted defect."""

import cv2
import numpy as np
import torch
from numpy.typing import NDArray

from models.heat import CELL_PX
from models.networks.anomaly import SHAPES, Marks
from models.training.anomaly.painting import Mask, paint
from models.training.batches import Batches

PAINTED_SHARE = 0.45
"""Of the crops, for each kind of defect."""


class PaintedBatches:
    def __init__(self, good: Batches) -> None:
        self._good = good

    def draw(self, count: int, done: float) -> tuple[torch.Tensor, Marks]:
        crops, random = self._good.draw(count, done)[0].numpy(), self._good.random
        images, cells = crops.copy(), np.zeros((len(crops), len(SHAPES), *[crops.shape[1] // CELL_PX] * 2), np.int8)
        for row, kind in np.argwhere(random.random(cells.shape[:2]) < PAINTED_SHARE)[::-1]:  # The small ones on top.
            images[row], mask = paint(images[row], crops[row - 1], SHAPES[kind], random)
            marked = marked_cells(mask)
            cells[row][(cells[row] == 0) & (marked != 0)] = -1
            cells[row, kind, marked == 1] = 1
        return torch.from_numpy(images), Marks(torch.from_numpy(cells))


def marked_cells(mask: Mask) -> NDArray[np.int8]:
    """Only a defect's rim has to be found: the middle of a wide one may look like good surface."""
    whole = mask.astype(np.uint8)
    rim = whole - cv2.erode(whole, np.ones((CELL_PX + 1, CELL_PX + 1), np.uint8))
    near, on_rim = (own.reshape(len(mask) // CELL_PX, CELL_PX, -1, CELL_PX).sum(axis=(1, 3)) for own in (whole, rim))
    cells = -cv2.dilate((near > 0).astype(np.uint8), np.ones((3, 3), np.uint8)).astype(np.int8)
    cells[on_rim > 0.3 * on_rim.max()] = 1
    return cells
