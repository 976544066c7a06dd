"""Which of a graph's nodes can do with fewer bits."""

from pathlib import Path

import onnx
from onnxruntime.transformers.float16 import convert_float_to_float16

LAYERS = ("Conv", "Relu", "Add", "Resize", "MaxPool")


def trunk(graph: onnx.GraphProto) -> list[str]:
    """The layers that feed a convolution. The last convolutions and the boxes' arithmetic need their precision."""
    needed: set[str] = set()
    layers = []
    for node in reversed(graph.node):
        feeds_convolution = not needed.isdisjoint(node.output)
        if feeds_convolution or node.op_type == "Conv":
            # Where a deformable convolution samples is a position, like a box.
            needed.update(node.input[:1] if node.op_type in ("GridSample", "Reshape") else node.input)
        if feeds_convolution and node.op_type in LAYERS:
            layers.append(node.name)
    return layers


def with_half_trunk(path: Path) -> bytes:
    model = onnx.load(path)
    halved = set(trunk(model.graph))
    others = [node.name for node in model.graph.node if node.name not in halved]
    return bytes(convert_float_to_float16(model, keep_io_types=True, node_block_list=others).SerializeToString())
