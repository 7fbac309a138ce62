"""Convolutions: windows, and then a matrix unit or, where each channel keeps to itself, a depthwise unit."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import onnx_ir as ir

from sonoflow.hw.lowering.context import MAX_OPERAND_BITS, Context, rule
from sonoflow.hw.lowering.curve import Curve, Integers
from sonoflow.hw.lowering.nodes import is_constant, option, optional_input, producer, shape_of
from sonoflow.hw.lowering.parameters import Weights, reals_of, weights_of
from sonoflow.hw.lowering.refusal import Refusal, require, retrained
from sonoflow.hw.lowering.rules.padding import without_zero_padding
from sonoflow.hw.lowering.rules.windows import window_shape
from sonoflow.hw.lowering.streams import Stream
from sonoflow.hw.lowering.values import Value

MAX_CHANNELS = 4096


@dataclass(frozen=True)
class Layer:
    """What a convolution and a transposed one have in common."""

    context: Context
    node: ir.Node
    weights: Weights  # shaped (output, input within the group, row, column)

    def __post_init__(self) -> None:
        outputs, inputs = self.weights.levels.shape[:2]
        require(
            max(outputs, inputs * self.groups) <= MAX_CHANNELS,
            f"it has over {MAX_CHANNELS:,} channels",
            retrained("use fewer"),
        )
        require(
            inputs * self.groups == shape_of(self.node.inputs[0])[1] and outputs % self.groups == 0,
            "its weights do not match its input's channels",
            "export it again",
        )
        require(
            (self.weights.scales == self.weights.scales[:, :1, :1, :1]).all(),
            "its weight scales differ within an output channel",
            retrained("scale the weights per tensor or per output channel"),
        )

    @property
    def groups(self) -> int:
        return int(option(self.node, "group", 1))

    def operand(self, tensor: ir.Value) -> tuple[Stream, Curve]:
        """Its integer input, and the curve of its sums."""
        bias = optional_input(self.node, 2)
        offsets, value = reals_of(bias) if bias else 0, self.context.in_shape(tensor)
        if value.curve.unit and value.stream.tensor.bits <= MAX_OPERAND_BITS:
            scales = self.weights.scales[:, 0, 0, 0]
            return value.stream, Curve.line(value.curve.unit * scales, offsets, len(scales))
        join = producer(tensor, "Concat", "Add", "Sub")
        if join and not any(map(is_constant, join.inputs)):
            joined = " and ".join(repr(each.name) for each in join.inputs)
            raise Refusal(
                f"its input joins {joined}, which do not share a scale",
                retrained(f"give them one quantizer, or put a quantizer after the {join.op_type}"),
            )
        raise Refusal(
            f"its input {tensor.name!r} is not whole multiples of one scale, "
            f"in at most {MAX_OPERAND_BITS} bits",
            retrained("put a QuantIdentity or QuantReLU before it"),
        )

    def sums(self, windows: Stream, filters: Integers, curve: Curve, useful_macs: int) -> Value:
        """`filters` are one or more whole sets of the layer's, of which set n makes pixel n of a block."""
        build, allowed = self.context.build, (self.weights.low, self.weights.high)
        count, inputs, rows, columns = filters.shape
        outputs = len(curve.gain)
        channel_of = np.arange(count) % outputs
        group_of = channel_of // (outputs // self.groups)
        if inputs == 1 and self.groups > 1:
            order = np.argsort(group_of, kind="stable").reshape(self.groups, -1).T  # (filter, channel)
            stream = build.depthwise(windows, filters.reshape(count, -1)[order].swapaxes(1, 2), allowed)
            channel_of, in_order = (
                channel_of[order.ravel()],
                partial(build.shuffle, order=np.argsort(order.ravel())),
            )
            return Value(stream, curve.take(channel_of), channel_of, (in_order,))
        matrix = np.zeros((rows, columns, self.groups, inputs, count), np.int64)  # zero between the groups
        matrix[:, :, group_of, :, np.arange(count)] = filters.transpose(0, 2, 3, 1)
        stream = build.matrix(windows, matrix.reshape(-1, count), allowed, useful_macs)
        return Value(stream, curve.take(channel_of), channel_of)


@rule("Conv")
def convolution(context: Context, node: ir.Node) -> Value:
    shape = window_shape(node, shape_of(node.inputs[1])[2:])
    layer = Layer(context, node, weights_of(node.inputs[1]))
    tensor, pads = without_zero_padding(context, node.inputs[0], shape.pads)
    stream, curve = layer.operand(tensor)
    windows, filters = context.build.windows(stream, replace(shape, pads=pads)), layer.weights.levels
    return layer.sums(windows, filters, curve, windows.height * windows.width * filters.size)
