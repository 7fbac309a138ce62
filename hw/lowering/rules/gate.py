"""The gate at the end of our own networks: `estimate + gate * (image - estimate)`, all three as bytes.

The general rules would compute the same, with a product, two multipliers and a row of thresholds.
"""

from dataclasses import replace
from itertools import permutations

import onnx_ir as ir

from sonoflow.hw.lowering.context import Context, rule
from sonoflow.hw.lowering.nodes import QUANTIZERS, is_constant, make_node, producer, replace_node, shape_of
from sonoflow.hw.lowering.onnx_graph import OnnxGraph
from sonoflow.hw.lowering.parameters import numbers_of, quantizer_of
from sonoflow.hw.lowering.ranges import UNIT_RANGE
from sonoflow.hw.lowering.refusal import Refusal
from sonoflow.hw.lowering.streams import meeting
from sonoflow.hw.lowering.values import Value
from sonoflow.hw.ops.elementwise.gate import Gate

GATE = "sonoflow.Gate"


def fuse_gate(context: Context) -> None:
    """If the graph ends in a gate, one node then stands for it."""
    source = context.source
    if inputs := gate_inputs(context):
        replace_node(source.output.producer(), [make_node(GATE, inputs, source.output.name, "gate")])
        source.prune()


def gate_inputs(context: Context) -> tuple[ir.Value, ir.Value] | None:
    """The image and the two channels, if the graph ends in a gate."""
    source = context.source
    total = producer(source.output, "Add") if context.ranges == (UNIT_RANGE, UNIT_RANGE) else None
    for estimate, change in permutations(total.inputs) if total else ():
        first, product = producer(estimate, "Gather"), producer(change, "Mul")
        for gate, difference in permutations(product.inputs) if product else ():
            second, subtraction = producer(gate, "Gather"), producer(difference, "Sub")
            if first and second and subtraction and subtraction.inputs[1] == estimate:
                image, levels = subtraction.inputs[0], first.inputs[0]
                if (
                    second.inputs[0] == levels
                    and [numbers_of(part.inputs[1]) for part in (first, second)] == [[0], [1]]
                    and _is_bytes(source, image, channels=1)
                    and _is_bytes(source, levels, channels=2)
                ):
                    return image, levels
    return None


def _is_bytes(source: OnnxGraph, tensor: ir.Value, *, channels: int) -> bool:
    if shape_of(tensor) != [1, channels, *shape_of(source.output)[2:]] or is_constant(tensor):
        return False
    node = producer(tensor, *QUANTIZERS)
    try:
        return quantizer_of(node).is_grid(1 / 255, 0, 255) if node else tensor == source.input
    except Refusal:  # which the quantizer's own rule reports
        return False


@rule(GATE)
def gate(context: Context, node: ir.Node) -> Value:
    image, levels = (context.in_shape(name).stream for name in node.inputs)
    return Value.on_grid(
        context.build.emit(Gate, [image, levels], replace(meeting(image, levels), low=0, high=255)), 1 / 255
    )
