"""Arrays with one number a pixel, and the few tools that every layer of a drawing uses."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

SIZE_PX = 384

Field = NDArray[np.floating[Any]]
Window = tuple[slice, slice]

COLUMNS: Field = np.arange(SIZE_PX, dtype=np.float32)[None, :]
ROWS: Field = COLUMNS.T


def blur(field: Field, sigma_x: float, sigma_y: float = 0.0) -> Field:
    """Gaussian blur, the same both ways unless `sigma_y` is given."""
    return np.asarray(cv2.GaussianBlur(field, (0, 0), sigmaX=sigma_x, sigmaY=sigma_y))


def clouds(rng: np.random.Generator, shape: tuple[int, ...], cell_x: float, cell_y: float) -> Field:
    """Smooth noise of about unit variance, with features of the given size in pixels."""
    height, width = shape
    coarse = rng.standard_normal((int(height / cell_y) + 2, int(width / cell_x) + 2), dtype=np.float32)
    return np.asarray(cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC))


def ramp(field: Field, start: float, end: float) -> Field:
    """0 up to `start`, 1 from `end` on, and linear in between."""
    return np.clip((field - start) / (end - start), 0, 1)


def bell(field: Field) -> Field:
    # The bound keeps the tails out of the denormal floats, which are many times slower.
    return np.exp(-np.minimum(field * field, 30))
