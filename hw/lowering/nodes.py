"""Reads and makes the nodes and tensors of an ONNX graph, which are onnx-ir's."""

from collections.abc import Collection, Sequence
from typing import Any

import onnx_ir as ir
from numpy.typing import NDArray

from sonoflow.hw.lowering.refusal import Refusal

QONNX_DOMAIN = "qonnx.custom_op.general"
CONVOLUTIONS = ("Conv", "ConvTranspose")
QUANTIZERS = ("Quant", "IntQuant", "BipolarQuant", "Trunc")
# Each value that these give is one of their first input's.
MOVES = (
    "Identity",
    "Reshape",
    "Squeeze",
    "Unsqueeze",
    "Flatten",
    "Transpose",
    "Slice",
    "Gather",
    "Tile",
    "Expand",
)
REFUSED, REFUSED_DOMAIN = "Refused", "sonoflow"  # stands for a node that has been set aside


def shape_of(tensor: ir.Value) -> list[int]:
    """A side that is not fixed is 0."""
    return [side if isinstance(side, int) else 0 for side in tensor.shape or ()]


def stored(tensor: ir.Value) -> NDArray[Any]:
    """The values of an initializer."""
    return tensor.const_value.numpy()


def stored_input(node: ir.Node, port: int, default: Any) -> Any:
    """`default` stands for an input that is left out, or is computed."""
    tensor = optional_input(node, port)
    return stored(tensor) if tensor and tensor.is_initializer() else default


def optional_input(node: ir.Node, port: int) -> ir.Value | None:
    return node.inputs[port] if port < len(node.inputs) else None


def has_stored_settings(node: ir.Node) -> bool:
    """Whether all its inputs after the first are initializers."""
    return all(tensor.is_initializer() for tensor in node.inputs[1:] if tensor)


def is_constant(tensor: ir.Value) -> bool:
    """Whether it is the same for every image. It may still be computed, as quantized weights are."""
    return not (tensor.is_graph_input() or tensor.meta.get("varies"))


def operands(node: ir.Node) -> list[ir.Value]:
    """The inputs that depend on the image."""
    return [tensor for tensor in node.inputs if tensor and not is_constant(tensor)]


def note_dependence(node: ir.Node) -> None:
    """For `is_constant`, which then need not search the graph."""
    for result in node.outputs:
        result.meta["varies"] = bool(operands(node))


def producer(tensor: ir.Value, *op_types: str) -> ir.Node | None:
    """The node that gives the tensor, if it is of one of these types."""
    node = tensor.producer()
    return node if node and node.op_type in op_types else None


def origin(tensor: ir.Value, through: Collection[str]) -> ir.Value:
    """The tensor from which this one comes by these operators alone."""
    while node := producer(tensor, *through):
        tensor = node.inputs[0]
    return tensor


def options_of(node: ir.Node) -> dict[str, Any]:
    values = {name: attribute.value for name, attribute in node.attributes.items()}
    return {name: list(value) if isinstance(value, tuple) else value for name, value in values.items()}


def option(node: ir.Node, name: str, default: Any = None) -> Any:
    return options_of(node).get(name, default)


def set_options(node: ir.Node, **options: Any) -> None:
    for attribute in ir.convenience.convert_attributes(options):
        node.attributes.add(attribute)


def set_inputs(node: ir.Node, inputs: Sequence[ir.Value | None]) -> None:
    node.resize_inputs(len(inputs))
    for port, tensor in enumerate(inputs):
        node.replace_input_with(port, tensor)


def make_node(
    op_type: str,
    inputs: Sequence[ir.Value | None],
    result: str,
    name: str = "",
    domain: str = "",
    **options: Any,
) -> ir.Node:
    """`result` names its one output."""
    node = ir.node(op_type, inputs, options, domain=domain, outputs=[ir.val(result)], name=name or result)
    note_dependence(node)
    return node


def replace_node(old: ir.Node, new: Sequence[ir.Node]) -> None:
    """Each of the old outputs gives way to the new one of the same name."""
    made = {result.name: result for node in new for result in node.outputs}
    replaced = [result for result in old.outputs if result.name in made]
    ir.convenience.replace_nodes_and_values(
        old.graph, old, [old], new, replaced, [made[result.name] for result in replaced]
    )


def set_aside(node: ir.Node, refusal: Refusal | None = None) -> list[ir.Node]:
    """Nodes that only know their outputs' shapes. Without `refusal`, the operator itself is the cause."""
    causes: dict[str, Any] = {"was": node.op_type}
    if refusal:
        causes |= {"reason": refusal.reason, "remedy": refusal.remedy}
    return [
        make_node(
            REFUSED,
            node.inputs,
            result.name,
            node.name,
            REFUSED_DOMAIN,
            shape=shape_of(result) or [1],
            **causes,
        )
        for result in node.outputs
        if result.name
    ]


def kind_of(node: ir.Node) -> str:
    """The operator that the user's file has here."""
    return str(option(node, "was", node.op_type))


def layer_name(node: ir.Node) -> str:
    """The module that the user wrote, from what either of PyTorch's exporters records."""
    if namespace := node.metadata_props.get("namespace"):
        *modules, operator = (part.partition(":")[0] for part in namespace.split("/"))
        return str(modules[-1] if any(modules) else operator)
    # The older exporter names a node for its scopes: /encoders.0/encoders.0.conv/Conv is encoders.0.conv.
    *scopes, operator = node.name.strip("/").split("/")
    outermost = [
        scope for scope, inner in zip(scopes, [*scopes[1:], ""], strict=False) if not inner.startswith(scope)
    ]
    return ".".join(outermost) or str(operator)
