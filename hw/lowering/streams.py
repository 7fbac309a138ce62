"""Builds the dataflow graph one operation on integer streams at a time, all unfolded."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np
from qonnx.core.datatype import BaseDataType

from sonoflow.hw.lowering.curve import Integers, Reals
from sonoflow.hw.ops.add import Add
from sonoflow.hw.ops.concat import Concat
from sonoflow.hw.ops.depth_to_space import DepthToSpace
from sonoflow.hw.ops.finn_window import ZeroInsertion
from sonoflow.hw.ops.graph import INPUT, Graph, Node
from sonoflow.hw.ops.matrix import Matrix
from sonoflow.hw.ops.max import Max
from sonoflow.hw.ops.operator import Operator
from sonoflow.hw.ops.repeat import Repeat
from sonoflow.hw.ops.scale import Scale
from sonoflow.hw.ops.shuffle import Shuffle
from sonoflow.hw.ops.tensor import Tensor, integer_type
from sonoflow.hw.ops.threshold import Threshold
from sonoflow.hw.ops.window import Window, WindowShape


@dataclass(frozen=True)
class Stream:
    name: str
    height: int
    width: int
    channels: int
    low: int
    high: int
    step: Fraction = Fraction(1)  # input pixels for each of this stream's
    halo: Fraction = Fraction(0)  # input pixels beyond its own on which a pixel depends

    @property
    def datatype(self) -> BaseDataType:
        return integer_type(self.low, self.high)

    @property
    def tensor(self) -> Tensor:
        return Tensor(
            self.height, self.width, self.channels, self.datatype.bitwidth(), self.datatype.signed()
        )

    @property
    def magnitude(self) -> int:
        return max(-self.low, self.high, 1)


def weight_type(weights: Integers) -> BaseDataType:
    return integer_type(min(int(weights.min()), -1), int(weights.max()))


class StreamBuilder:
    def __init__(self, height: int, width: int) -> None:
        self.layer = "input"
        self.alignment = 1
        self._nodes: list[Node] = []
        self.input = Stream(INPUT, height, width, 1, 0, 255)

    def finish(self, output: Stream) -> Graph:
        """The graph of all that `output` depends on."""
        needed, kept = {output.name}, []
        for node in reversed(self._nodes):
            if node.outputs[0] in needed:
                needed.update(node.inputs)
                kept.append(node)
        return Graph((), self.alignment, math.ceil(output.halo)).with_nodes(reversed(kept))

    def windows(self, x: Stream, kernel: int, stride: int, pads: Sequence[int]) -> Stream:
        """Each kernel × kernel window as one pixel, in (row, column, channel) order."""
        top, left, bottom, right = pads
        rows = (top + x.height + bottom - kernel) // stride + 1
        columns = (left + x.width + right - kernel) // stride + 1
        # Padding that no window reaches would only cost cycles.
        bottom = max(0, (rows - 1) * stride + kernel - top - x.height)
        right = max(0, (columns - 1) * stride + kernel - left - x.width)
        if kernel == stride == 1 and not (top or left or bottom or right):
            return x
        reach = max(top, left, kernel - stride - min(top, left))
        result = replace(x, height=rows, width=columns, channels=kernel * kernel * x.channels)
        result = replace(result, step=x.step * stride, halo=x.halo + reach * x.step)
        self.alignment = max(self.alignment, int(result.step))
        shape = WindowShape((kernel, kernel), (stride, stride), pads=(top, left, bottom, right))
        return self.emit(Window, [x], result, shape=shape)

    def matrix(self, x: Stream, weights: Integers, useful_macs: int) -> Stream:
        """Each pixel times a matrix of (input, output) channels."""
        products = np.stack([weights * min(x.low, 0), weights * x.high])
        # A symmetric range still holds if a column is negated later.
        bound = int(max(products.max(axis=0).sum(axis=0).max(), -products.min(axis=0).sum(axis=0).min()))
        # FINN's unit wants room for any one product, even of weights that do not occur.
        bound = max(bound, 1 << (weight_type(weights).bitwidth() + x.datatype.bitwidth() - 1))
        result = replace(x, channels=weights.shape[1], low=-bound, high=bound)
        return self.emit(
            Matrix,
            [x],
            result,
            weights=weights.astype(np.float32),
            weight_bits=weight_type(weights).bitwidth(),
            narrow=bool(weights.min() > weight_type(weights).min()),
            macs=useful_macs,
        )

    def threshold(self, x: Stream, thresholds: Integers, low: int, high: int) -> Stream:
        """The count of thresholds that each value reaches, from the least value of the result's type."""
        result = replace(x, low=low, high=high)
        bits = integer_type(x.low, x.high + 1).bitwidth()
        return self.emit(Threshold, [x], result, thresholds=thresholds, threshold_bits=bits)

    def scale(self, x: Stream, gain: Reals, offset: Reals) -> Stream:
        """gain * x + offset for each channel, rounded to an integer."""
        shift = Scale.shift_for(x.tensor)
        multipliers = np.round(gain * 2**shift).astype(np.int64)
        offsets = np.round((offset + 0.5) * 2**shift).astype(np.int64)
        ends = (np.outer([x.low, x.high], multipliers) + offsets) >> shift
        result = replace(x, low=min(int(ends.min()), 0), high=max(int(ends.max()), 0))
        return self.emit(
            Scale, [x], result, multipliers=tuple(multipliers.tolist()), offsets=tuple(offsets.tolist())
        )

    def add(self, a: Stream, b: Stream) -> Stream:
        result = replace(a, low=a.low + b.low, high=a.high + b.high, halo=max(a.halo, b.halo))
        return self.emit(Add, [a, b], result)

    def concat(self, parts: Sequence[Stream]) -> Stream:
        result = replace(
            parts[0],
            channels=sum(part.channels for part in parts),
            low=min(part.low for part in parts),
            high=max(part.high for part in parts),
            halo=max(part.halo for part in parts),
        )
        return self.emit(Concat, parts, result)

    def depth_to_space(self, x: Stream, *, block: int, crop: int = 0) -> Stream:
        height, width = x.height * block - 2 * crop, x.width * block - 2 * crop
        # After a crop the pixels sit between the inputs that made them, which the halo already covers.
        halo = x.halo if crop else x.halo + x.step - x.step / block
        result = replace(x, height=height, width=width, channels=x.channels // block**2)
        return self.emit(
            DepthToSpace, [x], replace(result, step=x.step / block, halo=halo), block=block, crop=crop
        )

    def shuffle(self, x: Stream, *, order: Integers) -> Stream:
        in_order = np.array_equal(order, np.arange(x.channels))
        return x if in_order else self.emit(Shuffle, [x], x, order=tuple(order.tolist()))

    def resize(self, x: Stream) -> Stream:
        return self.depth_to_space(self.emit(Repeat, [x], replace(x, channels=4 * x.channels)), block=2)

    def max_pool(self, x: Stream) -> Stream:
        windows = self.windows(x, 2, 2, [0, 0, 0, 0])
        return self.emit(Max, [windows], replace(windows, channels=x.channels))

    def insert_zeros(self, x: Stream) -> Stream:
        spread = replace(x, height=2 * x.height - 1, width=2 * x.width - 1, step=x.step / 2)
        return self.emit(ZeroInsertion, [x], spread)

    def emit(
        self, operator: type[Operator], inputs: Sequence[Stream], result: Stream, **settings: Any
    ) -> Stream:
        """Adds a node, and returns `result` under the name of its output."""
        result = replace(result, name=f"stream{len(self._nodes)}")
        op = operator(inputs=tuple(stream.tensor for stream in inputs), output=result.tensor, **settings)
        self._nodes.append(Node(op, tuple(stream.name for stream in inputs), (result.name,), self.layer))
        return result
