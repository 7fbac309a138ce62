"""Works out every shape and every constant expression, in one walk through the graph.

Shapes and constants depend on each other: a resize by `sizes` computes them from its input's shape. QONNX's
FoldConstants infers the whole graph again after each node, and warns about each shape that it does not know.
"""

from collections.abc import Mapping
from math import prod
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, numpy_helper
from onnx.reference import ReferenceEvaluator

from sonoflow.board.errors import SonoflowError
from sonoflow.hw.lowering.nodes import option
from sonoflow.hw.lowering.tidy.draft import Draft

MAX_CONSTANT_VALUES = 1 << 26
MAX_SHAPE_VALUES = 4096  # a larger constant is weights, which no shape depends on


def evaluate(node: NodeProto, inputs: Mapping[str, NDArray[Any]], opset: int) -> list[NDArray[Any]]:
    results = ReferenceEvaluator(node, opsets={"": opset}).run(None, dict(inputs))
    assert isinstance(results, list)
    return results


def fold_constants(draft: Draft) -> None:
    """Quantizers stay, as they say how many bits the weights have. Nodes that only copy are dropped."""
    dequantized = {node.input[0] for node in draft.nodes if node.op_type == "DequantizeLinear"}
    kept: list[NodeProto] = []
    originals: dict[str, str] = {}
    for node in draft.nodes:
        node.input[:] = [originals.get(name, name) for name in node.input]
        quantizes = node.op_type in ("QuantizeLinear", "DequantizeLinear") or (
            node.op_type == "Clip" and node.output[0] in dequantized
        )
        try:
            _infer_types(draft, node)
            if _only_copies(draft, node):
                originals[node.output[0]] = node.input[0]
            elif quantizes or not _fold(draft, node):
                kept.append(node)
        except Exception as error:  # ONNX's evaluator raises whatever numpy does
            raise SonoflowError(
                f"The graph is inconsistent at its {node.op_type} node {node.name!r}: {error}. "
                "Export it again."
            ) from None
    draft.nodes, draft.outputs = kept, [originals.get(name, name) for name in draft.outputs]


def _is_standard(node: NodeProto) -> bool:
    return not node.domain and onnx.defs.has(node.op_type)


def _infer_types(draft: Draft, node: NodeProto) -> None:
    if unknown := [name for name in node.input if name and name not in draft.types]:
        raise ValueError(f"no earlier node gives {unknown[0]!r}")
    if not _is_standard(node):  # a quantizer, or a node that lowering will refuse by name
        draft.types |= dict.fromkeys(node.output, draft.types[node.input[0]])
        return
    known = {name: draft.constants[name] for name in node.input if name in draft.constants}
    draft.types |= onnx.shape_inference.infer_node_outputs(
        onnx.defs.get_schema(node.op_type, draft.opsets[""]),
        node,
        draft.types,
        {
            name: numpy_helper.from_array(array)
            for name, array in known.items()
            if array.size <= MAX_SHAPE_VALUES
        },
    )


def _only_copies(draft: Draft, node: NodeProto) -> bool:
    if node.op_type == "Cast":
        return bool(
            option(node, "to", 0) == draft.types[node.input[0]].tensor_type.elem_type == TensorProto.FLOAT
        )
    return node.op_type in ("Identity", "Dropout")


def _fold(draft: Draft, node: NodeProto) -> bool:
    """Whether the node's outputs have become constants."""
    if node.op_type == "Shape":
        inputs = {node.input[0]: np.broadcast_to(np.float32(0), draft.shape(node.input[0]))}
    elif _is_standard(node) and all(name in draft.constants for name in node.input if name):
        inputs = {name: draft.constants[name] for name in node.input if name}
    else:
        return False
    if any(prod(draft.shape(name)) > MAX_CONSTANT_VALUES for name in node.output):
        raise ValueError("it makes a constant far larger than an FPGA holds")
    for name, values in zip(node.output, evaluate(node, inputs, draft.opsets[""]), strict=True):
        draft.set_constant(name, values)
    return True
