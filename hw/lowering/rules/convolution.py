"""Convolutions: windows, and then a matrix unit or, where each channel keeps to itself, a depthwise unit."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import onnx_ir as ir

from sonoflow.hw.lowering.context import MAX_OPERAND_BITS, Context, rule
from sonoflow.hw.lowering.curve import Curve, Integers, Reals
from sonoflow.hw.lowering.nodes import is_constant, option, optional_input, producer, shape_of
from sonoflow.hw.lowering.parameters import Weights, reals_of, weights_of
from sonoflow.hw.lowering.refusal import Refusal, require, retrained
from sonoflow.hw.lowering.rules.padding import without_zero_padding
from sonoflow.hw.lowering.rules.windows import window_shape
from sonoflow.hw.lowering.streams import Stream
from sonoflow.hw.lowering.values import Value
from sonoflow.hw.lowering.wide_weights import product_by_digits, product_off_centre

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
        require(
            self.weights.is_symmetric or not self.context.options.loadable,
            "its weights have a zero point, or 8 bits without a sign",
            "build without --loadable",
        )

    @property
    def groups(self) -> int:
        return int(option(self.node, "group", 1))

    def operand(self, tensor: ir.Value) -> Value:
        """Its input, as integers with a scale and no offset."""
        value = self.context.in_shape(tensor)
        has_scales = value.curve.by_channel and value.curve.is_line and not value.curve.offset.any()
        if (value.curve.unit or has_scales) and value.stream.tensor.bits <= MAX_OPERAND_BITS:
            return value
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

    def sums(self, windows: Stream, operand: Curve, filters: Integers, useful_macs: int) -> Value:
        """`filters` are one or more whole sets of the layer's, of which set n makes pixel n of a block."""
        build, allowed = self.context.build, (self.weights.low, self.weights.high)
        count, inputs, rows, columns = filters.shape
        scales, bias = self.weights.scales[:, 0, 0, 0], optional_input(self.node, 2)
        outputs, offsets = len(scales), reals_of(bias) if bias else 0
        channel_of = np.arange(count) % outputs
        group_of = channel_of // (outputs // self.groups)
        if inputs == 1 and self.groups > 1:
            curve = Curve.line((operand.unit or operand.gain[group_of[:outputs]]) * scales, offsets, outputs)
            order = np.argsort(group_of, kind="stable").reshape(self.groups, -1).T  # (filter, channel)
            stream = build.depthwise(windows, filters.reshape(count, -1)[order].swapaxes(1, 2), allowed)
            channel_of, in_order = (
                channel_of[order.ravel()],
                partial(build.shuffle, order=np.argsort(order.ravel())),
            )
            return Value(stream, curve.take(channel_of), channel_of, (in_order,))
        grouped = np.zeros((rows, columns, self.groups, inputs, count), np.int64)  # zero between the groups
        grouped[:, :, group_of, :, np.arange(count)] = filters.transpose(0, 2, 3, 1)
        matrix, curve = grouped.reshape(-1, count), Curve.line(scales, offsets, outputs).take(channel_of)
        units: Reals | float | None = operand.unit
        if units is None:
            reals = matrix * np.tile(operand.gain, rows * columns)[:, None]
            stream, units = product_by_digits(build, windows, reals, useful_macs)
        elif self.weights.is_symmetric:
            stream = build.matrix(windows, matrix, allowed, useful_macs)
        else:
            stream = product_off_centre(build, windows, matrix, useful_macs)
        return Value(stream, curve.with_line(units * curve.gain, curve.offset), channel_of)


@rule("Conv")
def convolution(context: Context, node: ir.Node) -> Value:
    shape = window_shape(node, shape_of(node.inputs[1])[2:])
    layer = Layer(context, node, weights_of(node.inputs[1]))
    tensor, pads = without_zero_padding(context, node.inputs[0], shape.pads)
    value = layer.operand(tensor)
    windows, filters = context.build.windows(value.stream, replace(shape, pads=pads)), layer.weights.levels
    return layer.sums(windows, value.curve, filters, windows.height * windows.width * filters.size)
