"""Reads the windows of a convolution or a pool from its attributes."""

from collections.abc import Sequence

from onnx import NodeProto

from sonoflow.hw.lowering.context import Context
from sonoflow.hw.lowering.nodes import option
from sonoflow.hw.lowering.refusal import require, retrained
from sonoflow.hw.ops.window_shape import WindowShape

MAX_KERNEL = 9


def window_shape(context: Context, node: NodeProto, kernel: Sequence[int]) -> WindowShape:
    require(len(kernel) == 2, "it is not two-dimensional", "use the 2-D layer, with a kernel one row high")
    require(
        max(kernel) <= MAX_KERNEL,
        f"its kernel is {kernel[0]}×{kernel[1]}",
        retrained(f"stack layers of up to {MAX_KERNEL}×{MAX_KERNEL}"),
    )
    strides, dilations = option(node, "strides", [1, 1]), option(node, "dilations", [1, 1])
    require(
        strides[0] == strides[1], f"its strides {strides} differ", retrained("use one stride for both axes")
    )
    top, left, bottom, right = option(node, "pads", [0] * 4)
    if (mode := option(node, "auto_pad", "NOTSET")).startswith("SAME"):
        sides = context.source.shape(node.input[0])[2:] if node.op_type != "ConvTranspose" else [0, 0]
        (top, bottom), (left, right) = (
            _same_padding(mode, (size - 1) * dilation + 1, side % strides[0] or strides[0])
            for size, dilation, side in zip(kernel, dilations, sides, strict=True)
        )
    return WindowShape(
        kernel=(kernel[0], kernel[1]),
        stride=(strides[0], strides[1]),
        dilation=(dilations[0], dilations[1]),
        pads=(top, left, bottom, right),
    )


def _same_padding(mode: str, span: int, covered: int) -> tuple[int, int]:
    """`padding="same"` is exported by name. `covered` pixels of the map lie under the last window."""
    total = max(0, span - covered)
    less, more = total // 2, total - total // 2
    return (less, more) if mode == "SAME_UPPER" else (more, less)
