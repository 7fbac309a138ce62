"""Reads the windows of a convolution or a pool from its attributes."""

from collections.abc import Sequence

import onnx_ir as ir

from sonoflow.hw.lowering.nodes import option
from sonoflow.hw.lowering.refusal import require, retrained
from sonoflow.hw.ops.window.window_shape import WindowShape

MAX_KERNEL = 9


def window_shape(node: ir.Node, kernel: Sequence[int]) -> WindowShape:
    require(len(kernel) == 2, "it is not two-dimensional", "use the 2-D layer, with a kernel one row high")
    require(
        max(kernel) <= MAX_KERNEL,
        f"its kernel is {kernel[0]}×{kernel[1]}",
        retrained(f"stack layers of up to {MAX_KERNEL}×{MAX_KERNEL}"),
    )
    strides, dilations = option(node, "strides", [1, 1]), option(node, "dilations", [1, 1])
    top, left, bottom, right = option(node, "pads", [0] * 4)
    return WindowShape(
        kernel=(kernel[0], kernel[1]),
        stride=(strides[0], strides[1]),
        dilation=(dilations[0], dilations[1]),
        pads=(top, left, bottom, right),
    )
