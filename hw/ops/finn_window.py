"""FINN's padding, zero insertion and window generator."""

from dataclasses import dataclass
from math import ceil, log2

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sonoflow.hw.boards.board import Family
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.ops.memories import Style, ram
from sonoflow.hw.ops.operator import FinnNode, Operator
from sonoflow.hw.ops.tensor import Values


@dataclass(frozen=True, eq=False, kw_only=True)
class Pad(Operator):
    kind = "pad"
    only_moves_values = True

    pads: tuple[int, int, int, int]  # top, left, bottom, right

    def compute(self, *inputs: Values) -> Values:
        top, left, bottom, right = self.pads
        return np.pad(inputs[0], ((top, bottom), (left, right), (0, 0)))

    def cost(self, family: Family) -> Resources:
        width = self.lanes * self.output.bits
        return Resources(lut=24 + 2 * width, ff=22 + 2 * width)

    def as_finn_node(self) -> FinnNode:
        source = self.inputs[0]
        sizes = {"ImgDim": [source.height, source.width], "NumChannels": source.channels, "SIMD": self.lanes}
        return FinnNode(
            "FMPadding_rtl", {**sizes, "Padding": self.pads, "inputDataType": source.datatype.name}
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class ZeroInsertion(Operator):
    kind = "zeros"

    def compute(self, *inputs: Values) -> Values:
        (values,) = inputs
        spread = np.zeros((2 * values.shape[0] - 1, 2 * values.shape[1] - 1, values.shape[2]), values.dtype)
        spread[::2, ::2] = values
        return spread

    def cost(self, family: Family) -> Resources:
        width = self.lanes * self.output.bits
        return Resources(lut=24 + 2 * width, ff=22 + 2 * width)

    def as_finn_node(self) -> FinnNode:
        source = self.inputs[0]
        sizes = {"ImgDim": [source.height, source.width], "NumChannels": source.channels, "SIMD": self.lanes}
        attributes = {**sizes, "Stride": [2, 2], "inputDataType": source.datatype.name}
        return FinnNode("FMPadding_Pixel_hls", attributes)


@dataclass(frozen=True, eq=False, kw_only=True)
class FinnWindow(Operator):
    kind = "window"
    only_moves_values = True

    kernel: int
    stride: int
    parallel: bool = False
    style: Style = "distributed"

    def compute(self, *inputs: Values) -> Values:
        rows, channels = inputs[0].reshape(len(inputs[0]), -1), self.inputs[0].channels
        windows = sliding_window_view(rows, (self.kernel, self.kernel * channels))
        return windows[:: self.stride, :: self.stride * channels]

    @property
    def output_lanes(self) -> int:
        return self.lanes * (self.kernel**2 if self.parallel else 1)

    @property
    def capacity(self) -> int:
        kernel, columns = self.kernel, self.inputs[0].width
        extra = 0 if self.parallel else max(0, (self.stride - 1) * columns - kernel * kernel)
        return (kernel - 1) * columns + kernel + extra

    def cost(self, family: Family) -> Resources:
        source, kernel = self.inputs[0], self.kernel
        width, fold = self.lanes * source.bits, source.channels // self.lanes
        counter_bits = ceil(log2(source.pixels * fold))
        if self.parallel or kernel == 1:
            line = ram(source.width - kernel, width, self.style, family) + Resources(lut=15)
            rest = Resources(lut=10 + 8 * counter_bits, ff=5 * counter_bits + kernel * kernel * width)
            return sum([line] * (kernel - 1), rest)
        memory = ram(self.capacity * fold, width, self.style, family)
        return memory + Resources(lut=50 + 15 * counter_bits, ff=20 + 6 * counter_bits)

    def as_finn_node(self) -> FinnNode:
        source = self.inputs[0]
        attributes = {
            "ConvKernelDim": [self.kernel] * 2,
            "IFMChannels": source.channels,
            "IFMDim": [source.height, source.width],
            "OFMDim": [self.output.height, self.output.width],
            "Stride": [self.stride] * 2,
            "Dilation": [1, 1],
            "SIMD": self.lanes,
            "parallel_window": int(self.parallel),
            "ram_style": self.style,
            "inputDataType": source.datatype.name,
            "outputDataType": source.datatype.name,
        }
        return FinnNode("ConvolutionInputGenerator_rtl", attributes)
