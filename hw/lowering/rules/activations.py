"""Activation functions. Each only bends the curve, and costs nothing until the next quantizer."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import onnx_ir as ir

from sonoflow.hw.lowering.context import Context, rule
from sonoflow.hw.lowering.curve import FALLING, RISING, TURNING, Bend, Reals
from sonoflow.hw.lowering.nodes import is_constant, option, optional_input, shape_of
from sonoflow.hw.lowering.parameters import numbers_of, per_channel
from sonoflow.hw.lowering.quantizer import Quantizer
from sonoflow.hw.lowering.refusal import require, retrained
from sonoflow.hw.lowering.values import Value

MAX_EXPONENT = 4


def leaky_relu(x: Reals, slope: float) -> Reals:
    return np.where(x < 0, slope * x, x)


def elu(x: Reals, alpha: float) -> Reals:
    return np.where(x < 0, alpha * np.expm1(np.minimum(x, 0)), x)


def hard_sigmoid(x: Reals, slope: float, middle: float) -> Reals:
    return np.clip(slope * x + middle, 0, 1)


def hard_swish(x: Reals) -> Reals:
    return x * hard_sigmoid(x, 1 / 6, 0.5)


def sigmoid(x: Reals) -> Reals:
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-x))


def erf(x: Reals) -> Reals:
    from scipy import special  # it is slow to import, and few networks need it

    return special.erf(x)


def softplus(x: Reals) -> Reals:
    return np.logaddexp(0, x)


def mish(x: Reals) -> Reals:
    return x * np.tanh(softplus(x))


def gelu(x: Reals, approximation: str) -> Reals:
    if approximation == "tanh":
        return x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))
    return x / 2 * (1 + erf(x / np.sqrt(2)))


def below_zero(function: Callable[[Reals, float], Reals], slope: float) -> Bend:
    """For a function that is x above zero, and has this slope just below."""
    return Bend(function, (slope,), RISING if slope >= 0 else TURNING)


def ramp(slope: float, middle: float) -> Bend:
    return Bend(hard_sigmoid, (slope, middle), RISING if slope >= 0 else FALLING)


BENDS: dict[str, Callable[[ir.Node], Bend]] = {
    "LeakyRelu": lambda node: below_zero(leaky_relu, option(node, "alpha", 0.01)),
    "Elu": lambda node: below_zero(elu, option(node, "alpha", 1.0)),
    "HardSigmoid": lambda node: ramp(option(node, "alpha", 0.2), option(node, "beta", 0.5)),
    "Sigmoid": lambda node: Bend(sigmoid),
    "Tanh": lambda node: Bend(np.tanh),
    "Erf": lambda node: Bend(erf),
    "Softplus": lambda node: Bend(softplus),
    "Abs": lambda node: Bend(np.abs, direction=TURNING),
    "HardSwish": lambda node: Bend(hard_swish, direction=TURNING),
    "Mish": lambda node: Bend(mish, direction=TURNING),
    "Gelu": lambda node: Bend(gelu, (option(node, "approximate", "none"),), TURNING),
}


def bent(value: Value, bend: Bend) -> Value:
    curve = value.curve.bent([bend] * value.stream.channels)
    return replace(value, curve=replace(curve, may_fall=curve.may_fall or bend.direction == FALLING))


@rule(*BENDS)
def activation(context: Context, node: ir.Node) -> Value:
    return bent(context.value(node.inputs[0]), BENDS[node.op_type](node))


@rule("Relu")
def relu(context: Context, node: ir.Node) -> Value:
    """Whole multiples of one scale stay so, and a convolution may read them with no further quantizer."""
    value = context.value(node.inputs[0])
    result, unit = bent(value, Bend(np.maximum, (0,))), value.curve.unit
    if unit and value.stream.low >= 0:
        return value
    if unit and value.stream.high < 256 and not context.options.loadable:
        return context.quantized(result, Quantizer.rounding(unit, 0, value.stream.high))
    return result


@rule("PRelu")
def parametric_relu(context: Context, node: ir.Node) -> Value:
    slopes = per_channel(node.inputs[1], shape_of(node.inputs[0])[1])
    value = context.value(node.inputs[0])
    bends = [below_zero(leaky_relu, slope) for slope in slopes[value.channel_of].tolist()]
    return replace(value, curve=value.curve.bent(bends))


@rule("Clip")
def clip(context: Context, node: ir.Node) -> Value:
    (low,) = numbers_of(optional_input(node, 1)) or [-np.inf]
    (high,) = numbers_of(optional_input(node, 2)) or [np.inf]
    return bent(context.value(node.inputs[0]), Bend(np.clip, (low, high)))


@rule("Pow")
def power(context: Context, node: ir.Node) -> Value:
    exponents = set(numbers_of(node.inputs[1])) if is_constant(node.inputs[1]) else set()
    require(
        len(exponents) == 1 and exponents <= set(range(1, MAX_EXPONENT + 1)),
        f"its exponent is not one whole number from 1 to {MAX_EXPONENT}",
        retrained("use such a power, or an activation function"),
    )
    (exponent,) = exponents
    return bent(
        context.value(node.inputs[0]), Bend(np.power, (exponent,), RISING if exponent % 2 else TURNING)
    )


@rule("Max", "Min")
def bound(context: Context, node: ir.Node) -> Value:
    require(
        len(node.inputs) == 2 and any(map(is_constant, node.inputs)),
        "it does not compare one tensor with one constant",
        retrained("join tensors with Add or Concat"),
    )
    tensor, constant = sorted(node.inputs, key=is_constant)
    bounds, value = (
        per_channel(constant, shape_of(tensor)[1]),
        context.value(tensor),
    )
    function = np.maximum if node.op_type == "Max" else np.minimum
    return replace(
        value, curve=value.curve.bent([Bend(function, (each,)) for each in bounds[value.channel_of]])
    )
