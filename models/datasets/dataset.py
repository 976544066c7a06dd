"""Labelled images, whatever format they came in."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from models import images
from models.datasets.files import embedded_image

Split = Literal["train", "val", "test"]
SPLITS: tuple[Split, ...] = ("train", "val", "test")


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
    embedded: bool = False
    """`path` is a LabelMe file that holds the image."""

    def source(self) -> Path | bytes:
        return embedded_image(self.path) if self.embedded else self.path

    def read(self, bit_depth: int = 16) -> images.Pixels:
        return images.read_image(self.source(), bit_depth)

    def used_bits(self) -> int | None:
        return images.used_bits(self.source())

    @cached_property
    def fingerprint(self) -> bytes:
        """Equal for equal pixels, whatever the file's name and format."""
        # At the full 16 bits, all pictures of a camera that uses few of them would be equally black.
        pixels = images.to_channels(self.read(max(8, self.used_bits() or 8)), 3)
        return hashlib.sha256(pixels.tobytes()).digest()


@dataclass(frozen=True)
class Dataset:
    classes: tuple[str, ...]
    samples: tuple[Sample, ...]
    problems: tuple[str, ...] = ()
    """What was odd but readable, each naming its file."""

    def split(self, name: Split | None) -> list[Sample]:
        return [sample for sample in self.samples if sample.split == name]
