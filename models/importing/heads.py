"""Each layout's outputs, and the nodes that turn them into our `boxes` and `scores`."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
import onnx

from models.engines.engine import INPUT
from models.importing.surgery import Nodes


class Head(Protocol):
    def decode(self, nodes: Nodes, outputs: dict[str, str]) -> tuple[str, str]:
        """Takes the foreign outputs as floats, by their own names."""


@dataclass(frozen=True)
class Labels:
    """Whole-number labels, of which `count` from `first` on are classes."""

    first: int
    count: int
    is_open: bool
    """Where nobody named the classes, the last takes all higher labels."""

    def spread(self, nodes: Nodes, labels: str, scores: str) -> str:
        """Two of (batch, rows, 1) to scores by class."""
        # A label without a name must not vanish, or its part would pass. NaN makes the verdict an error.
        beyond = np.eye(self.count)[-1] if self.is_open else np.full(self.count, np.nan)
        table = np.vstack([np.zeros(self.count), np.eye(self.count), beyond])
        row = nodes.add("Add", nodes.reshape(labels, 0, -1), nodes.floats(1 - self.first))
        row = nodes.add("Min", nodes.add("Relu", row), nodes.floats(self.count + 1))
        chosen = nodes.add("Gather", nodes.floats(table), nodes.add("Cast", row, to=onnx.TensorProto.INT64))
        return nodes.add("Mul", chosen, scores)


@dataclass(frozen=True)
class Yolo:
    """(batch, centre and size + classes, anchors)"""

    output: str
    count: int

    def decode(self, nodes: Nodes, outputs: dict[str, str]) -> tuple[str, str]:
        rows = nodes.add("Transpose", outputs[self.output], perm=[0, 2, 1])
        return _corners(nodes, rows), _best_only(nodes, nodes.columns(rows, 4, 4 + self.count), self.count)


@dataclass(frozen=True)
class YoloV5:
    """(batch, anchors, centre and size + objectness + classes)"""

    output: str
    count: int

    def decode(self, nodes: Nodes, outputs: dict[str, str]) -> tuple[str, str]:
        rows = outputs[self.output]
        scores = nodes.add("Mul", nodes.columns(rows, 4, 5), nodes.columns(rows, 5, 5 + self.count))
        return _corners(nodes, rows), _best_only(nodes, scores, self.count)


@dataclass(frozen=True)
class EndToEnd:
    """(batch, detections, corners + score + label)"""

    output: str
    labels: Labels

    def decode(self, nodes: Nodes, outputs: dict[str, str]) -> tuple[str, str]:
        boxes, scores, labels = (nodes.columns(outputs[self.output], *span) for span in ((0, 4), (4, 5), (5, 6)))
        return boxes, self.labels.spread(nodes, labels, scores)


@dataclass(frozen=True)
class Torchvision:
    """One image's corners (detections, 4), labels and scores."""

    names: tuple[str, str, str]
    labels: Labels

    def decode(self, nodes: Nodes, outputs: dict[str, str]) -> tuple[str, str]:
        boxes, labels, scores = (
            nodes.reshape(outputs[name], 1, -1, width) for name, width in zip(self.names, (4, 1, 1), strict=True)
        )
        return boxes, self.labels.spread(nodes, labels, scores)


@dataclass(frozen=True)
class Detr:
    """Logits (batch, queries, classes), and centres and sizes as shares of the input."""

    logits: str
    boxes: str
    count: int
    has_no_object: bool
    """A last class that takes part in a softmax. Without it, each class has a sigmoid of its own."""

    def decode(self, nodes: Nodes, outputs: dict[str, str]) -> tuple[str, str]:
        sides = nodes.as_floats(nodes.lengths(INPUT, 2, 1, 2, 1))
        boxes = nodes.add("Mul", _corners(nodes, outputs[self.boxes]), sides)
        if not self.has_no_object:
            return boxes, nodes.add("Sigmoid", outputs[self.logits])
        scores = nodes.columns(nodes.add("Softmax", outputs[self.logits], axis=2), 0, self.count)
        return boxes, _best_only(nodes, scores, self.count)


def _corners(nodes: Nodes, rows: str) -> str:
    # Not one MatMul: a GPU would run that with 10 bits of mantissa.
    centres, halves = nodes.columns(rows, 0, 2), nodes.add("Mul", nodes.columns(rows, 2, 4), nodes.floats(0.5))
    return nodes.add("Concat", nodes.add("Sub", centres, halves), nodes.add("Add", centres, halves), axis=2)


def _best_only(nodes: Nodes, scores: str, count: int) -> str:
    """These frameworks give a box its best class alone."""
    is_best = nodes.add("Equal", nodes.add("ArgMax", scores, axis=2), nodes.integers(np.arange(count)))
    return nodes.add("Mul", scores, nodes.as_floats(is_best))
