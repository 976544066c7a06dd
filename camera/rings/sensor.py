"""What the lens and the sensor add to a scene."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from camera.rings.fields import COLUMNS, ROWS, SIZE_PX, Field, blur


def photograph(rng: np.random.Generator, scene: Field) -> NDArray[np.uint8]:
    exposed = np.maximum(blur(scene, rng.uniform(0.45, 0.6)), 0) * _vignette() * rng.uniform(0.92, 1.12)
    top, left = rng.integers(SIZE_PX // 2, size=2)
    noise = _noise_stock()[top : top + SIZE_PX, left : left + SIZE_PX]
    shot_and_read_noise = noise * np.sqrt(1.2 + 0.025 * exposed)
    return np.clip(exposed + shot_and_read_noise + 0.5, 0, 255).astype(np.uint8)


@cache
def _vignette() -> Field:
    off_axis: Field = np.hypot(2 * COLUMNS / SIZE_PX - 1, 2 * ROWS / SIZE_PX - 1)
    return 1.04 - 0.16 * off_axis**2


@cache
def _noise_stock() -> Field:
    """Cutting each picture's noise from one larger sheet is much quicker than drawing it afresh."""
    side = SIZE_PX + SIZE_PX // 2
    return np.random.default_rng(2).standard_normal((side, side), dtype=np.float32)
