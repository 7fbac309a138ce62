"""Works out every shape and every constant expression, in one walk through the graph.

Shapes and constants depend on each other: a resize by `sizes` computes them from its input's shape. QONNX's
FoldConstants infers the whole graph again after each node, and warns about each shape that it does not know.
"""

from collections import deque
from collections.abc import Mapping
from math import prod
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from sonoflow.board.errors import SonoflowError
from sonoflow.hw.lowering.nodes import REFUSED, option, set_options
from sonoflow.hw.lowering.tidy.draft import Draft

MAX_CONSTANT_VALUES = 1 << 26
MAX_SHAPE_VALUES = 4096  # a larger constant is weights, which no shape depends on


def evaluate(node: NodeProto, inputs: Mapping[str, NDArray[Any]], opset: int) -> list[NDArray[Any]]:
    graph = helper.make_graph([node], "one node", [], [])  # given a bare node, it would ignore the opset
    results = ReferenceEvaluator(graph, opsets={"": opset}).run(list(node.output), dict(inputs))
    assert isinstance(results, list)
    return results


def fold_constants(draft: Draft) -> None:
    """Quantizers stay, as they say how many bits the weights have. Nodes that only copy are dropped."""
    dequantized = {node.input[0] for node in draft.nodes if node.op_type == "DequantizeLinear"}
    kept: list[NodeProto] = []
    originals: dict[str, str] = {}
    waiting = deque(draft.nodes)
    while waiting:
        node = waiting.popleft()
        node.input[:] = [originals.get(name, name) for name in node.input]
        if node.op_type == "If" and node.input[0] in draft.constants:
            waiting.extendleft(reversed(_branch_taken(draft, node)))
            continue
        if node.op_type == "Cast" and option(node, "to", 0) == TensorProto.FLOAT16:
            set_options(node, to=TensorProto.FLOAT)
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
                "Export it again, at a size that its strides divide."
            ) from None
    draft.nodes, draft.outputs = kept, [originals.get(name, name) for name in draft.outputs]


def _branch_taken(draft: Draft, node: NodeProto) -> list[NodeProto]:
    """PyTorch asks with an If whether an axis of open size can be squeezed."""
    branch = option(node, "then_branch" if draft.constants[node.input[0]].all() else "else_branch", None)
    for tensor in branch.initializer:
        draft.set_constant(tensor.name, numpy_helper.to_array(tensor))
    results = zip(branch.output, node.output, strict=True)
    return [*branch.node, *(helper.make_node("Identity", [inner.name], [outer]) for inner, outer in results)]


def _is_standard(node: NodeProto) -> bool:
    return not node.domain and onnx.defs.has(node.op_type)


def _infer_types(draft: Draft, node: NodeProto) -> None:
    if unknown := [name for name in node.input if name and name not in draft.types]:
        raise ValueError(f"no earlier node gives {unknown[0]!r}")
    if node.op_type == REFUSED:
        draft.set_shape(node.output[0], option(node, "shape", []))
        return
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
    if node.op_type == "Pad" and node.input[1:] and node.input[1] in draft.constants:
        return not draft.constants[
            node.input[1]
        ].any()  # U-Nets pad each map to its skip's size, which it has
    return node.op_type in ("Identity", "Dropout") or (node.op_type == "Concat" and len(node.input) == 1)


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
