"""Builds the dataflow graph one operation on integer streams at a time, all unfolded.

The methods here serve several rules. A rule with an operator of its own calls `emit`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from math import lcm
from typing import Any

import numpy as np

from sonoflow.hw.lowering.curve import Integers, Reals
from sonoflow.hw.lowering.reach import Reach
from sonoflow.hw.lowering.refusal import require, retrained
from sonoflow.hw.ops.activation.scale import Scale
from sonoflow.hw.ops.activation.threshold import Threshold
from sonoflow.hw.ops.core.graph import INPUT, Graph, Node
from sonoflow.hw.ops.core.operator import Operator
from sonoflow.hw.ops.core.tensor import Tensor, integer_type
from sonoflow.hw.ops.elementwise.add import Add
from sonoflow.hw.ops.matrix.depthwise import Depthwise
from sonoflow.hw.ops.matrix.matrix import Matrix
from sonoflow.hw.ops.stream.concat import Concat
from sonoflow.hw.ops.stream.shuffle import Shuffle
from sonoflow.hw.ops.window.depth_to_space import DepthToSpace
from sonoflow.hw.ops.window.repeat import Repeat
from sonoflow.hw.ops.window.window import Window
from sonoflow.hw.ops.window.window_shape import WindowShape

# FINN keeps thresholds in float32, whose integers end here.
EXACT_LIMIT = 1 << 24


@dataclass(frozen=True)
class Stream:
    name: str
    height: int
    width: int
    channels: int
    low: int
    high: int
    rows: Reach = field(default_factory=Reach)
    columns: Reach = field(default_factory=Reach)

    @property
    def tensor(self) -> Tensor:
        datatype = integer_type(self.low, self.high)
        return Tensor(self.height, self.width, self.channels, datatype.bitwidth(), datatype.signed())

    @property
    def magnitude(self) -> int:
        return max(-self.low, self.high, 1)

    def covering(self, shape: WindowShape) -> "Stream":
        """With a pixel for each window of this shape."""
        return replace(
            self,
            height=shape.rows.count(self.height),
            width=shape.columns.count(self.width),
            rows=self.rows.windows(shape.rows),
            columns=self.columns.windows(shape.columns),
        )


def meeting(*parts: Stream) -> Stream:
    """The first, but depending on all that any of them does."""
    require(
        len({(part.rows.step, part.columns.step) for part in parts}) == 1,
        "its inputs are of one size only through padding, and their pixels are not equally large",
        retrained("enlarge the coarser one instead"),
    )
    rows = reduce(Reach.union, (part.rows for part in parts))
    return replace(parts[0], rows=rows, columns=reduce(Reach.union, (part.columns for part in parts)))


class StreamBuilder:
    """If `loadable`, no range or type depends on a weight, a threshold or a multiplier."""

    def __init__(self, channels: int, height: int, width: int, *, loadable: bool, grid_bits: int) -> None:
        self.input = Stream(INPUT, height, width, channels, 0, 255)
        self.loadable = loadable
        # Tensors with unrelated scales meet on a grid of this many steps. A sum of two must stay exact.
        self.fine_steps = min(1 << grid_bits, EXACT_LIMIT // 2 - 8)
        self.fine_limit = self.fine_steps + 2  # with room for rounding
        self.layer = "input"
        self.negations: set[str] = set()  # the streams that `negate` gave
        self._alignment = 1
        self._nodes: list[Node] = []

    def emit(
        self, operator: type[Operator], inputs: Sequence[Stream], result: Stream, **settings: Any
    ) -> Stream:
        """Adds a node, and returns `result` under the name of its output."""
        require(
            result.magnitude < EXACT_LIMIT,
            "its sums can exceed 24 bits",
            retrained("put a quantizer before it or, if it has one, use fewer bits or input channels"),
        )
        result = replace(result, name=f"stream{len(self._nodes)}")
        op = operator(inputs=tuple(stream.tensor for stream in inputs), output=result.tensor, **settings)
        self._nodes.append(Node(op, tuple(stream.name for stream in inputs), (result.name,), self.layer))
        return result

    def finish(self, output: Stream) -> Graph:
        """The graph of all that `output` depends on."""
        needed, kept = {output.name}, []
        for node in reversed(self._nodes):
            if node.outputs[0] in needed:
                needed.update(node.inputs)
                kept.append(node)
        halo = max(output.rows.halo, output.columns.halo)
        return Graph((), self._alignment, halo).with_nodes(reversed(kept))

    def windows(self, x: Stream, shape: WindowShape) -> Stream:
        """Each window as one pixel, in (row, column, channel) order."""
        result = replace(x.covering(shape), channels=shape.kernel[0] * shape.kernel[1] * x.channels)
        require(
            min(result.height, result.width) > 0,
            f"its input is only {x.width}×{x.height}",
            "export it with a larger frame",
        )
        alignment = lcm(self._alignment, result.rows.alignment, result.columns.alignment)
        require(
            self.input.height % alignment == self.input.width % alignment == 0,
            f"the strides up to here do not divide both sides of {self.input.width}×{self.input.height}",
            f"export it with a frame whose sides are multiples of {alignment}",
        )
        self._alignment = alignment
        return x if result == x else self.emit(Window, [x], result, shape=shape)

    def matrix(self, x: Stream, weights: Integers, allowed: tuple[int, int], useful_macs: int) -> Stream:
        """Each pixel times a matrix of (input, output) channels. Any training stays within `allowed`."""
        least, most = self._weight_range(weights, allowed)
        weight_type = integer_type(least, most)
        # A symmetric range still holds if a column is negated later.
        low, high = self._sum_range(x, weights, allowed)
        # FINN's unit wants room for any one product, even of weights that do not occur.
        bound = max(-low, high, 1 << (weight_type.bitwidth() + x.tensor.bits - 1))
        return self.emit(
            Matrix,
            [x],
            replace(x, channels=weights.shape[1], low=-bound, high=bound),
            weights=weights.astype(np.float32),
            weight_bits=weight_type.bitwidth(),
            narrow=bool(least > weight_type.min()),
            macs=useful_macs,
        )

    def depthwise(self, windows: Stream, weights: Integers, allowed: tuple[int, int] | None = None) -> Stream:
        """Weights are shaped (filter, tap, channel), and the sums come in (filter, channel) order.

        `allowed` is the range of trained weights. Without it they are fixed, as an average's are.
        """
        filters, taps, channels = weights.shape
        low, high = self._sum_range(windows, weights.swapaxes(0, 1).reshape(taps, -1), allowed)
        return self.emit(
            Depthwise,
            [self.repeat(windows, filters)],
            replace(windows, channels=filters * channels, low=low, high=high),
            weights=weights,
            weight_bits=integer_type(*self._weight_range(weights, allowed)).bitwidth(),
            trained=allowed is not None,
        )

    def _weight_range(self, weights: Integers, allowed: tuple[int, int] | None) -> tuple[int, int]:
        least, most = allowed if self.loadable and allowed else (int(weights.min()), int(weights.max()))
        return min(least, -1), most

    def _sum_range(self, x: Stream, columns: Integers, allowed: tuple[int, int] | None) -> tuple[int, int]:
        if self.loadable and allowed:
            bound = len(columns) * max(-allowed[0], allowed[1]) * x.magnitude
            return -bound, bound
        products = np.stack([columns * min(x.low, 0), columns * x.high])
        return int(products.min(axis=0).sum(axis=0).min()), int(products.max(axis=0).sum(axis=0).max())

    def threshold(self, x: Stream, thresholds: Integers, low: int, high: int) -> Stream:
        """The count of thresholds that each value reaches, from the least value of the result's type."""
        result = replace(x, low=low, high=high)
        bits = integer_type(x.low, x.high + 1).bitwidth()
        return self.emit(Threshold, [x], result, thresholds=thresholds, threshold_bits=bits)

    def scale(self, x: Stream, gain: Reals, offset: Reals, *, limit: int) -> Stream:
        """gain * x + offset for each channel, rounded to an integer. No training takes it past ±`limit`."""
        shift = Scale.shift_for(x.tensor)
        multipliers = np.round(gain * 2**shift).astype(np.int64)
        offsets = np.round((offset + 0.5) * 2**shift).astype(np.int64)
        ends = (
            [-limit, limit] if self.loadable else (np.outer([x.low, x.high], multipliers) + offsets) >> shift
        )
        result = replace(x, low=min(int(np.min(ends)), 0), high=max(int(np.max(ends)), 0))
        return self.emit(
            Scale, [x], result, multipliers=tuple(multipliers.tolist()), offsets=tuple(offsets.tolist())
        )

    def negate(self, x: Stream, signs: Reals) -> Stream:
        result = self.scale(x, signs, np.zeros_like(signs), limit=x.magnitude)
        self.negations.add(result.name)
        return result

    def add(self, a: Stream, b: Stream) -> Stream:
        return self.emit(Add, [a, b], replace(meeting(a, b), low=a.low + b.low, high=a.high + b.high))

    def concat(self, parts: Sequence[Stream]) -> Stream:
        result = replace(
            meeting(*parts),
            channels=sum(part.channels for part in parts),
            low=min(part.low for part in parts),
            high=max(part.high for part in parts),
        )
        return self.emit(Concat, parts, result)

    def depth_to_space(self, x: Stream, *, block: tuple[int, int], crop: int = 0) -> Stream:
        tall, wide = block
        if tall == wide == 1:
            return x
        result = replace(
            x,
            height=x.height * tall - 2 * crop,
            width=x.width * wide - 2 * crop,
            channels=x.channels // (tall * wide),
            rows=x.rows.spread(tall, crop),
            columns=x.columns.spread(wide, crop),
        )
        return self.emit(DepthToSpace, [x], result, block=block, crop=crop)

    def shuffle(self, x: Stream, *, order: Integers) -> Stream:
        """`order` may leave channels out, and repeat them."""
        if np.array_equal(order, np.arange(x.channels)):
            return x
        return self.emit(Shuffle, [x], replace(x, channels=len(order)), order=tuple(order.tolist()))

    def repeat(self, x: Stream, times: int) -> Stream:
        return x if times == 1 else self.emit(Repeat, [x], replace(x, channels=times * x.channels))
