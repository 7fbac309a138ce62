"""Joins channels, and picks some of them."""

import numpy as np
from onnx import NodeProto

from sonoflow.hw.lowering.context import Context, rule
from sonoflow.hw.lowering.curve import Curve, Integers
from sonoflow.hw.lowering.nodes import option, optional_input
from sonoflow.hw.lowering.refusal import require, retrained
from sonoflow.hw.lowering.values import Value


def require_channel_axis(axis: int) -> None:
    require(
        axis in (1, -3),
        "it works along rows or columns, where the core holds only a few rows",
        retrained("work along the channels, and pad layers so that nothing needs cropping"),
    )


def _picked(context: Context, tensor: str, channels: Integers) -> Value:
    value = context.in_shape(tensor)
    return Value.of(context.build.shuffle(value.stream, order=channels), value.curve.take(channels))


@rule("Concat")
def concat(context: Context, node: NodeProto) -> Value:
    """Each channel keeps its own curve."""
    require_channel_axis(option(node, "axis", 1))
    parts = [context.in_shape(name) for name in node.input]
    if len(parts) == 1:
        return parts[0]
    stream = context.build.concat([part.stream for part in parts])
    return Value.of(stream, Curve.concatenate([part.curve for part in parts]))


@rule("Split")
def split(context: Context, node: NodeProto) -> list[Value]:
    require_channel_axis(option(node, "axis", 0))
    ends = np.cumsum([context.source.shape(name)[1] for name in node.output])
    return [_picked(context, node.input[0], part) for part in np.split(np.arange(ends[-1]), ends[:-1])]


@rule("Slice")
def slice_channels(context: Context, node: NodeProto) -> Value:
    shape = context.source.shape(node.input[0])
    starts, ends, axes, steps = (
        [
            int(number)
            for number in context.source.numbers(optional_input(node, port)) or option(node, name, [])
        ]
        for port, name in enumerate(["starts", "ends", "axes", "steps"], 1)
    )
    kept = [range(side) for side in shape]
    for axis, *bounds in zip(
        axes or range(len(shape)), starts, ends, steps or [1] * len(shape), strict=False
    ):
        kept[axis] = kept[axis][slice(*bounds)]
        if kept[axis] != range(shape[axis]):
            require_channel_axis(axis)
    require(kept[1], "it keeps no channel", "leave it out")
    return _picked(context, node.input[0], np.array(kept[1]))


@rule("Gather")
def gather(context: Context, node: NodeProto) -> Value:
    require_channel_axis(option(node, "axis", 0))
    indices = context.source.constant(node.input[1]).astype(np.int64)
    require(indices.ndim == 1, "it drops the channel axis", "write x[:, n:n + 1] for x[:, n]")
    return _picked(context, node.input[0], indices % context.source.shape(node.input[0])[1])
