"""A quantizer of the user's graph, as a function from real numbers to whole levels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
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
    """It gives `scale` times a level from `low` to `high`, and a larger input never gets a lower level.

    Where the zero point differs by channel, `low` and `high` are the extremes over all channels.
    """

    scale: Reals
    low: int
    high: int
    bits: int
    quantize: Callable[..., np.ndarray]
    grid: dict[str, np.ndarray] = field(default_factory=dict)  # `quantize`'s scales and zero point

    @staticmethod
    def rounding(scale: float, low: int, high: int) -> "Quantizer":
        def quantize(reals: np.ndarray) -> np.ndarray:
            return np.round((reals / np.float32(scale)).clip(low, high)) * scale

        return Quantizer(np.asarray(scale), low, high, (high - low).bit_length(), quantize)

    @property
    def has_zero_point(self) -> bool:
        return bool(np.any(self.grid.get("zeropt", 0)))

    @property
    def is_by_channel(self) -> bool:
        return any(values.size > 1 for values in self.grid.values())

    def take(self, channels: Integers) -> "Quantizer":
        """For values that have a row for each of these channels."""

        def rows(values: np.ndarray) -> np.ndarray:
            return values.reshape(-1, 1)[channels] if values.size > 1 else values

        return replace(
            self, scale=rows(self.scale), grid={name: rows(each) for name, each in self.grid.items()}
        )

    def levels(self, reals: Reals) -> Integers:
        # The network divides in float32, and a tie must fall the same way here.
        with np.errstate(over="ignore"):
            return np.round(self.quantize(reals.astype(np.float32), **self.grid) / self.scale).astype(
                np.int64
            )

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
        return Quantizer(settings[0], -1, 1, 1, binary_quant, {"scale": scale})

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
    kind = {"signed": signed, "narrow": narrow, "rounding_mode": rounding}
    grid = {"scale": scale, "zeropt": zero_point}
    if truncates:
        require(
            len(settings) == 5, "it is an old form of Trunc", "export it again with the installed Brevitas"
        )
        require(
            not zero_point.any(), "its zero point is not 0", retrained("use a symmetric quantizer before it")
        )
        truncate = partial(trunc_v2, **kind, input_bit_width=others[1], output_bit_width=bits)
        return Quantizer(settings[3], low, high, width, truncate, grid | {"output_scale": others[2]})
    least, most = int(zero_point.min()), int(zero_point.max())
    require(
        (zero_point == zero_point.round()).all() and low <= least and most <= high,
        "its zero point is not a whole number within its range",
        retrained("use a symmetric or an unsigned quantizer"),
    )
    return Quantizer(
        settings[0], low - most, high - least, width, partial(int_quant, **kind, bitwidth=bits), grid
    )
