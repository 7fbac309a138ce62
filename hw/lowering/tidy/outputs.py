"""Leaves one output to the graph, and one to each node."""

from itertools import accumulate, pairwise

import numpy as np
import onnx_ir as ir

from sonoflow.board.errors import SonoflowError
from sonoflow.hw.lowering.nodes import (
    MOVES,
    is_constant,
    make_node,
    option,
    origin,
    producer,
    replace_node,
    set_aside,
    shape_of,
)
from sonoflow.hw.lowering.onnx_graph import OnnxGraph
from sonoflow.hw.lowering.refusal import Refusal, retrained


def keep_the_image_output(graph: OnnxGraph) -> None:
    """A QuantTensor is exported as six outputs, of which five are constants that describe the first."""
    images = [tensor for tensor in dict.fromkeys(graph.nodes.outputs) if not is_constant(tensor)]
    if not images:
        raise SonoflowError("The graph computes nothing from its input.")
    graph.nodes.outputs[:] = images[:1]
    if len(images) > 1:
        refusal = Refusal(
            f"the graph has {len(images)} outputs that depend on the image, and the core gives one",
            f"keep the one that you want of {', '.join(repr(image.name) for image in images)}, with "
            f"onnx.utils.extract_model(FILE, NEW_FILE, [{graph.input.name!r}], [OUTPUT])",
        )
        graph.nodes.append(both := make_node("Graph", images, "outputs"))
        graph.nodes.outputs[:] = both.outputs
        graph.output.type, graph.output.shape = images[0].type, images[0].shape
        replace_node(both, set_aside(both, refusal))
    elif producer(origin(graph.output, (*MOVES, "Cast")), "ArgMax"):
        while cast := producer(origin(graph.output, MOVES), "Cast"):  # class numbers are the same in any type
            replace_node(cast, [make_node("Identity", cast.inputs, cast.outputs[0].name)])
    graph.prune()


def one_output_a_node(graph: OnnxGraph) -> None:
    """A Split becomes a Slice for each part."""
    for node in list(graph.nodes):
        if node.op_type == "Split":
            replace_node(node, _slices(graph, node))
        elif not any(result.uses() or result.is_graph_output() for result in node.outputs[1:]):
            node.resize_outputs(1)
        elif node.op_type == "MaxPool":
            refusal = Refusal("it returns its indices", retrained("enlarge with Upsample, not MaxUnpool2d"))
            replace_node(node, set_aside(node, refusal))
        else:
            replace_node(node, set_aside(node))
    graph.prune()


def _slices(graph: OnnxGraph, split: ir.Node) -> list[ir.Node]:
    axis, slices = option(split, "axis", 0), []
    edges = accumulate((shape_of(part)[axis] for part in split.outputs), initial=0)
    for part, (start, stop) in zip(split.outputs, pairwise(edges), strict=True):
        settings = {"start": start, "stop": stop, "axis": axis}
        bounds = [graph.constant(f"{part.name}.{key}", [value], np.int64) for key, value in settings.items()]
        slices.append(make_node("Slice", [split.inputs[0], *bounds], part.name, f"{split.name}/{start}"))
    return slices
