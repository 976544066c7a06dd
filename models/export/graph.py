"""Exports a network to ONNX, and proves that the graph sees what the network sees."""

import copy
import itertools
import logging
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnxscript import opset18
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval

from models.engines.engine import INPUT, Outputs
from models.engines.onnxruntime import OnnxEngine
from models.errors import BundleError
from models.export.torch_engine import TorchEngine
from models.images import Pixels
from models.networks.rcnn.faster import FasterRcnn
from models.tiling import STRIDE

SCORE_TOLERANCE = 0.002
BOX_TOLERANCE_PX = 0.25
MOST_SWAPPED_SHARE = 0.02
"""A two-stage network picks its candidates, and rounding decides between those that are all but equal."""


def export_graph(network: nn.Module, channels: int, path: Path) -> None:
    example = torch.zeros(2, 4 * STRIDE, 5 * STRIDE, channels, dtype=torch.uint8)
    any_size = torch.export.Dim.DYNAMIC
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            _with_norms_folded(network),
            (example,),
            input_names=[INPUT],
            output_names=Outputs._fields,
            dynamic_shapes=({0: any_size, 1: any_size, 2: any_size},),
            custom_translation_table={torch.ops.torchvision.roi_pool.default: _roi_pool},
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    # The exporter notes a stack trace on each node, with the paths of the machine that trained.
    for part in (model.graph, *model.graph.node, *model.graph.value_info, *model.graph.initializer):
        del part.metadata_props[:]
    onnx.save(model, path)


def _with_norms_folded(network: nn.Module) -> nn.Module:
    """The exporter folds none whose convolution runs more than once, as in a test at several scales."""
    folded = copy.deepcopy(network)
    for parent in list(folded.modules()):
        for (name, conv), (norm_name, norm) in itertools.pairwise(list(parent.named_children())):
            if isinstance(conv, nn.Conv2d | nn.ConvTranspose2d) and type(norm) is nn.BatchNorm2d:
                parent.add_module(name, fuse_conv_bn_eval(conv, norm, transpose=conv.transposed))
                parent.add_module(norm_name, nn.Identity())
    return folded


def _roi_pool(features: Any, rois: Any, scale: float, height: int, width: int) -> tuple[Any, Any]:
    """The exporter's own translation expects other arguments than the operator has."""
    pooled = opset18.MaxRoiPool(features, rois, pooled_shape=(height, width), spatial_scale=scale)
    return pooled, opset18.Constant(value_int=0)  # Only gradients need the second, the places of the maxima.


def check_export(network: nn.Module, path: Path, inputs: Iterable[Pixels], threads: int) -> None:
    """Compares every candidate, so the detections agree at any threshold."""
    reference, exported = TorchEngine(network), OnnxEngine(path, threads)
    picks, agreements = isinstance(network, FasterRcnn), []
    for images in inputs:
        expected, found = reference(images), exported(images)
        if [output.shape for output in expected] != [output.shape for output in found]:
            raise BundleError(f"the export is wrong: its outputs have other shapes for an input of {images.shape}")
        if not np.allclose(found.embedding, expected.embedding, rtol=1e-2, atol=1e-2):
            raise BundleError("the export is wrong: its embedding differs")
        agreements.append(_agreement(expected, found, in_any_order=picks).ravel())
    if (share := 1 - np.concatenate(agreements).mean()) > (MOST_SWAPPED_SHARE if picks else 0):
        raise BundleError(f"the export is wrong: {share:.1%} of the candidates have other boxes or scores")


def _agreement(expected: Outputs, found: Outputs, in_any_order: bool) -> NDArray[np.bool_]:
    """For each expected candidate, whether it was found."""
    ours = np.s_[:, :, None]
    theirs = np.s_[:, None] if in_any_order else ours
    scores = np.isclose(found.scores[theirs], expected.scores[ours], rtol=0, atol=SCORE_TOLERANCE)
    boxes = np.isclose(found.boxes[theirs], expected.boxes[ours], rtol=1e-3, atol=BOX_TOLERANCE_PX)
    return np.asarray(np.any(np.all(np.concatenate([scores, boxes], axis=3), axis=3), axis=2))
