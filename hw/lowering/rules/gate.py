"""The gate at the end of our own networks: `estimate + gate * (image - estimate)`, all three as bytes.

The general rules would compute the same, with a product, two multipliers and a row of thresholds.
"""

from dataclasses import replace
from itertools import permutations

from onnx import NodeProto, helper

from sonoflow.hw.lowering.context import Context, rule
from sonoflow.hw.lowering.nodes import QUANTIZERS, needed_for
from sonoflow.hw.lowering.ranges import UNIT_RANGE
from sonoflow.hw.lowering.refusal import Refusal
from sonoflow.hw.lowering.source import Source
from sonoflow.hw.lowering.streams import meeting
from sonoflow.hw.lowering.values import Value
from sonoflow.hw.ops.elementwise.gate import Gate

GATE = "sonoflow.Gate"


def with_gate_fused(context: Context) -> list[NodeProto]:
    """The graph's nodes. If they end in a gate, one node stands for it."""
    source = context.source
    if inputs := gate_inputs(context):
        gate = helper.make_node(GATE, inputs, [source.output], "gate")
        return needed_for(source.output, [*source.nodes[:-1], gate])
    return source.nodes


def gate_inputs(context: Context) -> tuple[str, str] | None:
    """The image and the two channels, if the graph ends in a gate."""
    source = context.source
    total = source.producer(source.output, "Add") if context.ranges == (UNIT_RANGE, UNIT_RANGE) else None
    for estimate, change in permutations(total.input) if total else ():
        first, product = source.producer(estimate, "Gather"), source.producer(change, "Mul")
        for gate, difference in permutations(product.input) if product else ():
            second, subtraction = source.producer(gate, "Gather"), source.producer(difference, "Sub")
            if first and second and subtraction and subtraction.input[1] == estimate:
                image, levels = subtraction.input[0], first.input[0]
                if (
                    second.input[0] == levels
                    and [source.numbers(part.input[1]) for part in (first, second)] == [[0], [1]]
                    and _is_bytes(source, image, channels=1)
                    and _is_bytes(source, levels, channels=2)
                ):
                    return image, levels
    return None


def _is_bytes(source: Source, tensor: str, *, channels: int) -> bool:
    if source.shape(tensor) != [1, channels, *source.shape(source.output)[2:]] or source.is_constant(tensor):
        return False
    node = source.producer(tensor, *QUANTIZERS)
    try:
        return source.quantizer(node).is_grid(1 / 255, 0, 255) if node else tensor == source.input
    except Refusal:  # which the quantizer's own rule reports
        return False


@rule(GATE)
def gate(context: Context, node: NodeProto) -> Value:
    image, levels = (context.in_shape(name).stream for name in node.input)
    return Value.on_grid(
        context.build.emit(Gate, [image, levels], replace(meeting(image, levels), low=0, high=255)), 1 / 255
    )
