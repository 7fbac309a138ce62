"""Turns each QuantizeLinear, Clip and DequantizeLinear into one of QONNX's quantizers.

QONNX's own QCDQToQuant leaves out weights that are stored as clipped integers, as Brevitas writes them.
"""

from itertools import product

import numpy as np
import onnx_ir as ir
from numpy.typing import ArrayLike
from qonnx.custom_op.general.intquant import max_int, min_int

from sonoflow.hw.lowering.nodes import (
    MOVES,
    QONNX_DOMAIN,
    has_stored_settings,
    make_node,
    option,
    options_of,
    origin,
    producer,
    replace_node,
    shape_of,
    stored,
    stored_input,
)
from sonoflow.hw.lowering.onnx_graph import OnnxGraph

TYPE_RANGES: dict[int, tuple[int, ...]] = {ir.DataType.INT8: (-128, 127), ir.DataType.UINT8: (0, 255)}
KINDS = {
    (min_int(signed, narrow, bits), max_int(signed, narrow, bits)): (signed, narrow, bits)
    for signed, narrow, bits in product((0, 1), (0, 1), range(2, 9))
}


def fuse_qcdq(graph: OnnxGraph) -> None:
    """A chain that is no quantizer of 2 to 8 bits stays to be refused, unless it is a constant bias."""
    dequantizers = [node for node in graph.nodes if node.op_type == "DequantizeLinear"]
    for node in dequantizers:
        if fused := _fused(graph, node):
            replace_node(node, [fused])
    if dequantizers:
        _drop_repeats(graph)


def _drop_repeats(graph: OnnxGraph) -> None:
    """ONNX Runtime repeats a quantizer after each reshape, which would break a PixelShuffle's chain."""
    for node in [node for node in graph.nodes if node.op_type == "Quant"]:
        earlier = producer(origin(node.inputs[0], MOVES), "Quant")
        if earlier and options_of(earlier) == options_of(node):
            grids = [[stored(each).ravel().tolist() for each in q.inputs[1:]] for q in (earlier, node)]
            if grids[0] == grids[1] and len(grids[0][0]) == 1:
                replace_node(node, [make_node("Identity", node.inputs[:1], node.outputs[0].name)])


def _fused(graph: OnnxGraph, node: ir.Node) -> ir.Node | None:
    integers, name = node.inputs[0], node.outputs[0].name
    ends = TYPE_RANGES.get(integers.dtype)
    if clip := producer(integers, "Clip"):
        integers = clip.inputs[0]
        ends = tuple(int(stored_input(clip, port, 0)) for port in range(1, len(clip.inputs)))
    if not (grid := _grid(node)):
        return None
    scale, zero_point = grid
    if integers.is_initializer():
        reals = graph.constant(f"{name}.reals", (stored(integers) - zero_point) * scale)
        if ends is None:
            return make_node("Identity", [reals], name)
    elif (quantize := producer(integers, "QuantizeLinear")) and np.array_equal(_grid(quantize), grid):
        reals = quantize.inputs[0]
    else:
        return None
    if ends not in KINDS:
        return None
    signed, narrow, bits = KINDS[ends]
    settings: dict[str, ArrayLike] = {"scale": scale, "zero_point": zero_point, "bits": bits}
    inputs = [reals, *(graph.constant(f"{name}.{key}", values) for key, values in settings.items())]
    return make_node("Quant", inputs, name, node.name, QONNX_DOMAIN, signed=signed, narrow=narrow)


def _grid(node: ir.Node) -> tuple[np.ndarray, ...]:
    """The scale and the zero point, shaped to broadcast. Nothing, if they are computed from the image."""
    if not has_stored_settings(node):
        return ()
    scale, zero_point = np.broadcast_arrays(stored(node.inputs[1]), stored_input(node, 2, 0))
    shape = [1] * len(shape_of(node.inputs[0]))
    if scale.size > 1:
        shape[option(node, "axis", 1)] = -1
    return tuple(values.astype(np.float32).reshape(shape) for values in (scale, zero_point))
