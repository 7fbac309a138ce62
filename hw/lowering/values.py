"""A tensor of the network while it is lowered: an integer stream, and what is still to be done to it.

Pointwise operations only reshape the curve. They become hardware, all at once, at the next quantizer.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sonoflow.hw.lowering.curve import Curve, Integers, Reals, find_thresholds
from sonoflow.hw.lowering.refusal import Refusal
from sonoflow.hw.lowering.streams import Stream, StreamBuilder
from sonoflow.hw.ops.tensor import integer_type

# FINN keeps thresholds in float32, whose integers end here.
EXACT_LIMIT = 1 << 24
# Tensors with unrelated scales meet on a grid of this many steps, about as fine as float32 itself.
FINE_STEPS = 1 << 22


@dataclass(frozen=True)
class Value:
    stream: Stream
    curve: Curve  # over the stream's channels
    channel_of: Integers  # the tensor's channel, for each of the stream's
    # Enlargements wait for the quantizer, so that they store narrow values, not accumulators.
    moves: tuple[Callable[[Stream], Stream], ...] = ()

    @staticmethod
    def of(stream: Stream, curve: Curve) -> "Value":
        return Value(stream, curve, np.arange(stream.channels))

    def affine(self, gain: Reals, offset: Reals) -> "Value":
        """With one gain and offset for each of the tensor's channels."""
        return replace(self, curve=self.curve.affine(gain[self.channel_of], offset[self.channel_of]))

    def moved(self, stream: Stream) -> Stream:
        for move in self.moves:
            stream = move(stream)
        return stream


def settled(build: StreamBuilder, value: Value) -> Value:
    """The same tensor with no moves left, so that the stream has the tensor's shape."""
    _, representative = np.unique(value.channel_of, return_index=True)
    stream, curve = value.stream, value.curve
    shared = curve.take(representative[value.channel_of])
    if not np.array_equal(curve.steps[1:], shared.steps[1:]):
        raise Refusal(
            "the pixels of its input lie on different curves after a DepthToSpace",
            "quantize the input first",
        )
    if not np.array_equal(curve.steps, shared.steps):
        unit = np.full(
            stream.channels, max((abs(curve.gain) * stream.magnitude + abs(curve.offset)).max(), 1e-30)
        )
        unit /= FINE_STEPS
        stream, curve = build.scale(stream, curve.gain / unit, curve.offset / unit), curve.with_line(unit, 0)
    return Value.of(value.moved(stream), curve.take(representative))


def rising(build: StreamBuilder, value: Value) -> Value:
    """The same tensor on a curve that never falls, as thresholds and max-pooling need."""
    if not value.curve.falling.any():
        return value
    signs = np.where(value.curve.falling, -1.0, 1.0)
    curve = value.curve.with_line(value.curve.gain * signs, value.curve.offset)
    return replace(value, stream=build.scale(value.stream, signs, np.zeros_like(signs)), curve=curve)


def quantized(
    build: StreamBuilder,
    value: Value,
    scale: float,
    low: int,
    high: int,
    rounding: Callable[[Reals], Reals] = np.round,
) -> Value:
    """clip(rounding(value / scale), low, high) * scale."""
    stream = value.stream

    def level_of(integers: Integers) -> Reals:
        # The network divides in float32, and a tie must fall the same way here.
        return rounding((value.curve(integers).astype(np.float32) / np.float32(scale)).clip(low, high))

    every_value = (
        np.arange(stream.low, stream.high + 1)[None] if low <= stream.low <= stream.high <= high else None
    )
    if every_value is None or (level_of(every_value) != every_value).any():
        value = rising(build, value)
        stream, datatype = value.stream, integer_type(low, high)
        levels = np.arange(int(datatype.min()) + 1, int(datatype.max()) + 1)
        thresholds = find_thresholds(
            level_of, levels, channels=stream.channels, low=stream.low, high=stream.high
        )
        stream = build.threshold(stream, thresholds, low, high)
    stream = value.moved(stream)
    return Value.of(stream, Curve.line(scale, 0, stream.channels))


def summed(build: StreamBuilder, a: Value, b: Value) -> Value:
    """The sum of two settled tensors on straight lines."""
    offset = a.curve.offset + b.curve.offset
    same_scale = np.allclose(a.curve.gain, b.curve.gain, rtol=1e-7, atol=0)
    if same_scale and a.stream.magnitude + b.stream.magnitude < EXACT_LIMIT:
        return Value.of(build.add(a.stream, b.stream), Curve.line(a.curve.gain, offset, len(offset)))
    span = np.maximum(abs(a.curve.gain) * a.stream.magnitude, abs(b.curve.gain) * b.stream.magnitude)
    # A power of two times the wider stream's own gain: then its multiplier is a shift, and ties stay ties.
    wider = max(a, b, key=lambda part: part.stream.magnitude).curve.gain
    unit = np.where(wider, abs(wider), 1)
    unit *= 2 ** np.ceil(np.log2(np.maximum(span, 1e-30) / (unit * FINE_STEPS)))
    first, second = (build.scale(part.stream, part.curve.gain / unit, np.zeros_like(unit)) for part in (a, b))
    return Value.of(build.add(first, second), Curve.line(unit, offset, len(offset)))


def joined(build: StreamBuilder, parts: Sequence[Value]) -> Value:
    """Settled tensors side by side. Each channel keeps its own curve."""
    if len(parts) == 1:
        return parts[0]
    stream = build.concat([part.stream for part in parts])
    return Value.of(stream, Curve.concatenate([part.curve for part in parts]))
