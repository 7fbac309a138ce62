"""Batch norm, and sums and products with a constant or of two tensors."""

from dataclasses import replace
from itertools import product

import numpy as np
import onnx_ir as ir

from sonoflow.hw.lowering import values
from sonoflow.hw.lowering.context import MAX_OPERAND_BITS, Context, rule
from sonoflow.hw.lowering.curve import Curve
from sonoflow.hw.lowering.nodes import is_constant, option, shape_of
from sonoflow.hw.lowering.parameters import per_channel, reals_of
from sonoflow.hw.lowering.refusal import require, retrained
from sonoflow.hw.lowering.streams import meeting
from sonoflow.hw.lowering.values import Value
from sonoflow.hw.ops.elementwise.product import Product

OPERATIONS = {"Add": np.add, "Sub": np.subtract, "Mul": np.multiply}


@rule("BatchNormalization")
def batch_norm(context: Context, node: ir.Node) -> Value:
    require(not option(node, "training_mode", 0), "it is in training mode", "call eval() before exporting")
    weight, bias, mean, variance = (reals_of(each) for each in node.inputs[1:])
    variance = variance + option(node, "epsilon", 1e-5)
    require((variance > 0).all(), "its variance is not positive", "train the network again")
    gain = weight / np.sqrt(variance)
    return context.value(node.inputs[0]).times(gain).plus(bias - mean * gain)


@rule("Neg")
def negation(context: Context, node: ir.Node) -> Value:
    return _negated(context.value(node.inputs[0]))


@rule(*OPERATIONS, "Div")
def arithmetic(context: Context, node: ir.Node) -> Value:
    left, right = node.inputs
    if node.op_type == "Div":
        require(
            is_constant(right),
            "it divides by a tensor that depends on the image, and the hardware has no divider",
            retrained("let the network give the factor itself, and multiply by it"),
        )
        require(reals_of(right).all(), "it divides by 0", "train the network again")
    if is_constant(left) or is_constant(right):
        return _with_constant(context, node)
    shapes = shape_of(left), shape_of(right)
    require(
        shapes[0][2:] == shapes[1][2:],
        f"it broadcasts {shapes[0]} against {shapes[1]} over the image",
        "enlarge the smaller one first, with Upsample",
    )
    for a, b in product(context.forms(left), context.forms(right)):
        if (a.stream, a.moves) == (b.stream, b.moves):  # two functions of one stream are one function
            return replace(a, curve=a.curve.combined(OPERATIONS[node.op_type], b.curve))
    a, b = (_broadcast(context, each, shape_of(node.outputs[0])[1]) for each in node.inputs)
    if node.op_type == "Mul":
        return _product(context, a, b)
    # Scales that are equal by chance must not shape a loadable graph, but a convolution needs them equal.
    needs_one_scale = any(reader.op_type.startswith("Conv") for reader in node.outputs[0].consumers())
    may_share_scale = needs_one_scale or not context.options.loadable
    return values.summed(
        context.build, a, _negated(b) if node.op_type == "Sub" else b, may_share_scale=may_share_scale
    )


def _negated(value: Value) -> Value:
    return value.times(np.full(value.channels, -1.0))


def _with_constant(context: Context, node: ir.Node) -> Value:
    tensor, constant = sorted(node.inputs, key=is_constant)
    each, value = per_channel(constant, shape_of(tensor)[1]), context.value(tensor)
    match node.op_type:
        case "Add":
            return value.plus(each)
        case "Sub":
            return value.plus(-each) if tensor == node.inputs[0] else _negated(value).plus(each)
    return value.times(each if node.op_type == "Mul" else 1 / each)


def _broadcast(context: Context, tensor: ir.Value, channels: int) -> Value:
    """A gate of one channel acts on all the other tensor's."""
    value = context.on_line(tensor)
    order = np.arange(channels) % value.channels
    return Value.of(context.build.shuffle(value.stream, order=order), value.curve.take(order))


def _product(context: Context, a: Value, b: Value) -> Value:
    """With integers i and j, (g i + c)(h j + d) = g h i j + g d i + c h j + c d."""
    require(
        max(a.stream.tensor.bits, b.stream.tensor.bits) <= MAX_OPERAND_BITS,
        "one of its inputs is not quantized",
        retrained("put a QuantIdentity on each"),
    )
    require(
        not (context.options.loadable and (a.curve.offset.any() or b.curve.offset.any())),
        "a constant is added to one of its inputs after the quantizer",
        "build without --loadable",
    )
    corners = np.outer([a.stream.low, a.stream.high], [b.stream.low, b.stream.high])
    result = replace(meeting(a.stream, b.stream), low=int(corners.min()), high=int(corners.max()))
    curve = Curve.line(a.curve.gain * b.curve.gain, a.curve.offset * b.curve.offset, a.channels)
    total = Value.of(
        context.build.emit(Product, [a.stream, b.stream], result),
        replace(curve, may_fall=a.curve.may_fall or b.curve.may_fall),
    )
    for part, other in ((a, b), (b, a)):
        if other.curve.offset.any():
            term = replace(part, curve=part.curve.with_line(part.curve.gain * other.curve.offset, 0))
            total = values.summed(context.build, total, term, may_share_scale=True)
    return total
