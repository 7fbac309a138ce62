"""Small facts about the nodes of an ONNX graph."""

from collections.abc import Sequence
from typing import Any

from onnx import NodeProto, helper

QUANTIZERS = ("Quant", "IntQuant", "BipolarQuant", "Trunc")
RESHAPES = ("Reshape", "Squeeze", "Unsqueeze", "Flatten")


def option(node: NodeProto, name: str, default: Any) -> Any:
    for attribute in node.attribute:
        if attribute.name == name:
            value = helper.get_attribute_value(attribute)
            return value.decode() if isinstance(value, bytes) else value
    return default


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
