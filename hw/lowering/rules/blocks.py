"""Moves between channels and blocks of pixels: PixelShuffle and PixelUnshuffle."""

from dataclasses import replace
from functools import partial

import numpy as np
import onnx_ir as ir

from sonoflow.hw.lowering.context import MAX_OPERAND_BITS, Context, rule
from sonoflow.hw.lowering.curve import Integers
from sonoflow.hw.lowering.nodes import option
from sonoflow.hw.lowering.values import Value
from sonoflow.hw.ops.window.window_shape import WindowShape


def spread(context: Context, value: Value, block: int, order: Integers) -> Value:
    """`order` is the input's channel for each (block row, block column, channel) of the output."""
    build, channels = context.build, len(order) // block**2
    return replace(
        value.then(partial(build.shuffle, order=order), partial(build.depth_to_space, block=(block, block))),
        channel_of=np.argsort(order)[value.channel_of] % channels,
        mixes_curves=(block > 1 and value.stream.tensor.bits > MAX_OPERAND_BITS) or value.mixes_curves,
    )


@rule("DepthToSpace")
def depth_to_space(context: Context, node: ir.Node) -> Value:
    block, value = option(node, "blocksize", 2), context.value(node.inputs[0])
    order = np.arange(value.channels)
    if option(node, "mode", "DCR") == "CRD":
        order = order.reshape(-1, block**2).T.ravel()
    return spread(context, value, block, order)


@rule("SpaceToDepth")
def space_to_depth(context: Context, node: ir.Node) -> Value:
    block, value = option(node, "blocksize", 2), context.in_shape(node.inputs[0])
    windows = context.build.windows(value.stream, WindowShape(kernel=(block, block), stride=(block, block)))
    return Value.of(windows, value.curve.take(np.arange(windows.channels) % value.channels))
