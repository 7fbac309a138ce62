"""Builds the FINN graph one operation on integer streams at a time, all unfolded."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper
from qonnx.core.datatype import BaseDataType, DataType
from qonnx.core.modelwrapper import ModelWrapper
from qonnx.util.basic import qonnx_make_model

from sonoflow.hw.lowering.curve import Integers, Reals
from sonoflow.hw.ops import graph
from sonoflow.hw.ops.graph import integer_type
from sonoflow.hw.ops.own import Scale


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
    def magnitude(self) -> int:
        return max(-self.low, self.high, 1)


def weight_type(weights: Integers) -> BaseDataType:
    return integer_type(min(int(weights.min()), -1), int(weights.max()))


class StreamBuilder:
    def __init__(self, height: int, width: int) -> None:
        self.model = ModelWrapper(qonnx_make_model(helper.make_graph([], "sonoflow", [], [])))
        self.layer = "input"
        self.alignment = 1
        self._nodes: list[NodeProto] = []
        self.input = Stream("pixels", height, width, 1, 0, 255)
        self.model.graph.input.append(self._describe(self.input))
        self.model.set_tensor_datatype("pixels", DataType["UINT8"])

    def finish(self, output: Stream) -> ModelWrapper:
        """The graph of all that `output` depends on."""
        needed, kept = {output.name}, []
        for node in reversed(self._nodes):
            if node.output[0] in needed:
                needed.update(node.input)
                kept.append(node)
        graph.replace_nodes(self.model, reversed(kept))
        self.model.graph.output.append(self._describe(output))
        for info in [info for info in self.model.graph.value_info if info.name == output.name]:
            self.model.graph.value_info.remove(info)
        return self.model

    def windows(self, x: Stream, kernel: int, stride: int, pads: Sequence[int]) -> Stream:
        """Each kernel × kernel window as one pixel, in (row, column, channel) order."""
        top, left, bottom, right = pads
        rows = (top + x.height + bottom - kernel) // stride + 1
        columns = (left + x.width + right - kernel) // stride + 1
        # Padding that no window reaches would only cost cycles.
        bottom = max(0, (rows - 1) * stride + kernel - top - x.height)
        right = max(0, (columns - 1) * stride + kernel - left - x.width)
        if top or left or bottom or right:
            padded = replace(x, height=top + x.height + bottom, width=left + x.width + right)
            x = self._emit(
                graph.PAD,
                [x.name],
                padded,
                ImgDim=[x.height, x.width],
                Padding=[top, left, bottom, right],
                NumChannels=x.channels,
                SIMD=1,
                inputDataType=x.datatype.name,
            )
        if kernel == stride == 1:
            return x
        reach = max(top, left, kernel - stride - min(top, left))
        result = replace(x, height=rows, width=columns, channels=kernel * kernel * x.channels)
        result = replace(result, step=x.step * stride, halo=x.halo + reach * x.step)
        self.alignment = max(self.alignment, int(result.step))
        return self._emit(
            graph.WINDOW,
            [x.name],
            result,
            ConvKernelDim=[kernel, kernel],
            IFMChannels=x.channels,
            IFMDim=[x.height, x.width],
            OFMDim=[rows, columns],
            Stride=[stride, stride],
            Dilation=[1, 1],
            SIMD=1,
            parallel_window=0,
            inputDataType=x.datatype.name,
            outputDataType=x.datatype.name,
        )

    def matrix(self, x: Stream, weights: Integers, useful_macs: int) -> Stream:
        """Each pixel times a matrix of (input, output) channels."""
        products = np.stack([weights * min(x.low, 0), weights * x.high])
        # A symmetric range still holds if a column is negated later.
        bound = int(max(products.max(axis=0).sum(axis=0).max(), -products.min(axis=0).sum(axis=0).min()))
        # FINN's unit wants room for any one product, even of weights that do not occur.
        bound = max(bound, 1 << (weight_type(weights).bitwidth() + x.datatype.bitwidth() - 1))
        result = replace(x, channels=weights.shape[1], low=-bound, high=bound)
        constant = self._constant(weights, weight_type(weights))
        self.model.set_metadata_prop(graph.useful_macs_key(constant), str(useful_macs))
        return self._emit(
            graph.MATRIX,
            [x.name, constant],
            result,
            MW=weights.shape[0],
            MH=weights.shape[1],
            PE=1,
            SIMD=1,
            noActivation=1,
            mem_mode="external",  # sonoflow_weights streams them
            numInputVectors=[1, x.height, x.width],
            inputDataType=x.datatype.name,
            weightDataType=weight_type(weights).name,
            accDataType=result.datatype.name,
            outputDataType=result.datatype.name,
        )

    def threshold(self, x: Stream, thresholds: Integers, low: int, high: int) -> Stream:
        """The count of thresholds that each value reaches, from the least value of the result's type."""
        result = replace(x, low=low, high=high)
        threshold_type = integer_type(x.low, x.high + 1)
        return self._emit(
            graph.THRESHOLD,
            [x.name, self._constant(thresholds, threshold_type)],
            result,
            PE=1,
            NumChannels=x.channels,
            numSteps=thresholds.shape[1],
            ActVal=int(result.datatype.min()),
            numInputVectors=[1, x.height, x.width],
            inputDataType=x.datatype.name,
            weightDataType=threshold_type.name,
            outputDataType=result.datatype.name,
        )

    def scale(self, x: Stream, gain: Reals, offset: Reals) -> Stream:
        """gain * x + offset for each channel, rounded to an integer."""
        shift = Scale.shift_for(x.datatype)
        multipliers = np.round(gain * 2**shift).astype(np.int64)
        offsets = np.round((offset + 0.5) * 2**shift).astype(np.int64)
        ends = (np.outer([x.low, x.high], multipliers) + offsets) >> shift
        result = replace(x, low=min(int(ends.min()), 0), high=max(int(ends.max()), 0))
        return self._own("Scale", [x], result, multipliers=multipliers.tolist(), offsets=offsets.tolist())

    def add(self, a: Stream, b: Stream) -> Stream:
        result = replace(a, low=a.low + b.low, high=a.high + b.high, halo=max(a.halo, b.halo))
        return self._own("Add", [a, b], result)

    def concat(self, parts: Sequence[Stream]) -> Stream:
        result = replace(
            parts[0],
            channels=sum(part.channels for part in parts),
            low=min(part.low for part in parts),
            high=max(part.high for part in parts),
            halo=max(part.halo for part in parts),
        )
        return self._own("Concat", parts, result)

    def depth_to_space(self, x: Stream, *, block: int, crop: int = 0) -> Stream:
        height, width = x.height * block - 2 * crop, x.width * block - 2 * crop
        # After a crop the pixels sit between the inputs that made them, which the halo already covers.
        halo = x.halo if crop else x.halo + x.step - x.step / block
        result = replace(x, height=height, width=width, channels=x.channels // block**2)
        return self._own(
            "DepthToSpace", [x], replace(result, step=x.step / block, halo=halo), block=block, crop=crop
        )

    def shuffle(self, x: Stream, *, order: Integers) -> Stream:
        in_order = np.array_equal(order, np.arange(x.channels))
        return x if in_order else self._own("Shuffle", [x], x, order=order.tolist())

    def resize(self, x: Stream) -> Stream:
        return self.depth_to_space(self._own("Repeat", [x], replace(x, channels=4 * x.channels)), block=2)

    def max_pool(self, x: Stream) -> Stream:
        windows = self.windows(x, 2, 2, [0, 0, 0, 0])
        return self._own("Max", [windows], replace(windows, channels=x.channels))

    def insert_zeros(self, x: Stream) -> Stream:
        return self._emit(
            graph.ZERO_INSERTION,
            [x.name],
            replace(x, height=2 * x.height - 1, width=2 * x.width - 1, step=x.step / 2),
            ImgDim=[x.height, x.width],
            Stride=[2, 2],
            NumChannels=x.channels,
            SIMD=1,
            inputDataType=x.datatype.name,
        )

    def _own(self, op_type: str, inputs: Sequence[Stream], result: Stream, **settings: Any) -> Stream:
        return self._emit(
            op_type,
            [stream.name for stream in inputs],
            result,
            PE=1,
            ImgDim=[inputs[0].height, inputs[0].width],
            Channels=[stream.channels for stream in inputs],
            inputDataTypes=[stream.datatype.name for stream in inputs],
            outputShape=[result.height, result.width, result.channels],
            outputDataType=result.datatype.name,
            **settings,
        )

    def _emit(self, op_type: str, inputs: Sequence[str], result: Stream, **settings: Any) -> Stream:
        result = replace(result, name=f"stream{len(self._nodes)}")
        self._nodes.append(graph.make_node(op_type, inputs, [result.name], layer=self.layer, **settings))
        self.model.graph.value_info.append(self._describe(result))
        self.model.set_tensor_datatype(result.name, result.datatype)
        return result

    def _constant(self, values: Integers, datatype: BaseDataType) -> str:
        name = f"constant{len(self._nodes)}"
        self.model.set_initializer(name, values.astype(np.float32))
        self.model.set_tensor_datatype(name, datatype)
        return name

    @staticmethod
    def _describe(stream: Stream) -> Any:
        shape = [1, stream.height, stream.width, stream.channels]
        return helper.make_tensor_value_info(stream.name, TensorProto.FLOAT, shape)
