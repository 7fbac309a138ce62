"""Pools: windows, and then a comparator or a sum in each channel."""

from dataclasses import replace

import numpy as np
import onnx_ir as ir

from sonoflow.hw.lowering import values
from sonoflow.hw.lowering.context import Context, rule
from sonoflow.hw.lowering.curve import TURNING
from sonoflow.hw.lowering.nodes import option, shape_of
from sonoflow.hw.lowering.refusal import require, retrained
from sonoflow.hw.lowering.rules.padding import with_border
from sonoflow.hw.lowering.rules.windows import window_shape
from sonoflow.hw.lowering.streams import Stream
from sonoflow.hw.lowering.values import Value
from sonoflow.hw.ops.window.max import Max
from sonoflow.hw.ops.window.window_shape import WindowShape


@rule("MaxPool")
def max_pool(context: Context, node: ir.Node) -> Value:
    shape = window_shape(node, option(node, "kernel_shape", []))
    require(
        shape.dilation == (1, 1) or not any(shape.pads),
        "it is both dilated and padded",
        retrained("use dilation 1"),
    )
    value = context.in_shape(node.inputs[0])
    require(
        (value.curve.directions != TURNING).all(),
        "its input is an activation that both falls and rises, with no quantizer",
        "put a quantizer before it. If one follows it, a copy of that one changes nothing",
    )
    value = values.rising(context.build, value)
    # The edge is in every window that reaches past it, so repeating it changes no maximum.
    stream = (
        with_border(context.build, value.stream, pads=shape.pads, reflect=False)
        if any(shape.pads)
        else value.stream
    )
    windows = _windows(context, node, stream, replace(shape, pads=(0, 0, 0, 0)))
    return replace(
        value, stream=context.build.emit(Max, [windows], replace(windows, channels=stream.channels))
    )


@rule("AveragePool")
def average_pool(context: Context, node: ir.Node) -> Value:
    shape = window_shape(node, option(node, "kernel_shape", []))
    require(
        option(node, "count_include_pad", 0) or not any(shape.pads),
        "it divides by fewer pixels at the border",
        "use count_include_pad=True. That changes the result near the border",
    )
    value, taps = context.on_line(node.inputs[0]), shape.kernel[0] * shape.kernel[1]
    require(
        not (any(shape.pads) and value.curve.offset.any()),
        f"it pads {node.inputs[0].name!r}, which is not quantized",
        retrained("put a QuantIdentity before it"),
    )
    ones = np.ones((1, taps, value.channels), np.int64)
    sums = context.build.depthwise(_windows(context, node, value.stream, shape), ones)
    return Value.of(sums, value.curve.with_line(value.curve.gain / taps, value.curve.offset))


def _windows(context: Context, node: ir.Node, stream: Stream, shape: WindowShape) -> Stream:
    windows = context.build.windows(stream, shape)
    require(
        [windows.height, windows.width] == shape_of(node.outputs[0])[2:],
        "its ceil_mode adds windows that hang over the edge",
        "use padding instead. That moves the windows, so check the result",
    )
    return windows
