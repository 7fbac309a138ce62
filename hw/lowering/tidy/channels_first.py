"""Puts every tensor into the order (batch, channel, row, column), whatever its axes were.

The hardware's streams have one order whatever the graph's is, so a change of layout costs nothing.
"""

import numpy as np
import onnx_ir as ir

from sonoflow.hw.lowering.image_input import is_channels_last
from sonoflow.hw.lowering.nodes import (
    MOVES,
    QUANTIZERS,
    REFUSED,
    has_stored_settings,
    is_constant,
    make_node,
    operands,
    option,
    producer,
    replace_node,
    set_aside,
    set_options,
    shape_of,
    stored_input,
)
from sonoflow.hw.lowering.onnx_graph import OnnxGraph
from sonoflow.hw.lowering.refusal import Refusal, retrained
from sonoflow.hw.lowering.tidy.moves import Layout, View, plain_moves
from sonoflow.hw.lowering.tidy.settings import WINDOWS

CHANNELS_LAST_DOMAIN = "qonnx.custom_op.channels_last"
FIRST, LAST, TO_FIRST = (0, 1, 2, 3), (0, 2, 3, 1), (0, 3, 1, 2)
LAYOUTS: dict[int, list[Layout]] = {4: [FIRST, LAST], 3: [(0, 2, 3), (1, 2, 3), (2, 3, 1)], 2: [(2, 3)]}
FOR_SOFTMAX = (0, 3, 2, 1)  # below opset 13, PyTorch swaps the channels to the end for it

NEEDS_CHANNELS_FIRST = (*WINDOWS, "BatchNormalization", "DepthToSpace", "SpaceToDepth")
DEFAULT_AXES = {"Concat": 0, "ArgMax": 0, "Softmax": -1, "LogSoftmax": -1}
# These have a constant with an entry for each axis: its port, and the entry for an axis that is left alone.
PER_AXIS_INPUTS = {"Pad": (1, 0), "Resize": (2, 1)}
POINTWISE = (
    *QUANTIZERS,
    *("Add", "Sub", "Mul", "Div", "Pow", "Max", "Min", "Neg", "Abs", "Clip", "Relu", "LeakyRelu", "PRelu"),
    *("Elu", "Gelu", "Mish", "Softplus", "Erf", "Tanh", "Sigmoid", "HardSigmoid", "HardSwish"),
)

Views = dict[ir.Value, View]


def unwrap_channels_last(graph: OnnxGraph) -> None:
    """Each of QONNX's channels-last operators becomes the standard one, between transposes."""
    for node in [node for node in graph.nodes if node.domain == CHANNELS_LAST_DOMAIN]:
        result, node.domain = node.outputs[0].name, ""
        for port in range(2 if node.op_type == "Conv" else 1):
            first = make_node("Transpose", [node.inputs[port]], f"{result}.in{port}", perm=TO_FIRST)
            node.prepend(first)
            node.replace_input_with(port, first.outputs[0])
        node.outputs[0].name = f"{result}.first"
        graph.interpose(make_node("Transpose", node.outputs[:1], result, f"{result}.last", perm=LAST))


def make_channels_first(graph: OnnxGraph) -> None:
    """The shapes of all tensors but the input are then out of date."""
    image = View(graph.input, LAST if is_channels_last(shape_of(graph.input)) else FIRST)
    views, replacements = {graph.input: image}, {}
    # No node is replaced until the end, since chains are traced back through the old ones.
    for node in graph.image_nodes:
        replacements[node] = (_moved if node.op_type in MOVES else _computed)(graph, node, views)
    for node, new in replacements.items():
        if new:
            replace_node(node, new)
    graph.input.shape = ir.Shape(image.sides)
    graph.prune()


def _chain(node: ir.Node, views: Views) -> list[ir.Node]:
    """The moves that lead back from this one to the nearest image."""
    chain = [node]
    while (tensor := chain[-1].inputs[0]) not in views and (earlier := producer(tensor, *MOVES)):
        chain.append(earlier)
    return chain


def _moved(graph: OnnxGraph, last: ir.Node, views: Views) -> list[ir.Node]:
    """The middle of a chain is set aside too, and then dropped if the chain's end is understood."""
    chain = _chain(last, views)
    first, result = chain[-1].inputs[0], last.outputs[0]
    start, shape = views.get(first), shape_of(result)
    readers = {node.op_type for node in result.consumers()}
    layouts = LAYOUTS.get(len(shape), [])
    if len(shape) == 4 and readers and readers <= {"Softmax", "LogSoftmax"}:
        layouts = [*layouts, FOR_SOFTMAX]
    if start and all(map(has_stored_settings, chain)):
        for layout in layouts:
            if steps := plain_moves(graph, chain, start, view := View(result, layout)):
                views[result] = view
                return steps

    before = shape_of(first)
    if readers == {"InstanceNormalization"}:
        refusal = Refusal("it begins a GroupNorm, which needs the whole frame", retrained("use BatchNorm2d"))
    elif {node.op_type for node in chain} <= {"Slice", "Gather"}:
        refusal = Refusal(
            f"it crops {before} to {shape}, and only channels can be picked",
            "pad the layers so that nothing needs cropping. That changes the result near the border",
        )
    else:
        refusal = Refusal(
            f"it rearranges {before} into {shape} in some way other than PixelShuffle, PixelUnshuffle or a "
            "choice of channels",
            retrained("keep tensors as (1, channels, rows, columns)"),
        )
    stand_in = start and len(shape) == len(start.layout) == 4 and not readers.intersection(MOVES)
    (aside,) = _set_aside(last, refusal, start.layout if start and stand_in else None, views)
    aside.replace_input_with(0, first)
    return [aside]


def _computed(graph: OnnxGraph, node: ir.Node, views: Views) -> list[ir.Node]:
    """Adapts the node to channels-first inputs, or else gives what is to replace it."""
    result, shape, images = node.outputs[0], shape_of(node.outputs[0]), operands(node)
    layouts = {views[image].layout for image in images if image in views}
    if layouts <= {FIRST} and (node.op_type != "ArgMax" or not layouts):
        if len(shape) == 4 and (layouts or node.op_type in NEEDS_CHANNELS_FIRST):
            views[result] = View(result, FIRST)
        return []

    layout = min(layouts)
    kept = layout if len(shape) == len(layout) else None
    if node.op_type not in (*POINTWISE, *DEFAULT_AXES, *PER_AXIS_INPUTS, *NEEDS_CHANNELS_FIRST):
        return _set_aside(node, None, kept, views)
    drops_axis = node.op_type == "ArgMax" and not option(node, "keepdims", 1)
    if (
        node.op_type in NEEDS_CHANNELS_FIRST
        or len(layouts) > 1
        or not views.keys() >= set(images)
        or not (kept or drops_axis)
    ):
        refusal = Refusal(
            f"it takes {' and '.join(str(shape_of(image)) for image in images)}, whose rows, columns and "
            "channels are not where it needs them",
            retrained("use two-dimensional layers, on tensors of one layout"),
        )
        return _set_aside(node, refusal, kept, views)

    views[result] = View(result, layout)
    if node.op_type in DEFAULT_AXES:
        axis = layout[option(node, "axis", DEFAULT_AXES[node.op_type])]
        set_options(node, axis=axis)
        if drops_axis:
            set_options(node, keepdims=1)
            views[result] = View(result, tuple(each for each in layout if each != axis))
    _reorder_constants(graph, node, layout)
    return []


def _set_aside(node: ir.Node, refusal: Refusal | None, layout: Layout | None, views: Views) -> list[ir.Node]:
    """With a layout, its result passes for an image, so that the nodes after it can be judged."""
    asides = [] if node.op_type == REFUSED else set_aside(node, refusal)
    if layout:
        view = views[node.outputs[0]] = View(node.outputs[0], layout)
        set_options(asides[0] if asides else node, shape=view.sides)
    return asides


def _reorder_constants(graph: OnnxGraph, node: ir.Node, layout: Layout) -> None:
    result = node.outputs[0].name
    if node.op_type in PER_AXIS_INPUTS:
        port, neutral = PER_AXIS_INPUTS[node.op_type]
        if (given := stored_input(node, port, None)) is not None:
            entries = np.full((given.size // len(layout), 4), neutral, given.dtype)
            entries[:, layout] = given.reshape(-1, len(layout))
            node.replace_input_with(port, graph.constant(f"{result}.in{port}", entries.ravel(), None))
        return
    order = np.argsort([*(axis for axis in FIRST if axis not in layout), *layout]).tolist()
    for port, tensor in enumerate(node.inputs):
        # They may come from quantizers, so nodes reorder them.
        if tensor and is_constant(tensor) and max(shape := shape_of(tensor), default=1) > 1:
            name = f"{result}.in{port}"
            four_sides = graph.constant(f"{name}.shape", [1] * (4 - len(shape)) + shape, np.int64)
            reshape = make_node("Reshape", [tensor, four_sides], f"{name}.last")
            transpose = make_node("Transpose", reshape.outputs, name, perm=order)
            node.prepend([reshape, transpose])
            node.replace_input_with(port, transpose.outputs[0])
