"""Runs a foreign graph once: declared shapes are often symbolic, and only the values tell some layouts apart."""

from dataclasses import dataclass
from typing import Any, Self

import cv2
import numpy as np
import onnxruntime
from numpy.typing import NDArray
from onnx import helper

from models.engines.engine import EngineError
from models.engines.onnxruntime import CPU, as_engine_error
from models.images import Pixels, to_channels
from models.importing.source import Source, dims, element_type, shape_text

Tensor = NDArray[Any]


@dataclass(frozen=True)
class Probe:
    source: Source
    size: tuple[int, int]
    outputs: dict[str, Tensor]

    @classmethod
    def of(cls, source: Source, size: tuple[int, int], threads: int) -> Self:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, 4
        try:
            with as_engine_error():
                session = onnxruntime.InferenceSession(source.model.SerializeToString(), options, [CPU])
                results = session.run(None, _feeds(source, size))
        except EngineError as error:
            raise source.refusal(f"it does not run on {size[0]}x{size[1]} pixels: {error}") from None
        names = [output.name for output in source.model.graph.output]
        return cls(source, size, {name: np.asarray(result) for name, result in zip(names, results, strict=True)})

    def __str__(self) -> str:
        return ", ".join(f"{name} {shape_text(tensor.shape)}" for name, tensor in self.outputs.items())


def draw_pattern(width: int, height: int) -> Pixels:
    """Lines and spots on a shaded ground: something for any detector to react to."""
    random = np.random.default_rng(0)
    shades = random.integers(90, 170, (4, 4, 3), np.uint8)
    pixels = np.asarray(cv2.resize(shades, (width, height), interpolation=cv2.INTER_CUBIC), np.uint8)
    for colour in random.integers(0, 256, (8, 3)).tolist():
        centre, start, end = random.integers(0, (width, height), (3, 2)).tolist()
        cv2.circle(pixels, centre, int(random.uniform(0.02, 0.1) * min(width, height)), colour, cv2.FILLED)
        cv2.line(pixels, start, end, colour, thickness=2)
    return pixels


def _feeds(source: Source, size: tuple[int, int]) -> dict[str, Tensor]:
    planes = np.atleast_3d(to_channels(draw_pattern(*size), source.channels)).transpose(2, 0, 1) / 255
    feeds = {source.image.name: planes if len(dims(source.image)) == 3 else planes[None]}
    if source.mask:
        usual = (1, *planes.shape[1:])
        feeds[source.mask.name] = np.ones([fixed or own for fixed, own in zip(dims(source.mask), usual, strict=True)])
    return {
        one.name: feeds[one.name].astype(helper.tensor_dtype_to_np_dtype(element_type(one))) for one in source.inputs
    }
