"""Works out every shape and every constant expression, in one walk through the graph.

Shapes and constants depend on each other: a resize by `sizes` computes them from its input's shape. QONNX's
FoldConstants infers the whole graph again after each node, and warns about each shape that it does not know.
"""

from collections.abc import Mapping
from math import prod
from typing import Any

import numpy as np
import onnx
import onnx_ir as ir
from numpy.typing import NDArray
from onnx import helper
from onnx_ir.traversal import RecursiveGraphIterator

from sonoflow.board.errors import SonoflowError
from sonoflow.hw.lowering.nodes import (
    REFUSED,
    make_node,
    note_dependence,
    option,
    replace_node,
    set_options,
    shape_of,
    stored,
    stored_input,
)
from sonoflow.hw.lowering.onnx_graph import OnnxGraph

MAX_CONSTANT_VALUES = 1 << 26
MAX_SHAPE_VALUES = 4096  # a larger constant is weights, which no shape depends on


def evaluate(node: ir.Node, inputs: Mapping[str, NDArray[Any]]) -> list[NDArray[Any]]:
    from onnx.reference import ReferenceEvaluator  # it is slow to import, and most graphs never need it

    proto = ir.to_proto(node)
    graph = helper.make_graph([proto], "one node", [], [])  # given a bare node, it would ignore the opset
    evaluator = ReferenceEvaluator(graph, opsets={"": node.graph.opset_imports[""]})
    results = evaluator.run(list(proto.output), dict(inputs))
    assert isinstance(results, list)
    return results


def fold_constants(graph: OnnxGraph) -> None:
    """Quantizers stay, as they say how many bits the weights have. Nodes that only copy are dropped."""
    for node in graph.nodes:  # which goes on through any nodes that replace this one
        if node.op_type == "If" and node.inputs[0].is_initializer():
            _take_branch(graph, node)
            continue
        if node.op_type == "Cast" and option(node, "to") == ir.DataType.FLOAT16:
            set_options(node, to=ir.DataType.FLOAT)
        try:
            _infer_types(node)
            note_dependence(node)
            if same := node.inputs[:1] if _only_copies(node) else _folded(graph, node):
                for result, replacement in zip(node.outputs, same, strict=False):
                    result.replace_all_uses_with(replacement, replace_graph_outputs=True)
                graph.nodes.remove(node, safe=True)
        except Exception as error:  # ONNX's evaluator raises whatever numpy does
            raise SonoflowError(
                f"The graph is inconsistent at its {node.op_type} node {node.name!r}: {error}. "
                "Export it again, at a size that its strides divide."
            ) from None


def _take_branch(graph: OnnxGraph, node: ir.Node) -> None:
    """PyTorch asks with an If whether an axis of open size can be squeezed."""
    taken, other = option(node, "then_branch"), option(node, "else_branch")
    if not stored(node.inputs[0]).all():
        taken, other = other, taken
    for inner in other.all_nodes():
        inner.resize_inputs(0)
    results = zip(taken.outputs, node.outputs, strict=True)
    nodes = [*taken, *(make_node("Identity", [inner], outer.name) for inner, outer in results)]
    taken.outputs.clear()
    taken.remove(list(taken))
    for name, tensor in taken.initializers.items():
        tensor.replace_all_uses_with(graph.constant(name, stored(tensor), None))
    replace_node(node, nodes)


def _is_standard(node: ir.Node) -> bool:
    return not node.domain and onnx.defs.has(node.op_type)


def _infer_types(node: ir.Node) -> None:
    inputs = [tensor for tensor in node.inputs if tensor]
    if unknown := [tensor.name for tensor in inputs if tensor.graph is None or not tensor.type]:
        raise ValueError(f"no earlier node gives {unknown[0]!r}")
    if node.op_type == REFUSED:
        (result,) = node.outputs
        result.type, result.shape = result.type or inputs[0].type, ir.Shape(option(node, "shape"))
    elif not _is_standard(node):  # a quantizer, or a node that lowering will refuse by name
        for result in node.outputs:
            result.type, result.shape = inputs[0].type, inputs[0].shape
    else:
        # The branches of an If or a Loop read tensors that are not its inputs.
        read = [each for part in RecursiveGraphIterator([node]) for each in part.inputs if each]
        small = [each for each in inputs if each.is_initializer() and stored(each).size <= MAX_SHAPE_VALUES]
        types = onnx.shape_inference.infer_node_outputs(
            onnx.defs.get_schema(node.op_type, node.graph.opset_imports[""]),
            ir.to_proto(node),
            {each.name: ir.to_proto(each).type for each in read if each.graph is node.graph},
            {each.name: ir.to_proto(each.const_value) for each in small},
        )
        for result in node.outputs:
            inferred = ir.from_proto(types.get(result.name, onnx.TypeProto()))
            result.type, result.shape = inferred.type, inferred.shape


def _only_copies(node: ir.Node) -> bool:
    if node.op_type == "Cast":
        return bool(option(node, "to") == node.inputs[0].dtype == ir.DataType.FLOAT)
    if node.op_type == "Pad":
        return not np.any(stored_input(node, 1, 1))  # U-Nets pad each map to its skip's size, which it has
    return node.op_type in ("Identity", "Dropout") or (node.op_type == "Concat" and len(node.inputs) == 1)


def _folded(graph: OnnxGraph, node: ir.Node) -> list[ir.Value]:
    """The node's outputs as initializers, if they can be."""
    readers = [reader.op_type for reader in node.successors()] if node.op_type == "Clip" else []
    if node.op_type in ("QuantizeLinear", "DequantizeLinear") or "DequantizeLinear" in readers:
        return []
    if node.op_type == "Shape":
        inputs = {node.inputs[0].name: np.broadcast_to(np.float32(0), shape_of(node.inputs[0]))}
    elif _is_standard(node) and all(tensor.is_initializer() for tensor in node.inputs if tensor):
        inputs = {tensor.name: stored(tensor) for tensor in node.inputs if tensor}
    else:
        return []
    if any(prod(shape_of(result)) > MAX_CONSTANT_VALUES for result in node.outputs):
        raise ValueError("it makes a constant far larger than an FPGA holds")
    results = zip(node.outputs, evaluate(node, inputs), strict=True)
    return [graph.constant(result.name, values, None) for result, values in results]
