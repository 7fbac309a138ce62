"""What to say of a node that has no rule."""

from math import prod
from typing import NoReturn

import onnx_ir as ir

from sonoflow.hw.lowering.context import Context
from sonoflow.hw.lowering.nodes import kind_of, option, shape_of
from sonoflow.hw.lowering.refusal import Refusal, retrained

WHOLE_FRAME = "it needs the whole frame before its first pixel, and the core holds only a few rows"
CAUSES = {
    **dict.fromkeys(
        ["InstanceNormalization", "GroupNormalization"], (WHOLE_FRAME, retrained("use BatchNorm2d"))
    ),
    "LayerNormalization": ("it divides by a value that depends on the image", retrained("use BatchNorm2d")),
    **dict.fromkeys(["GlobalAveragePool", "GlobalMaxPool"], (WHOLE_FRAME, retrained("pool over a window"))),
    **dict.fromkeys(
        ["Gemm", "MatMul"],
        ("only convolutions are compiled", "write it as a 1×1 convolution, if it mixes channels"),
    ),
    **dict.fromkeys(
        ["QuantizeLinear", "DequantizeLinear"],
        (
            "it is no part of an integer quantizer of 2 to 8 bits with a fixed scale",
            retrained("use such a quantizer"),
        ),
    ),
    "FloatQuant": ("the hardware computes in integers", retrained("use an integer quantizer")),
}


def unsupported(context: Context, node: ir.Node) -> NoReturn:
    kind = kind_of(node)
    if reason := option(node, "reason", ""):  # which tidying found
        raise Refusal(reason, option(node, "remedy", ""))
    if kind.startswith("Reduce"):
        if prod(shape_of(node.outputs[0])) < prod(shape_of(node.inputs[0])[2:]):
            raise Refusal(*CAUSES["GlobalAveragePool"])
        if kind in ("ReduceSum", "ReduceMean"):
            raise Refusal(*CAUSES["MatMul"])
    general = (
        "no hardware block computes it",
        retrained("replace it with operators that docs/networks.md lists"),
    )
    raise Refusal(*CAUSES.get(kind, general))
