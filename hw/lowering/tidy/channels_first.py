"""Puts every tensor into the order (batch, channel, row, column), whatever its axes were.

The hardware's streams have one order whatever the graph's is, so a change of layout costs nothing.
"""

import numpy as np
from onnx import NodeProto, helper

from sonoflow.hw.lowering.nodes import MOVES, QUANTIZERS, REFUSED, needed_for, option, set_options
from sonoflow.hw.lowering.refusal import Refusal, retrained
from sonoflow.hw.lowering.tidy.draft import Draft, is_channels_last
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


def unwrap_channels_last(draft: Draft) -> None:
    """Each of QONNX's channels-last operators becomes the standard one, between transposes."""
    for node in [node for node in draft.nodes if node.domain == CHANNELS_LAST_DOMAIN]:
        result, node.domain, nodes = node.output[0], "", []
        for port in range(2 if node.op_type == "Conv" else 1):
            nodes.append(
                helper.make_node("Transpose", [node.input[port]], [f"{result}.in{port}"], perm=TO_FIRST)
            )
            node.input[port] = nodes[-1].output[0]
        node.output[0] = f"{result}.first"
        draft.replace(node, [*nodes, node, helper.make_node("Transpose", node.output, [result], perm=LAST)])


def make_channels_first(draft: Draft) -> None:
    shape = draft.shape(draft.input)
    views = {draft.input: View(draft.input, shape, LAST if is_channels_last(shape) else FIRST)}
    varying, producers, nodes = draft.varying(), draft.producers(), []
    for node in draft.nodes:
        operands = [name for name in node.input if name in varying]
        if not operands:
            nodes.append(node)
        elif node.op_type in MOVES:
            nodes += _moved(draft, _chain(node, producers, views), views)
        else:
            nodes += _computed(draft, node, operands, views)
    draft.nodes = needed_for(draft.outputs[0], nodes)
    for view in views.values():
        draft.set_shape(view.name, view.sides)


def _chain(node: NodeProto, producers: dict[str, NodeProto], views: dict[str, View]) -> list[NodeProto]:
    """The moves that lead back from this one to the nearest image."""
    chain = [node]
    while (
        (name := chain[-1].input[0]) not in views and name in producers and producers[name].op_type in MOVES
    ):
        chain.append(producers[name])
    return chain


def _moved(draft: Draft, chain: list[NodeProto], views: dict[str, View]) -> list[NodeProto]:
    """The middle of a chain is set aside too, and then dropped if the chain's end is understood."""
    first, result = chain[-1].input[0], chain[0].output[0]
    start, shape = views.get(first), draft.shape(result)
    readers = {node.op_type for node in draft.nodes if result in node.input}
    layouts = LAYOUTS.get(len(shape), [])
    if len(shape) == 4 and readers and readers <= {"Softmax", "LogSoftmax"}:
        layouts = [*layouts, FOR_SOFTMAX]
    if start and all(name in draft.constants for node in chain for name in node.input[1:] if name):
        for layout in layouts:
            if steps := plain_moves(draft, chain, start, view := View(result, shape, layout)):
                views[result] = view
                return steps

    before = draft.shape(first)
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
    whole = helper.make_node(chain[0].op_type, [first, *chain[0].input[1:]], [result], chain[0].name)
    stand_in = start and len(shape) == len(start.layout) == 4 and not readers.intersection(MOVES)
    return _set_aside(draft, whole, refusal, start.layout if start and stand_in else None, views)


def _computed(draft: Draft, node: NodeProto, operands: list[str], views: dict[str, View]) -> list[NodeProto]:
    """The node for channels-first inputs, after any nodes that reorder its constants."""
    result, shape = node.output[0], draft.shape(node.output[0])
    layouts = {views[name].layout for name in operands if name in views}
    if layouts <= {FIRST} and (node.op_type != "ArgMax" or not layouts):
        if len(shape) == 4 and (layouts or node.op_type in NEEDS_CHANNELS_FIRST):
            views[result] = View(result, shape, FIRST)
        return [node]

    layout = min(layouts)
    kept = layout if len(shape) == len(layout) else None
    if node.op_type not in (*POINTWISE, *DEFAULT_AXES, *PER_AXIS_INPUTS, *NEEDS_CHANNELS_FIRST):
        return _set_aside(draft, node, None, kept, views)
    drops_axis = node.op_type == "ArgMax" and not option(node, "keepdims", 1)
    if (
        node.op_type in NEEDS_CHANNELS_FIRST
        or len(layouts) > 1
        or not views.keys() >= set(operands)
        or not (kept or drops_axis)
    ):
        refusal = Refusal(
            f"it takes {' and '.join(str(draft.shape(name)) for name in operands)}, whose rows, columns and "
            "channels are not where it needs them",
            retrained("use two-dimensional layers, on tensors of one layout"),
        )
        return _set_aside(draft, node, refusal, kept, views)

    views[result] = View(result, shape, layout)
    if node.op_type in DEFAULT_AXES:
        axis = layout[option(node, "axis", DEFAULT_AXES[node.op_type])]
        set_options(node, axis=axis)
        if drops_axis:
            set_options(node, keepdims=1)
            views[result] = View(result, shape, tuple(each for each in layout if each != axis))
    return [*_reorder_constants(draft, node, operands, layout), node]


def _set_aside(
    draft: Draft, node: NodeProto, refusal: Refusal | None, layout: Layout | None, views: dict[str, View]
) -> list[NodeProto]:
    """With a layout, its result passes for an image, so that the nodes after it can be judged."""
    (aside,) = [node] if node.op_type == REFUSED else draft.set_aside(node, refusal)
    if layout:
        view = views[node.output[0]] = View(node.output[0], draft.shape(node.output[0]), layout)
        set_options(aside, shape=view.sides)
    return [aside]


def _reorder_constants(draft: Draft, node: NodeProto, operands: list[str], layout: Layout) -> list[NodeProto]:
    if node.op_type in PER_AXIS_INPUTS:
        port, neutral = PER_AXIS_INPUTS[node.op_type]
        if (given := draft.constants.get(node.input[port])) is not None:
            entries = np.full((given.size // len(layout), 4), neutral, given.dtype)
            entries[:, layout] = given.reshape(-1, len(layout))
            node.input[port] = draft.set_constant(f"{node.output[0]}.in{port}", entries.ravel())
        return []
    added = []
    every_axis = [*(axis for axis in FIRST if axis not in layout), *layout]
    for port, name in enumerate(node.input):
        # They may come from quantizers, so nodes reorder them.
        if name and name not in operands and max(shape := draft.shape(name), default=1) > 1:
            node.input[port] = reordered = f"{node.output[0]}.in{port}"
            four_sides = draft.set_constant(f"{reordered}.shape", [1] * (4 - len(shape)) + shape)
            order = np.argsort(every_axis).tolist()
            added.append(helper.make_node("Reshape", [name, four_sides], [f"{reordered}.last"]))
            added.append(helper.make_node("Transpose", added[-1].output, [reordered], perm=order))
    return added
