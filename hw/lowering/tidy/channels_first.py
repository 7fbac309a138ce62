"""Puts every tensor of a channels-last graph into the order (batch, channel, row, column).

The hardware's streams have one order whatever the graph's is, so a change of layout costs nothing.
"""

from onnx import NodeProto, helper
from qonnx.util.basic import remove_by_name

from sonoflow.board.errors import SonoflowError
from sonoflow.hw.lowering.nodes import option
from sonoflow.hw.lowering.tidy.draft import MAX_IMAGE_CHANNELS, Draft

CHANNELS_LAST_DOMAIN = "qonnx.custom_op.channels_last"
TO_LAST, TO_FIRST = [0, 2, 3, 1], [0, 3, 1, 2]
DEFAULT_AXES = {"Concat": 0, "Split": 0, "ArgMax": 0, "Softmax": -1, "LogSoftmax": -1}
# These have a constant with an entry for each axis.
PER_AXIS_INPUTS = {"Pad": (1,), "Resize": (2, 3)}
NAMES_AXES = ("Slice", "Gather", "Reshape", "Squeeze", "Unsqueeze", "Flatten", "Transpose")


def unwrap_channels_last(draft: Draft) -> None:
    """Each of QONNX's channels-last operators becomes the standard one, between transposes."""
    nodes = []
    for node in draft.nodes:
        if node.domain != CHANNELS_LAST_DOMAIN:
            nodes.append(node)
            continue
        result, node.domain = node.output[0], ""
        for port in range(2 if node.op_type == "Conv" else 1):
            nodes.append(
                helper.make_node("Transpose", [node.input[port]], [f"{result}.in{port}"], perm=TO_FIRST)
            )
            node.input[port] = nodes[-1].output[0]
        node.output[0] = f"{result}.first"
        nodes += [node, helper.make_node("Transpose", node.output, [result], perm=TO_LAST)]
    draft.nodes = nodes


def make_channels_first(draft: Draft) -> None:
    """Afterwards the draft's shapes must be inferred again."""
    varying, shape = draft.varying(), draft.shape(draft.input)
    last = {draft.input} if shape[1] > MAX_IMAGE_CHANNELS else set()  # the tensors that were channels last
    nodes = []
    for node in draft.nodes:
        is_last = bool(last.intersection(node.input))
        if varying.intersection(node.input) and _changes_layout(
            draft, node, TO_FIRST if is_last else TO_LAST
        ):
            node, is_last = helper.make_node("Identity", node.input[:1], node.output), not is_last
        elif is_last:
            nodes += _reorder_operands(draft, node, varying)
        if is_last and len(draft.shape(node.output[0])) == 4:
            last.update(node.output)
        nodes.append(node)
    draft.nodes = nodes
    if draft.input in last:
        draft.set_shape(draft.input, [shape[axis] for axis in TO_FIRST])


def _changes_layout(draft: Draft, node: NodeProto, order: list[int]) -> bool:
    before, after = draft.shape(node.input[0]), draft.shape(node.output[0])
    if node.op_type == "Reshape" and len(before) == 4:  # which is all that one channel needs
        return before[3 if order == TO_FIRST else 1] == 1 and after == [before[axis] for axis in order]
    return node.op_type == "Transpose" and option(node, "perm", None) == order


def _reorder_operands(draft: Draft, node: NodeProto, varying: set[str]) -> list[NodeProto]:
    """Edits the node for channels-first inputs, and returns the nodes that reorder its constants."""
    if node.op_type in NAMES_AXES:
        raise SonoflowError(
            f"The graph is channels last at its {node.op_type} node {node.name!r}, which is compiled "
            "only in the order (batch, channel, row, column). Export the network channels first."
        )
    if node.op_type in DEFAULT_AXES:
        axis = TO_LAST[option(node, "axis", DEFAULT_AXES[node.op_type])]
        remove_by_name(node.attribute, "axis")
        node.attribute.append(helper.make_attribute("axis", axis))
    added = []
    for port, name in enumerate(node.input):
        if not name or name in varying:
            continue
        reordered, shape = f"{node.output[0]}.in{port}", draft.shape(name)
        if port in PER_AXIS_INPUTS.get(node.op_type, ()) and name in draft.constants:
            node.input[port] = draft.set_constant(
                reordered, draft.constants[name].reshape(-1, 4)[:, TO_FIRST].ravel()
            )
        elif node.op_type not in (*PER_AXIS_INPUTS, *DEFAULT_AXES) and max(shape, default=1) > 1:
            four_sides = draft.set_constant(f"{reordered}.shape", [1] * (4 - len(shape)) + shape)
            added.append(helper.make_node("Reshape", [name, four_sides], [f"{reordered}.last"]))
            added.append(helper.make_node("Transpose", added[-1].output, [reordered], perm=TO_FIRST))
            node.input[port] = reordered
    return added
