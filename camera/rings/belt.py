"""The dark conveyor belt under the parts."""

from functools import cache

import numpy as np

from camera.rings.fields import SIZE_PX, Field, blur, clouds, ramp

_STOCK_PX = 576
_WEAVE_PITCH_PX = 5.3


def belt_stretch(rng: np.random.Generator) -> Field:
    """The grey levels of the stretch of belt that happens to be in view."""
    top, left = rng.integers(_STOCK_PX - SIZE_PX, size=2)
    return _whole_belt()[top : top + SIZE_PX, left : left + SIZE_PX].copy()


@cache
def _whole_belt() -> Field:
    rng = np.random.default_rng(0)
    shape = (_STOCK_PX, _STOCK_PX)
    threads = np.sin(np.arange(_STOCK_PX, dtype=np.float32) * (2 * np.pi / _WEAVE_PITCH_PX))
    weave = np.outer(threads, threads) * (1 + 0.4 * clouds(rng, shape, 7, 7))
    wear = clouds(rng, shape, 260, 4) + 1.3 * clouds(rng, shape, 400, 45) + 0.7 * clouds(rng, shape, 40, 30)
    dust = 130 * blur(ramp(rng.random(shape, dtype=np.float32), 0.9995, 1), 0.7)
    return np.asarray(40 + 4.5 * weave + 1.7 * wear + 2.2 * clouds(rng, shape, 1.5, 1.5) + dust)
