"""Gives a foreign graph the input and the outputs that every engine expects."""

import numpy as np
import onnx
from onnx import TensorProto, helper

from models.engines.engine import INPUT, Outputs
from models.importing.heads import Head
from models.importing.options import Normalisation
from models.importing.source import Source, dims, element_type
from models.importing.surgery import Nodes, number_nodes, rename

IMAGENET_MEAN, IMAGENET_DEVIATION = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
FREED_NAMES = {name: f"source/{name}" for name in (INPUT, *Outputs._fields)}


def wrap(original: Source, head: Head, normalisation: Normalisation) -> onnx.ModelProto:
    source, nodes = Source(onnx.ModelProto()), Nodes()
    source.model.CopyFrom(original.model)
    graph = source.model.graph
    rename(graph, FREED_NAMES)
    planes = _feed_image(nodes, source, normalisation)
    if source.mask:
        _feed_mask(nodes, source.mask)
    feeding = len(nodes.made)
    outputs = {
        old.name: nodes.as_floats(new.name) for old, new in zip(original.model.graph.output, graph.output, strict=True)
    }
    results = (*head.decode(nodes, outputs), _embed(nodes, graph, planes))
    for name, result in zip(Outputs._fields, results, strict=True):
        nodes.add("Identity", result, output=name)
    _rebuild(source, [*nodes.made[:feeding], *graph.node, *nodes.made[feeding:]])
    return source.model


def _feed_image(nodes: Nodes, source: Source, normalisation: Normalisation) -> str:
    planes = nodes.add("Div", nodes.add("Transpose", nodes.as_floats(INPUT), perm=[0, 3, 1, 2]), nodes.floats(255))
    fed = planes
    if normalisation == "imagenet":
        for operator, values in (("Sub", IMAGENET_MEAN), ("Div", IMAGENET_DEVIATION)):
            fed = nodes.add(
                operator, fed, nodes.floats(values[:, None, None] if source.channels == 3 else values.mean())
            )
    if len(dims(source.image)) == 3:
        fed = nodes.add("Gather", fed, nodes.integers(0))
    nodes.add("Cast", fed, to=element_type(source.image), output=source.image.name)
    return planes


def _feed_mask(nodes: Nodes, mask: onnx.ValueInfoProto) -> None:
    """Every pixel counts, since nothing is padded."""
    lengths = [nodes.integers([fixed]) if fixed else nodes.lengths(INPUT, at) for at, fixed in enumerate(dims(mask))]
    ones = nodes.add("Expand", nodes.floats(1), nodes.add("Concat", *lengths, axis=0))
    nodes.add("Cast", ones, to=element_type(mask), output=mask.name)


def _embed(nodes: Nodes, graph: onnx.GraphProto, planes: str) -> str:
    """The mean of an early feature map, which tells textures apart. Failing that, the pixels' mean and mean square."""
    # What a convolution takes, not what it gives: a second reader there would keep it from fusing with its activation.
    maps = [node.input[0] for node in graph.node if node.op_type == "Conv"][1:]
    if maps:
        features = nodes.as_floats(maps[len(maps) // 5])
    else:
        features = nodes.add("Concat", planes, nodes.add("Mul", planes, planes), axis=1)
    return nodes.add("Flatten", nodes.add("GlobalAveragePool", features))


def _rebuild(source: Source, nodes: list[onnx.NodeProto]) -> None:
    width, height = source.fixed_size or ("width", "height")
    shape = ["batch" if source.takes_batches else 1, height, width, source.channels]
    graph = helper.make_graph(
        nodes,
        source.model.graph.name or "imported",
        [helper.make_tensor_value_info(INPUT, TensorProto.UINT8, shape)],
        [
            helper.make_tensor_value_info(name, TensorProto.FLOAT, [None] * rank)
            for name, rank in zip(Outputs._fields, (3, 3, 2), strict=True)
        ],
        source.model.graph.initializer,
        sparse_initializer=source.model.graph.sparse_initializer,
    )
    number_nodes(graph)
    source.model.graph.CopyFrom(graph)
    source.model.ir_version = max(source.model.ir_version, 4)  # Until then, weights had to be inputs too.
