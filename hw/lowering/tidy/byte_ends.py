"""Makes a graph that takes or gives uint8 do so in floats from 0 to 255, and records which ends those are."""

import numpy as np
import onnx_ir as ir

from sonoflow.hw.lowering.nodes import (
    MOVES,
    make_node,
    option,
    optional_input,
    options_of,
    origin,
    producer,
    replace_node,
)
from sonoflow.hw.lowering.onnx_graph import BYTE_ENDS, OnnxGraph

# A cast drops the fraction, and the core rounds. With a whole half, 255.0 would round to the even 254.
ALMOST_HALF = np.float32(0.5 - 2**-12)


def unwrap_byte_ends(graph: OnnxGraph) -> None:
    ends = []
    if graph.input.dtype == ir.DataType.UINT8:
        ends.append("input")
        for node in graph.nodes:
            if node.op_type == "DequantizeLinear" and origin(node.inputs[0], MOVES) is graph.input:
                _quantize_in_front(graph, node)
    for output in list(graph.nodes.outputs):
        last = origin(output, MOVES).producer()
        if last and output.dtype == ir.DataType.UINT8 and _give_floats(graph, last):
            ends.append("output")
    graph.input.type = ir.TensorType(ir.DataType.FLOAT)
    if ends:
        graph.model.metadata_props[BYTE_ENDS] = " ".join(ends)


def _zero_point(graph: OnnxGraph, node: ir.Node) -> ir.Node:
    """Gives the node's zero point as a float."""
    name = node.outputs[0].name
    zero_point = optional_input(node, 2) or graph.constant(f"{name}.zero", 0, np.uint8)
    return make_node("Cast", [zero_point], f"{name}.shift", to=ir.DataType.FLOAT)


def _quantize_in_front(graph: OnnxGraph, dequantize: ir.Node) -> None:
    (pixels, *grid), name = dequantize.inputs, dequantize.outputs[0].name
    shift = _zero_point(graph, dequantize)
    centre = make_node("Sub", [pixels, *shift.outputs], f"{name}.centred")
    stretch = make_node("Mul", [*centre.outputs, grid[0]], f"{name}.scaled")
    quantize = make_node(
        "QuantizeLinear", [*stretch.outputs, *grid], f"{name}.bytes", **options_of(dequantize)
    )
    dequantize.replace_input_with(0, quantize.outputs[0])
    dequantize.prepend([shift, centre, stretch, quantize])


def _give_floats(graph: OnnxGraph, last: ir.Node) -> bool:
    """Whether the bytes that `last` makes are pixels, and not the numbers of classes."""
    name = last.outputs[0].name
    if last.op_type == "QuantizeLinear":
        shift, grid = _zero_point(graph, last), last.inputs[1:]
        quantize = make_node("QuantizeLinear", last.inputs, f"{name}.bytes", last.name, **options_of(last))
        reals = make_node(
            "DequantizeLinear", [*quantize.outputs, *grid], f"{name}.reals", axis=option(last, "axis")
        )
        levels = make_node("Div", [*reals.outputs, grid[0]], f"{name}.levels")
        lift = make_node("Add", [*levels.outputs, *shift.outputs], name)
        replace_node(last, [shift, quantize, reals, levels, lift])
        return True
    if last.op_type != "Cast":
        return False
    source = origin(last.inputs[0], (*MOVES, "Clip", "Min", "Max", "Cast"))
    if producer(source, "ArgMax"):
        return False
    if rounding := producer(source, "Round"):
        rounding.op_type = "Identity"
    lowering = graph.constant(f"{name}.half", 0 if rounding else ALMOST_HALF)
    replace_node(last, [make_node("Sub", [last.inputs[0], lowering], name, last.name)])
    return True
