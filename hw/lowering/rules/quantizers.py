"""Quantizers, where all the pointwise operations since the last one become hardware."""

from fractions import Fraction

import numpy as np
import onnx_ir as ir

from sonoflow.hw.lowering.context import Context, rule
from sonoflow.hw.lowering.nodes import QUANTIZERS, shape_of
from sonoflow.hw.lowering.parameters import per_channel, quantizer_of
from sonoflow.hw.lowering.quantizer import Quantizer
from sonoflow.hw.lowering.reach import Reach
from sonoflow.hw.lowering.refusal import require, retrained
from sonoflow.hw.lowering.streams import Stream
from sonoflow.hw.lowering.values import Value


def activation_quantizer(context: Context, node: ir.Node) -> Quantizer:
    quantizer = quantizer_of(node)
    require(quantizer.bits <= 8, f"it has {quantizer.bits} bits", retrained("use 1 to 8 bits"))
    if quantizer.is_by_channel:
        require(not context.options.loadable, "it has a scale for each channel", "build without --loadable")
        for setting in node.inputs[1:]:
            per_channel(setting, shape_of(node.inputs[0])[1])
    require(
        not (quantizer.has_zero_point and context.options.loadable),
        "its range depends on its zero point, which is trained",
        "build without --loadable",
    )
    return quantizer


@rule(*QUANTIZERS)
def quantize(context: Context, node: ir.Node) -> Value:
    quantizer, shape = activation_quantizer(context, node), shape_of(node.inputs[0])
    if node.inputs[0] in context.values or len(shape) != 4:
        return context.quantized(context.value(node.inputs[0]), quantizer)
    # Whatever was refused above, the result is known well enough to judge the nodes below.
    _, channels, height, width = shape
    rows, columns = _reach(context.build.input.height, height), _reach(context.build.input.width, width)
    name = node.outputs[0].name
    stand_in = Stream(name, height, width, channels, quantizer.low, quantizer.high, rows, columns)
    return Value.on_grid(stand_in, quantizer.scale)


def _reach(frame_side: int, side: int) -> Reach:
    ratio = frame_side / max(side, 1)
    return Reach(Fraction(round(ratio)) if ratio >= 1 else Fraction(1, round(1 / ratio)))


@rule("Round")
def rounding(context: Context, node: ir.Node) -> Value:
    """Brevitas's bilinear upsampling divides by its input's scale, rounds, and multiplies again."""
    value = context.value(node.inputs[0])
    require(not context.options.loadable, "its range depends on trained scales", "build without --loadable")
    ends = value.curve(np.array([value.stream.low, value.stream.high])).round()
    require(
        value.curve.is_line and np.ptp([*ends.flat, 0]) < 256,
        "it does not round a quantized tensor, or a mean of one, to at most 8 bits",
        retrained("use a QuantIdentity"),
    )
    return context.quantized(value, Quantizer.rounding(1, min(int(ends.min()), 0), max(int(ends.max()), 1)))
