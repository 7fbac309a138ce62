"""A quantizer of the user's graph, as a function from real numbers to whole levels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import onnx_ir as ir
from qonnx.custom_op.general.bipolar_quant import binary_quant
from qonnx.custom_op.general.intquant import int_quant, max_int, min_int
from qonnx.custom_op.general.trunc import trunc_v2

from sonoflow.hw.lowering.curve import Integers, Reals
from sonoflow.hw.lowering.nodes import option
from sonoflow.hw.lowering.refusal import require, retrained

ROUNDING_MODES = ("ROUND", "HALF_EVEN", "CEIL", "FLOOR", "UP", "DOWN", "HALF_UP", "HALF_DOWN")


@dataclass(frozen=True)
class Quantizer:
    """It gives `scale` times a level from `low` to `high`, and a larger input never gets a lower level."""

    scale: Reals
    low: int
    high: int
    bits: int
    quantize: Callable[[np.ndarray], np.ndarray]
    has_zero_point: bool = False

    @staticmethod
    def rounding(scale: float, low: int, high: int) -> "Quantizer":
        def quantize(reals: np.ndarray) -> np.ndarray:
            return np.round((reals / np.float32(scale)).clip(low, high)) * scale

        return Quantizer(np.asarray(scale), low, high, (high - low).bit_length(), quantize)

    def levels(self, reals: Reals) -> Integers:
        # The network divides in float32, and a tie must fall the same way here.
        with np.errstate(over="ignore"):
            return np.round(self.quantize(reals.astype(np.float32)) / self.scale).astype(np.int64)

    def is_grid(self, scale: float, low: int, high: int) -> bool:
        """A scale that is learned as a logarithm comes back a few float32 steps off."""
        return (self.low, self.high) == (low, high) and np.allclose(self.scale, scale, rtol=1e-6, atol=0)


def read_quantizer(node: ir.Node, settings: Sequence[Reals]) -> Quantizer:
    """`settings` are the node's inputs after the first. The arithmetic is QONNX's own.

    A setting whose values are all equal becomes one number, so that it suits an input of any shape.
    """
    settings = [values if np.ptp(values) else np.asarray(values.flat[0]) for values in settings]
    scale, *others = (values.astype(np.float32) for values in settings)
    require((scale > 0).all(), "its scale is not positive", "calibrate the quantizer before exporting")
    if node.op_type == "BipolarQuant":
        return Quantizer(settings[0], -1, 1, 1, partial(binary_quant, scale=scale))

    zero_point, bits, truncates = others[0], others[-1], node.op_type == "Trunc"
    rounding = option(node, "rounding_mode", "FLOOR" if truncates else "ROUND")
    signed, narrow = option(node, "signed", 1), option(node, "narrow", int(not truncates))
    require(
        rounding.upper() in ROUNDING_MODES, f"its rounding mode {rounding!r} is unknown", "export it again"
    )
    require(
        bits.size == 1 and bits.item() in range(1, 33),
        f"its bit width is {bits}",
        retrained("use 1 to 8 bits"),
    )
    width = int(bits.item())
    low, high = (
        (-1, 1) if signed and width == 1 else (min_int(signed, narrow, width), max_int(signed, narrow, width))
    )
    kind = {
        "scale": scale,
        "zeropt": zero_point,
        "signed": signed,
        "narrow": narrow,
        "rounding_mode": rounding,
    }
    if truncates:
        require(
            len(settings) == 5, "it is an old form of Trunc", "export it again with the installed Brevitas"
        )
        require(
            not zero_point.any(), "its zero point is not 0", retrained("use a symmetric quantizer before it")
        )
        widths = {"input_bit_width": others[1], "output_scale": others[2], "output_bit_width": bits}
        return Quantizer(settings[3], low, high, width, partial(trunc_v2, **kind, **widths))
    shift = int(zero_point.flat[0])
    require(
        (zero_point == shift).all() and low <= shift <= high,
        "its zero point is not one whole number within its range",
        retrained("use a symmetric or an unsigned quantizer"),
    )
    quantize = partial(int_quant, **kind, bitwidth=bits)
    return Quantizer(settings[0], low - shift, high - shift, width, quantize, has_zero_point=shift != 0)
