"""Cameras without hardware: a replay of images or of a video, and the simulated line of bearing rings."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import cv2
import numpy as np

from camera.rings.drawing import draw_ring, random_defects
from camera.source import CameraError, Frame, Pixels, Source, TriggerMode


class _Feed:
    """Gives the next picture for each trigger."""

    def __init__(self, pictures: Iterator[Pixels | None]) -> None:
        self._frames = (Frame(pixels, number) for number, pixels in enumerate(pictures, start=1))
        self._waiting: Frame | None = None

    def trigger(self) -> None:
        self._waiting = next(self._frames)

    def grab(self, timeout_s: float) -> AbstractContextManager[Frame | None]:
        frame, self._waiting = self._waiting, None
        return nullcontext(frame)

    def check(self) -> None:
        """Always there."""

    def close(self) -> None:
        self._frames.close()


@dataclass(frozen=True)
class ImageReplay:
    """Shows the files in order, again and again."""

    paths: Sequence[Path]
    read: Callable[[Path], Pixels | None]
    """The reader that training uses, so that both see the same pixels. None stands for a damaged file."""
    trigger: ClassVar[TriggerMode] = "software"

    def open(self) -> Source:
        return _Feed(map(self.read, itertools.cycle(self.paths)))


@dataclass(frozen=True)
class VideoReplay:
    path: Path
    trigger: ClassVar[TriggerMode] = "software"

    def open(self) -> Source:
        pictures = self._pictures()
        return _Feed(itertools.chain([next(pictures)], pictures))  # An unreadable video fails now, not at a part.

    def _pictures(self) -> Iterator[Pixels]:
        while True:
            video = cv2.VideoCapture(str(self.path))
            is_read, picture = video.read()
            if not is_read:
                raise CameraError(f"{self.path} is not a readable video; for images, name their folder")
            while is_read:
                yield np.asarray(cv2.cvtColor(picture, cv2.COLOR_BGR2RGB))
                is_read, picture = video.read()


@dataclass(frozen=True)
class RingSimulator:
    defect_rate: float
    seed: int | None = None
    trigger: ClassVar[TriggerMode] = "software"

    def open(self) -> Source:
        random = np.random.default_rng(self.seed)
        return _Feed(draw_ring(random, random_defects(random, self.defect_rate)).pixels for _ in itertools.count())
