"""Crops of good parts, most of them with a painted defect."""

import cv2
import numpy as np
import torch
from numpy.typing import NDArray

from models.detections import Floats, Integers
from models.heat import CELL_PX
from models.networks.anomaly import Marks
from models.training.anomaly.painting import KINDS, Mask, paint
from models.training.batches import Batches, Picture

PAINTED_SHARE = 0.7
AT_EDGE_SHARE = 0.15


class PaintedBatches(Batches):
    def draw(self, count: int, done: float) -> tuple[torch.Tensor, Marks]:  # type: ignore[override]
        crops, random = super().draw(count, done)[0].numpy(), self._random
        images, cells = crops.copy(), np.zeros((len(crops), *np.array(crops.shape[1:3]) // CELL_PX), np.int8)
        for row in np.flatnonzero(random.random(len(crops)) < PAINTED_SHARE):
            images[row], mask = paint(crops[row], crops[row - 1], int(random.integers(len(KINDS))), random)
            cells[row] = marked_cells(mask)
        return torch.from_numpy(images), Marks(torch.from_numpy(cells))

    def _corner(self, picture: Picture, factor: Floats, size: Integers) -> Floats:
        """Often at the picture's edge, which looks like nothing else in it and must be known as good."""
        slack = np.array(picture.pixels.shape[1::-1]) * factor - size
        corner: Floats = self._random.uniform(-AT_EDGE_SHARE, 1 + AT_EDGE_SHARE, 2).clip(0, 1) * slack
        return corner


def marked_cells(mask: Mask) -> NDArray[np.int8]:
    """Only a defect's rim has to be found: the middle of a wide one may look like good surface."""
    whole = mask.astype(np.uint8)
    rim = whole - cv2.erode(whole, np.ones((CELL_PX + 1, CELL_PX + 1), np.uint8))
    near, on_rim = (own.reshape(len(mask) // CELL_PX, CELL_PX, -1, CELL_PX).sum(axis=(1, 3)) for own in (whole, rim))
    cells = -cv2.dilate((near > 0).astype(np.uint8), np.ones((3, 3), np.uint8)).astype(np.int8)
    cells[on_rim > 0.3 * on_rim.max()] = 1
    return cells
