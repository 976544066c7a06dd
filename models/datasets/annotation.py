"""What every format's reader gives: the labels as written, before they are held against the images."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

from models.datasets.dataset import Split
from models.datasets.files import class_name


class Mark(NamedTuple):
    label: str
    x1: float
    y1: float
    x2: float
    y2: float

    @classmethod
    def around(cls, label: str, xs: Sequence[float], ys: Sequence[float]) -> Self:
        """The box of some points, in any order."""
        return cls(class_name(label), min(xs), min(ys), max(xs), max(ys))


@dataclass(frozen=True)
class Annotation:
    """What one label file says about one image."""

    file: Path
    image: Path
    marks: Sequence[Mark] = ()
    normalised: bool = False
    """The marks are in shares of the image's sides, not in pixels."""
    stated_size: tuple[float, float] | None = None
    defective: bool = False
    """True where that is known even without marks."""

    @property
    def embedded(self) -> bool:
        return self.image.suffix.lower() == ".json"


@dataclass
class Labels:
    annotations: list[Annotation] = field(default_factory=list)
    classes: list[str] = field(default_factory=list)
    """As declared, used or not."""
    listed: list[tuple[Path, Split]] = field(default_factory=list)
    """Images that a file assigns to a split, which counts for more than their folder's name."""

    def add(self, other: Self) -> None:
        self.annotations += other.annotations
        self.classes += other.classes
        self.listed += other.listed
