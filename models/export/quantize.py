"""An INT8 copy of a graph, for CPUs."""

import logging
from collections.abc import Iterable
from pathlib import Path

import onnx
from onnxruntime import quantization

from models.images import Pixels


class _Calibration(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, inputs: Iterable[Pixels]) -> None:
        self._feeds = ({"images": images} for images in inputs)

    def get_next(self) -> dict[str, Pixels] | None:
        return next(self._feeds, None)


def quantize(source: Path, target: Path, inputs: Iterable[Pixels]) -> None:
    logging.disable(logging.WARNING)  # It advises, on the root logger, a clean-up that the exporter has done.
    try:
        quantization.quantize_static(
            source,
            target,
            _Calibration(inputs),
            nodes_to_quantize=_trunk(onnx.load(source).graph),
            activation_type=quantization.QuantType.QUInt8,
            per_channel=True,
            reduce_range=True,  # Full 8-bit weights overflow on CPUs without VNNI, and bundles travel.
        )
    finally:
        logging.disable(logging.NOTSET)


def _trunk(graph: onnx.GraphProto) -> list[str]:
    """The nodes that feed a convolution. The last convolutions and the boxes' arithmetic need the precision."""
    needed: set[str] = set()
    trunk = []
    for node in reversed(graph.node):
        feeds_convolution = not needed.isdisjoint(node.output)
        if feeds_convolution or node.op_type == "Conv":
            needed.update(node.input)
        if feeds_convolution and node.op_type in ("Conv", "Relu", "Add", "Resize", "MaxPool"):
            trunk.append(node.name)
    return trunk
