"""Reads the constants, quantizers and weights of a tidy graph, and refuses what no block can take."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import prod

import numpy as np
import onnx_ir as ir

from sonoflow.hw.lowering.curve import Integers, Reals
from sonoflow.hw.lowering.nodes import QUANTIZERS, is_constant, option, producer, stored
from sonoflow.hw.lowering.quantizer import Quantizer, read_quantizer
from sonoflow.hw.lowering.refusal import Refusal, require, retrained
from sonoflow.hw.lowering.tidy.constants import evaluate


@dataclass(frozen=True)
class Weights:
    """Each weight is its level times its scale. The quantizer allows levels from `low` to `high`."""

    levels: Integers
    scales: Reals  # of the same shape
    low: int
    high: int
    is_symmetric: bool  # with no zero point, and within a signed byte

    def arranged(self, arrange: Callable[[np.ndarray], np.ndarray]) -> "Weights":
        return replace(self, levels=arrange(self.levels), scales=arrange(self.scales))


def reals_of(tensor: ir.Value) -> Reals:
    values = _evaluated(tensor).astype(np.float64)
    require(
        np.isfinite(values).all(), f"{tensor.name!r} holds NaN or infinite values", "train the network again"
    )
    return values


def _evaluated(tensor: ir.Value) -> np.ndarray:
    require(is_constant(tensor), f"{tensor.name!r} depends on the image", retrained("make it a parameter"))
    if node := producer(tensor, *QUANTIZERS):
        quantizer = quantizer_of(node)
        return quantizer.levels(reals_of(node.inputs[0])) * quantizer.scale
    if node := tensor.producer():
        require(
            not node.domain,
            f"{tensor.name!r} comes from a {node.op_type} node",
            retrained("use an integer quantizer"),
        )
        inputs = {each.name: _evaluated(each) for each in node.inputs if each}
        return evaluate(node, inputs)[tensor.index()]
    return stored(tensor)


def numbers_of(tensor: ir.Value | None) -> list[float]:
    """A node's settings, which may be infinite. An input that is left out has none."""
    return _evaluated(tensor).ravel().tolist() if tensor else []


def per_channel(tensor: ir.Value, channels: int) -> Reals:
    """A constant that is broadcast over an image."""
    values = reals_of(tensor)
    require(
        prod(values.shape[-2:]) == 1,
        "its constant varies over the image",
        retrained("use one value for each channel"),
    )
    require(
        values.size in (1, channels) and values.size == prod(values.shape[-3:]) and values.ndim <= 4,
        "it broadcasts the image over more channels",
        "repeat the image with torch.cat first",
    )
    return np.broadcast_to(values.ravel(), channels)


def quantizer_of(node: ir.Node) -> Quantizer:
    require(
        node.op_type != "BipolarQuant" or np.isfinite(numbers_of(node.inputs[1])).all(),
        "its 1-bit quantizer has an infinite scale, as Brevitas's integer quantizers do at bit_width=1",
        "use a binary quantizer, such as SignedBinaryWeightPerTensorConst, and train the network again",
    )
    return read_quantizer(node, [reals_of(setting) for setting in node.inputs[1:]])


def weights_of(tensor: ir.Value) -> Weights:
    if transpose := producer(tensor, "Transpose"):
        return weights_of(transpose.inputs[0]).arranged(
            lambda x: x.transpose(option(transpose, "perm", None))
        )
    if not (node := producer(tensor, *QUANTIZERS)):
        if other := tensor.producer():
            raise Refusal(
                f"its weights come from a {other.op_type} node",
                retrained("take them straight from an integer quantizer of 1 to 8 bits"),
            )
        raise Refusal(
            "its weights are not quantized",
            "give the float network to `sonoflow quantize` with your images, which approximates it, or "
            "train it with Brevitas's QuantConv2d and QuantConvTranspose2d",
        )
    quantizer, reals = quantizer_of(node), reals_of(node.inputs[0])
    require(quantizer.bits <= 8, f"its weights have {quantizer.bits} bits", retrained("use 1 to 8 bits"))
    scales = np.broadcast_to(quantizer.scale, reals.shape)
    is_symmetric = not quantizer.has_zero_point and quantizer.high < 128
    return Weights(quantizer.levels(reals), scales, quantizer.low, quantizer.high, is_symmetric)
