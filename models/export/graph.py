"""Exports a network to ONNX, and proves that the graph sees what the network sees."""

import logging
import warnings
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import nn

from models.engines.engine import INPUT, Outputs
from models.engines.onnxruntime import OnnxEngine
from models.errors import BundleError
from models.export.torch_engine import TorchEngine
from models.images import Pixels
from models.tiling import STRIDE

SCORE_TOLERANCE = 0.002
BOX_TOLERANCE_PX = 0.25


def export_graph(network: nn.Module, channels: int, path: Path) -> None:
    example = torch.zeros(2, 4 * STRIDE, 5 * STRIDE, channels, dtype=torch.uint8)
    any_size = torch.export.Dim.DYNAMIC
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network,
            (example,),
            input_names=[INPUT],
            output_names=Outputs._fields,
            dynamic_shapes=({0: any_size, 1: any_size, 2: any_size},),
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    # The exporter notes a stack trace on each node, with the paths of the machine that trained.
    for part in (model.graph, *model.graph.node, *model.graph.value_info, *model.graph.initializer):
        del part.metadata_props[:]
    onnx.save(model, path)


def check_export(network: nn.Module, path: Path, inputs: Iterable[Pixels], threads: int) -> None:
    """Compares every candidate, so the detections agree at any threshold."""
    reference, exported = TorchEngine(network), OnnxEngine(path, threads)
    for images in inputs:
        expected, found = reference(images), exported(images)
        if [output.shape for output in expected] != [output.shape for output in found]:
            raise BundleError(f"the export is wrong: its outputs have other shapes for an input of {images.shape}")
        is_close = (
            np.allclose(found.scores, expected.scores, rtol=0, atol=SCORE_TOLERANCE)
            and np.allclose(found.boxes, expected.boxes, rtol=1e-3, atol=BOX_TOLERANCE_PX)
            and np.allclose(found.embedding, expected.embedding, rtol=1e-2, atol=1e-2)
        )
        if not is_close:
            scores, boxes = abs(found.scores - expected.scores).max(), abs(found.boxes - expected.boxes).max()
            raise BundleError(f"the export is wrong: scores differ by {scores:.3f} and boxes by {boxes:.1f} pixels")
