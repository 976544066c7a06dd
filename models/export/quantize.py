"""An INT8 copy of a graph, for CPUs."""

import logging
from collections.abc import Iterable
from pathlib import Path

import onnx
from onnxruntime import quantization

from models.engines.engine import INPUT
from models.engines.precision import trunk
from models.images import Pixels


class _Calibration(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, inputs: Iterable[Pixels]) -> None:
        self._feeds = ({INPUT: images} for images in inputs)

    def get_next(self) -> dict[str, Pixels] | None:
        return next(self._feeds, None)


def quantize(source: Path, target: Path, inputs: Iterable[Pixels]) -> None:
    logging.disable(logging.WARNING)  # It advises, on the root logger, a clean-up that the exporter has done.
    try:
        quantization.quantize_static(
            source,
            target,
            _Calibration(inputs),
            nodes_to_quantize=trunk(onnx.load(source).graph),
            activation_type=quantization.QuantType.QUInt8,
            per_channel=True,
            reduce_range=True,  # Full 8-bit weights overflow on CPUs without VNNI, and bundles travel.
        )
    finally:
        logging.disable(logging.NOTSET)
