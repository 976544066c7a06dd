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

PAINTED_SHARE = 0.45
"""Of the crops, for each kind of defect."""
AT_EDGE_SHARE = 0.15


class PaintedBatches(Batches):
    BORDER = cv2.BORDER_REPLICATE
    """Next to grey, a part's dark edge would pass for a good crack."""
    DISTORTION = 0.3
    """What is zoomed far no longer looks like the product."""

    def draw(self, count: int, done: float) -> tuple[torch.Tensor, Marks]:  # type: ignore[override]
        crops, random = super().draw(count, done=0)[0].numpy(), self._random
        images, cells = crops.copy(), np.zeros((len(crops), len(KINDS), *[crops.shape[1] // CELL_PX] * 2), np.int8)
        for row, kind in np.argwhere(random.random(cells.shape[:2]) < PAINTED_SHARE)[::-1]:  # The small ones on top.
            images[row], mask = paint(images[row], crops[row - 1], kind, random)
            marked = marked_cells(mask)
            cells[row][(cells[row] == 0) & (marked != 0)] = -1
            cells[row, kind, marked == 1] = 1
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
