"""Small facts about the nodes of an ONNX graph."""

from collections.abc import Sequence
from typing import Any

from onnx import NodeProto, helper
from qonnx.util.basic import remove_by_name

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
BYTE_ENDS = "sonoflow.byte_ends"  # metadata: which of "input" and "output" are uint8 in the user's file


def option(node: NodeProto, name: str, default: Any) -> Any:
    for attribute in node.attribute:
        if attribute.name == name:
            value = helper.get_attribute_value(attribute)
            return value.decode() if isinstance(value, bytes) else value
    return default


def set_options(node: NodeProto, **options: Any) -> None:
    for name, value in options.items():
        remove_by_name(node.attribute, name)
        node.attribute.append(helper.make_attribute(name, value))


def kind_of(node: NodeProto) -> str:
    """The operator that the user's file has here."""
    return str(option(node, "was", node.op_type))


def optional_input(node: NodeProto, index: int) -> str:
    """Empty where the input is left out."""
    return str(node.input[index]) if index < len(node.input) else ""


def needed_for(tensor: str, nodes: Sequence[NodeProto]) -> list[NodeProto]:
    needed, kept = {tensor}, []
    for node in reversed(nodes):
        if needed.intersection(node.output):
            needed.update(filter(None, node.input))
            kept.append(node)
    return kept[::-1]


def layer_name(node: NodeProto) -> str:
    """The module that the user wrote, from what either of PyTorch's exporters records."""
    if namespace := next((entry.value for entry in node.metadata_props if entry.key == "namespace"), ""):
        *modules, operator = (part.partition(":")[0] for part in namespace.split("/"))
        return str(modules[-1] if any(modules) else operator)
    # The older exporter names a node for its scopes: /encoders.0/encoders.0.conv/Conv is encoders.0.conv.
    *scopes, operator = (node.name or node.output[0]).strip("/").split("/")
    outermost = [
        scope for scope, inner in zip(scopes, [*scopes[1:], ""], strict=False) if not inner.startswith(scope)
    ]
    return ".".join(outermost) or str(operator)
