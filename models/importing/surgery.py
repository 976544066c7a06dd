"""Adds nodes around a foreign graph. Only operators that mean the same in every opset from 10 on are used."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, DTypeLike
from onnx import helper, numpy_helper

OWN = "flawline/"


class Nodes:
    """Each method adds nodes and gives the name of their result."""

    def __init__(self) -> None:
        self.made: list[onnx.NodeProto] = []

    def add(self, operator: str, *inputs: str, output: str | None = None, **attributes: Any) -> str:
        output = output or f"{OWN}{operator}_{len(self.made)}"
        self.made.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def floats(self, values: ArrayLike) -> str:
        return self._constant(values, np.float32)

    def integers(self, values: ArrayLike) -> str:
        return self._constant(values, np.int64)

    def as_floats(self, tensor: str) -> str:
        return self.add("Cast", tensor, to=onnx.TensorProto.FLOAT)

    def reshape(self, tensor: str, *shape: int) -> str:
        return self.add("Reshape", tensor, self.integers(shape))

    def columns(self, tensor: str, start: int, stop: int) -> str:
        """Of (batch, rows, columns)."""
        return self.add("Slice", tensor, *(self.integers([number]) for number in (start, stop, 2)))

    def lengths(self, tensor: str, *axes: int) -> str:
        return self.add("Gather", self.add("Shape", tensor), self.integers(axes))

    def _constant(self, values: ArrayLike, dtype: DTypeLike) -> str:
        return self.add("Constant", value=numpy_helper.from_array(np.array(values, dtype)))


def rename(graph: onnx.GraphProto, names: dict[str, str]) -> None:
    for own in _with_subgraphs(graph):
        for value in (*own.input, *own.output, *own.value_info):
            value.name = names.get(value.name, value.name)
        for weights in own.initializer:
            weights.name = names.get(weights.name, weights.name)
        for node in own.node:
            node.input[:] = [names.get(name, name) for name in node.input]
            node.output[:] = [names.get(name, name) for name in node.output]


def number_nodes(graph: onnx.GraphProto) -> None:
    """The GPU engine picks layers by name, and not every exporter gives each its own."""
    for number, node in enumerate(graph.node):
        node.name = f"{number}_{node.name or node.op_type}"


def _with_subgraphs(graph: onnx.GraphProto) -> Iterator[onnx.GraphProto]:
    yield graph
    for attribute in (attribute for node in graph.node for attribute in node.attribute):
        if attribute.HasField("g"):
            yield from _with_subgraphs(attribute.g)
