"""Quantizers, where all the pointwise operations since the last one become hardware."""

from fractions import Fraction

import onnx_ir as ir

from sonoflow.hw.lowering.context import Context, rule
from sonoflow.hw.lowering.nodes import QUANTIZERS, shape_of
from sonoflow.hw.lowering.parameters import quantizer_of
from sonoflow.hw.lowering.quantizer import Quantizer
from sonoflow.hw.lowering.reach import Reach
from sonoflow.hw.lowering.refusal import require, retrained
from sonoflow.hw.lowering.streams import Stream
from sonoflow.hw.lowering.values import Value


def activation_quantizer(context: Context, node: ir.Node) -> Quantizer:
    quantizer = quantizer_of(node)
    require(quantizer.bits <= 8, f"it has {quantizer.bits} bits", retrained("use 1 to 8 bits"))
    require(
        quantizer.scale.size == 1,
        "its scale differs by channel",
        retrained("scale activations per tensor"),
    )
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
    ratio = context.build.input.height / max(height, 1)
    reach = Reach(Fraction(round(ratio)) if ratio >= 1 else Fraction(1, round(1 / ratio)))
    stand_in = Stream(
        node.outputs[0].name, height, width, channels, quantizer.low, quantizer.high, reach, reach
    )
    return Value.on_grid(stand_in, float(quantizer.scale))
