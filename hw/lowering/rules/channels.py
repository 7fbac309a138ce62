"""Joins channels, and picks some of them."""

import numpy as np
import onnx_ir as ir

from sonoflow.hw.lowering.context import Context, rule
from sonoflow.hw.lowering.curve import Curve
from sonoflow.hw.lowering.nodes import option
from sonoflow.hw.lowering.parameters import reals_of
from sonoflow.hw.lowering.refusal import require, retrained
from sonoflow.hw.lowering.rules.blocks import spread
from sonoflow.hw.lowering.values import Value


def require_channel_axis(axis: int) -> None:
    require(
        axis in (1, -3),
        "it works along rows or columns, where the core holds only a few rows",
        retrained("work along the channels, and pad layers so that nothing needs cropping"),
    )


@rule("Concat")
def concat(context: Context, node: ir.Node) -> Value:
    """Each channel keeps its own curve."""
    require_channel_axis(option(node, "axis", 1))
    parts = [context.in_shape(each) for each in node.inputs]
    stream = context.build.concat([part.stream for part in parts])
    return Value.of(stream, Curve.concatenate([part.curve for part in parts]))


@rule("Gather")
def gather(context: Context, node: ir.Node) -> Value:
    """Tidying has made one of every split, slice, repeat and shuffle of the channels."""
    channels = reals_of(node.inputs[1]).astype(np.int64)
    value = context.in_shape(node.inputs[0])
    if sorted(channels) == list(range(value.channels)):  # a new order can wait until the stream is narrow
        return spread(context, value, 1, channels)
    return Value.of(context.build.shuffle(value.stream, order=channels), value.curve.take(channels))
