"""The interface of every engine."""

from typing import NamedTuple, Protocol

from models.detections import Floats
from models.errors import ModelError
from models.images import Pixels

INPUT = "images"
Shape = tuple[int, ...]


class EngineError(ModelError):
    """This engine can't run this graph here."""


class Outputs(NamedTuple):
    boxes: Floats
    """(batch, candidates, 4), in the input's pixels"""
    scores: Floats
    """(batch, candidates, classes)"""
    embedding: Floats
    """(batch, features): what the input looks like as a whole"""


class Engine(Protocol):
    def __call__(self, images: Pixels, /) -> Outputs:
        """Takes (batch, height, width, channels)."""
