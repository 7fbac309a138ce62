"""A tensor of the network while it is lowered: an integer stream, and what is still to be done to it.

Pointwise operations only reshape the curve. They become hardware, all at once, at the next quantizer.
In a loadable graph, no function here adds a node or leaves one out because of a trained value.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from sonoflow.hw.lowering.curve import FALLING, TURNING, Curve, Integers, Reals
from sonoflow.hw.lowering.quantizer import Quantizer
from sonoflow.hw.lowering.refusal import require, retrained
from sonoflow.hw.lowering.staircase import find_steps, find_thresholds
from sonoflow.hw.lowering.streams import EXACT_LIMIT, Stream, StreamBuilder
from sonoflow.hw.ops.activation.table import Table
from sonoflow.hw.ops.core.tensor import integer_type

MAX_TABLE_ENTRIES = 1024  # for each channel

Move = Callable[[Stream], Stream]


@dataclass(frozen=True)
class Value:
    stream: Stream
    curve: Curve  # over the stream's channels
    channel_of: Integers  # the tensor's channel, for each of the stream's
    # Moves only copy values. They wait for the quantizer, so that they store narrow values, not accumulators.
    moves: tuple[Move, ...] = ()
    mixes_curves: bool = False  # its moves put sums with unrelated scales into one channel

    @staticmethod
    def of(stream: Stream, curve: Curve) -> "Value":
        return Value(stream, curve, np.arange(stream.channels))

    @staticmethod
    def on_grid(stream: Stream, scale: ArrayLike) -> "Value":
        """`scale` is one number, or one for each channel."""
        curve = Curve.line(np.ravel(scale), 0, stream.channels)
        return Value.of(stream, replace(curve, by_channel=np.size(scale) > 1))

    @property
    def channels(self) -> int:
        """Of the tensor."""
        return int(self.channel_of.max()) + 1

    def times(self, gain: Reals) -> "Value":
        """This and `plus` take one number for each of the tensor's channels."""
        return replace(self, curve=replace(self.curve.affine(gain[self.channel_of], 0), may_fall=True))

    def plus(self, offset: Reals) -> "Value":
        return replace(self, curve=self.curve.affine(1, offset[self.channel_of]))

    def then(self, *moves: Move) -> "Value":
        return replace(self, moves=self.moves + moves)

    def moved(self, stream: Stream) -> Stream:
        for move in self.moves:
            stream = move(stream)
        return stream


def in_shape(build: StreamBuilder, value: Value) -> Value:
    """The same tensor with no moves left, so that the stream has the tensor's shape."""
    _, representative = np.unique(value.channel_of, return_index=True)
    shared = value.curve.take(representative[value.channel_of])
    lines_differ = shared.chains != value.curve.chains
    require(
        shared.bends == value.curve.bends
        and not (build.loadable and lines_differ and not value.mixes_curves),
        "neighbouring pixels of its input lie on different curves after a DepthToSpace",
        retrained("put a quantizer before it"),
    )
    if value.mixes_curves if build.loadable else lines_differ:
        value = on_one_line(build, value)
    return Value.of(value.moved(value.stream), value.curve.take(representative))


def on_one_line(build: StreamBuilder, value: Value) -> Value:
    """The same tensor, with one fine scale and no offset for all the stream's channels."""
    stream, curve = value.stream, value.curve
    unit = max((abs(curve.gain) * stream.magnitude + abs(curve.offset)).max(), 1e-30) / build.fine_steps
    stream = build.scale(stream, curve.gain / unit, curve.offset / unit, limit=build.fine_limit)
    return replace(value, stream=stream, curve=curve.with_line(unit, 0))


def rising(build: StreamBuilder, value: Value) -> Value:
    """The same tensor on a curve that never falls, as thresholds and max-pooling need. It must not turn."""
    curve, falling = value.curve, value.curve.directions == FALLING
    if not (curve.may_fall if build.loadable else falling.any()):
        return value
    signs = np.where(falling, -1.0, 1.0)
    curve = replace(curve.with_line(curve.gain * signs, curve.offset), may_fall=False)
    return replace(value, stream=build.negate(value.stream, signs), curve=curve)


def quantized(build: StreamBuilder, value: Value, quantizer: Quantizer) -> Value:
    scale, quantizer = quantizer.scale, quantizer.take(value.channel_of)
    if not build.loadable and changes_nothing(value, quantizer):
        stream = value.stream
    elif (value.curve.directions == TURNING).any():
        stream = _looked_up(build, value, quantizer)
    else:
        value, datatype = rising(build, value), integer_type(quantizer.low, quantizer.high)
        levels = np.arange(int(datatype.min()) + 1, int(datatype.max()) + 1)
        thresholds = find_thresholds(value.curve, quantizer, levels, value.stream.low, value.stream.high)
        stream = build.threshold(value.stream, thresholds, quantizer.low, quantizer.high)
    return Value.on_grid(value.moved(stream), scale)


def changes_nothing(value: Value, quantizer: Quantizer) -> bool:
    """Whether every integer of the stream is its own level."""
    if not quantizer.low <= value.stream.low <= value.stream.high <= quantizer.high:
        return False
    every_integer = np.arange(value.stream.low, value.stream.high + 1)
    return bool((quantizer.levels(value.curve(every_integer)) == every_integer).all())


def _looked_up(build: StreamBuilder, value: Value, quantizer: Quantizer) -> Stream:
    """For a curve that turns: thresholds find the step that an integer is on, and a table gives its level."""
    require(
        not build.loadable,
        "its input's curve both falls and rises, and the size of its table depends on the trained values",
        "build without --loadable",
    )
    stream, curve = value.stream, value.curve
    steps = [
        find_steps(curve.take(channel), quantizer.take(channel), stream.low, stream.high)
        for channel in np.arange(stream.channels)[:, None]
    ]
    entries = 1 << integer_type(0, max(map(len, steps))).bitwidth()
    require(
        entries <= MAX_TABLE_ENTRIES,
        f"its input's curve turns so often that it has {MAX_TABLE_ENTRIES:,} steps or more",
        retrained("use fewer bits"),
    )
    starts = np.full((stream.channels, entries), stream.high + 1)
    for row, found in zip(starts, steps, strict=True):
        row[: 1 + len(found)] = [stream.low, *found]
    index = build.threshold(stream, starts[:, 1:], 0, entries - 1)
    result = replace(index, low=quantizer.low, high=quantizer.high)
    return build.emit(Table, [index], result, entries=quantizer.levels(curve(starts)))


def summed(build: StreamBuilder, a: Value, b: Value, *, may_share_scale: bool) -> Value:
    """The sum of two tensors that are in shape, and on straight lines."""
    offset = a.curve.offset + b.curve.offset
    same_scale = np.allclose(abs(a.curve.gain), abs(b.curve.gain), rtol=1e-7, atol=0)
    if may_share_scale and same_scale and a.stream.magnitude + b.stream.magnitude < EXACT_LIMIT:
        signs = np.where(a.curve.gain * b.curve.gain < 0, -1.0, 1.0)
        negated = (a.curve.may_fall or b.curve.may_fall) if build.loadable else (signs < 0).any()
        stream = build.add(a.stream, build.negate(b.stream, signs) if negated else b.stream)
        return Value.of(stream, a.curve.with_line(a.curve.gain, offset))
    span = np.maximum(abs(a.curve.gain) * a.stream.magnitude, abs(b.curve.gain) * b.stream.magnitude)
    # A power of two times the wider stream's own gain: then its multiplier is a shift, and ties stay ties.
    wider = max(a, b, key=lambda part: part.stream.magnitude).curve.gain
    unit = np.where(wider, abs(wider), 1)
    unit *= 2 ** np.ceil(np.log2(np.maximum(span, 1e-30) / (unit * build.fine_steps)))
    first, second = (
        build.scale(part.stream, part.curve.gain / unit, np.zeros_like(unit), limit=build.fine_limit)
        for part in (a, b)
    )
    return Value.of(build.add(first, second), Curve.line(unit, offset, len(offset)))
