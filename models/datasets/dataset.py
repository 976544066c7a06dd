"""Labelled images, whatever format they came in."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Split = Literal["train", "val", "test"]


@dataclass(frozen=True, eq=False)
class Sample:
    """One image. Without boxes it shows a good part, unless it is known to be `defective`."""

    path: Path
    size: tuple[int, int]
    """(width, height), after EXIF rotation."""
    boxes: NDArray[np.float32]
    """(n, 4): x1, y1, x2, y2 in pixels, from the image's top left edge."""
    labels: tuple[str, ...]
    defective: bool
    split: Split | None


@dataclass(frozen=True)
class Dataset:
    classes: tuple[str, ...]
    samples: tuple[Sample, ...]
    problems: tuple[str, ...] = ()
    """What was odd but readable, each naming its file."""

    def split(self, name: Split | None) -> list[Sample]:
        return [sample for sample in self.samples if sample.split == name]
