"""Lowers a QONNX graph node by node, and lists every node that cannot be lowered.

Each method checks its node's own attributes before it touches its inputs, so that a refusal further up
does not hide the next one.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from onnx import NodeProto
from qonnx.core.modelwrapper import ModelWrapper

from sonoflow.board.errors import SonoflowError
from sonoflow.hw.lowering import values
from sonoflow.hw.lowering.curve import Curve, Integers, Reals
from sonoflow.hw.lowering.refusal import Refusal, require
from sonoflow.hw.lowering.source import QUANTIZERS, Source, option, padding
from sonoflow.hw.lowering.streams import Stream, StreamBuilder
from sonoflow.hw.lowering.values import EXACT_LIMIT, Value
from sonoflow.hw.ops.graph import Graph

MAX_CHANNELS = 4096
MAX_OPERAND_BITS = 12  # room for a few sums of 8-bit tensors
LAYERS = ("Conv", "ConvTranspose", "MaxPool")  # and joins; other nodes count to the layer before them
REMEDIES = {
    "AveragePool": "use a 2×2 MaxPool or a Conv with stride 2",
    "PRelu": "use LeakyRelu",
    "Pad": "use the convolution's own zero padding",
    **dict.fromkeys(["Sigmoid", "Tanh"], "leave it out: quantizers and the output clip anyway"),
    **dict.fromkeys(["InstanceNormalization", "LayerNormalization"], "use BatchNormalization"),
}


def layer_name(node_name: str) -> str:
    """PyTorch names a node for its scopes: /encoders.0/encoders.0.conv/Conv is encoders.0.conv."""
    *scopes, operator = node_name.strip("/").split("/")
    outermost = [
        scope for scope, inner in zip(scopes, [*scopes[1:], ""], strict=False) if not inner.startswith(scope)
    ]
    return ".".join(outermost) or operator


class RefusedUpstream(Exception):
    """An input comes from a node that was refused, so this node cannot be judged any further."""


class Lowering:
    def __init__(self, model: ModelWrapper, pixel_range: tuple[float, float], *, insert_zeros: bool) -> None:
        self.source = Source(model)
        self.build = StreamBuilder(*self.source.shape(self.source.input)[2:])
        self.black, self.pixel_step = pixel_range[0], (pixel_range[1] - pixel_range[0]) / 255
        self.insert_zeros = insert_zeros
        self.values = {
            self.source.input: Value.of(self.build.input, Curve.line(self.pixel_step, self.black, 1))
        }
        self.operators: dict[str, Callable[[NodeProto], Value]] = {
            "Conv": self.conv,
            "ConvTranspose": self.conv_transpose,
            "DepthToSpace": self.depth_to_space,
            "Resize": self.resize,
            "MaxPool": self.max_pool,
            "BatchNormalization": self.batch_norm,
            "Relu": self.relu,
            "LeakyRelu": self.relu,
            "Clip": self.clip,
            "Concat": self.concat,
            "Identity": lambda node: self.value(node.input[0]),
            **dict.fromkeys(["Add", "Sub", "Mul", "Div"], self.arithmetic),
            **dict.fromkeys(QUANTIZERS, self.quant),
        }

    def run(self) -> Graph:
        problems = []
        for index, node in enumerate(self.source.model.graph.node):
            if self.source.is_constant(node.output[0]):
                continue
            name = node.name or f"#{index}"
            if node.op_type in LAYERS or sum(not self.source.is_constant(x) for x in node.input) > 1:
                self.build.layer = layer_name(name)
            try:
                self.values[node.output[0]] = self.operators.get(node.op_type, self.unsupported)(node)
            except Refusal as refusal:
                problems.append(f"  {node.op_type} {name!r}: {refusal}")
            except RefusedUpstream:
                pass
        if problems:
            raise SonoflowError("\n".join(["The graph cannot be compiled:", *problems]))
        return self.finish()

    def finish(self) -> Graph:
        source, shape = self.build.input, self.source.shape(self.source.output)
        scale = shape[-1] // source.width
        if self.source.output not in self.values or shape != [
            1,
            1,
            scale * source.height,
            scale * source.width,
        ]:
            raise SonoflowError(
                f"The graph turns {source.width}×{source.height} pixels into a tensor of shape {shape}. "
                "It must give one channel, as large as the input or a whole multiple: pad every convolution."
            )
        result = self.values[self.source.output].affine(np.ones(1), np.full(1, -self.black))
        stream = values.quantized(self.build, result, self.pixel_step, 0, 255).stream
        if stream.high < 128 or stream == source:
            # The bus takes bytes, from a node.
            stream = self.build.threshold(
                stream, np.minimum(np.arange(1, 256), stream.high + 1)[None], 0, 255
            )
        return self.build.finish(stream)

    def value(self, tensor: str) -> Value:
        require(not self.source.is_constant(tensor), f"its input {tensor!r} is a constant", "fold it away")
        if tensor not in self.values:
            raise RefusedUpstream
        return self.values[tensor]

    def settled(self, tensor: str) -> Value:
        self.values[tensor] = values.settled(self.build, self.value(tensor))
        return self.values[tensor]

    def unsupported(self, node: NodeProto) -> Value:
        supported = ", ".join(name for name in self.operators if name not in ("IntQuant", "Identity"))
        raise Refusal(
            "no hardware block computes it", REMEDIES.get(node.op_type, f"rebuild it from {supported}")
        )

    def quant(self, node: NodeProto) -> Value:
        quantizer = self.source.quantizer(node)
        require(quantizer.bits <= 8, f"it has {quantizer.bits} bits", "use 2 to 8 bits")
        require(np.ptp(quantizer.scale) == 0, "its scale differs by channel", "scale activations per tensor")
        scale, shape = float(quantizer.scale.flat[0]), self.source.shape(node.input[0])
        if node.input[0] not in self.values and len(shape) == 4:
            # Whatever was refused above, the result is known well enough to judge the nodes below.
            stand_in = Stream("refused", shape[2], shape[3], shape[1], quantizer.low, quantizer.high)
            return Value.of(stand_in, Curve.line(scale, 0, shape[1]))
        value = self.value(node.input[0])
        return values.quantized(self.build, value, scale, quantizer.low, quantizer.high, quantizer.rounding)

    def relu(self, node: NodeProto) -> Value:
        slope = option(node, "alpha", 0.01) if node.op_type == "LeakyRelu" else 0
        require(slope >= 0, f"its slope {slope:g} is negative", "use a slope of 0 or more")
        value = self.value(node.input[0])
        result, unit = replace(value, curve=value.curve.leaky(slope)), value.curve.unit
        if slope == 0 and unit and value.stream.high < 256:  # still whole multiples of the unit
            return values.quantized(self.build, result, unit, 0, value.stream.high)
        return result

    def clip(self, node: NodeProto) -> Value:
        low, high = (
            self.source.constant(name).item() if name else option(node, attribute, None)
            for name, attribute in zip([*node.input[1:], "", ""], ("min", "max"), strict=False)
        )
        value = self.value(node.input[0])
        return replace(value, curve=value.curve.clipped(low, high))

    def batch_norm(self, node: NodeProto) -> Value:
        require(
            not option(node, "training_mode", 0), "it is in training mode", "call eval() before exporting"
        )
        weight, bias, mean, variance = (self.source.constant(name) for name in node.input[1:])
        variance = variance + option(node, "epsilon", 1e-5)
        require((variance > 0).all(), "its variance is not positive", "train the network again")
        gain = weight / np.sqrt(variance)
        return self.value(node.input[0]).affine(gain, bias - mean * gain)

    def arithmetic(self, node: NodeProto) -> Value:
        left, right = node.input
        flipped = self.source.is_constant(left)
        if not flipped and not self.source.is_constant(right):
            require(
                node.op_type in ("Add", "Sub"), "both its inputs depend on the image", "use Add or Concat"
            )
            return self.add(left, right, subtract=node.op_type == "Sub")
        constant = self.source.constant(left if flipped else right)
        require(
            math.prod(constant.shape[-2:]) == 1, "its constant varies over the image", "use one per channel"
        )
        require(
            node.op_type != "Div" or (constant.all() and not flipped),
            "it divides by the image or 0",
            "use Mul",
        )
        value = self.value(right if flipped else left)
        ones = np.ones(value.channel_of.max() + 1)
        require(constant.size in (1, len(ones)), "it broadcasts the image over channels", "use a 1×1 Conv")
        each = constant.ravel() * ones
        if node.op_type in ("Mul", "Div"):
            return value.affine(each if node.op_type == "Mul" else 1 / each, 0 * ones)
        if node.op_type == "Sub":
            return value.affine(-ones, each) if flipped else value.affine(ones, -each)
        return value.affine(ones, each)

    def add(self, left: str, right: str, *, subtract: bool) -> Value:
        shapes = self.source.shape(left), self.source.shape(right)
        require(shapes[0] == shapes[1], f"it broadcasts {shapes[0]} against {shapes[1]}", "add equal shapes")
        a, b = self.settled(left), self.settled(right)
        for name, part in ((left, a), (right, b)):
            require(
                part.curve.is_line,
                f"{name!r} is an activation with no quantizer",
                "quantize it before the sum",
            )
        return values.summed(self.build, a, replace(b, curve=b.curve.affine(-1 if subtract else 1, 0)))

    def concat(self, node: NodeProto) -> Value:
        require(option(node, "axis", 1) in (1, -3), "it does not join channels", "concatenate along axis 1")
        return values.joined(self.build, [self.settled(name) for name in node.input])

    def max_pool(self, node: NodeProto) -> Value:
        plain = option(node, "kernel_shape", []) == option(node, "strides", []) == [2, 2]
        plain = plain and not any(option(node, "pads", [])) and option(node, "dilations", [1, 1]) == [1, 1]
        require(plain, "it is not 2×2 with stride 2 and no padding", "use MaxPool2d(2)")
        value = values.rising(self.build, self.settled(node.input[0]))
        self.require_room(value.stream, [0] * 4, kernel=2, stride=2)
        return replace(value, stream=self.build.max_pool(value.stream))

    def resize(self, node: NodeProto) -> Value:
        before, after = self.source.shape(node.input[0]), self.source.shape(node.output[0])
        place = option(node, "coordinate_transformation_mode", "half_pixel")
        rounding = option(node, "nearest_mode", "round_prefer_floor")
        if place == "asymmetric":
            repeats = rounding in ("floor", "round_prefer_floor")
        else:
            repeats = place in ("half_pixel", "pytorch_half_pixel") and rounding.startswith("round")
        repeats = repeats and option(node, "mode", "nearest") == "nearest"
        doubles = after == [*before[:2], *(2 * side for side in before[2:])]
        require(
            repeats and doubles,
            "it is not a nearest resize by 2",
            "use Upsample(scale_factor=2, mode='nearest')",
        )
        value = self.value(node.input[0])
        return replace(value, moves=(*value.moves, self.build.resize))

    def depth_to_space(self, node: NodeProto) -> Value:
        block, value = option(node, "blocksize", 2), self.value(node.input[0])
        channels = np.arange(value.channel_of.max() + 1)
        if option(node, "mode", "DCR") == "CRD":
            order, channel_of = channels.reshape(-1, block**2).T.ravel(), value.channel_of // block**2
        else:
            order, channel_of = channels, value.channel_of % (len(channels) // block**2)
        moves = partial(self.build.shuffle, order=order), partial(self.build.depth_to_space, block=block)
        return replace(value, channel_of=channel_of, moves=value.moves + moves) if block > 1 else value

    def conv(self, node: NodeProto) -> Value:
        weights, scales = self.weights(node, output_axis=0)
        kernel, strides = weights.shape[2], option(node, "strides", [1, 1])
        require(kernel <= 5, f"its kernel is {kernel}×{kernel}", "use 1×1 to 5×5, or stack two convolutions")
        require(strides in ([1, 1], [2, 2]), f"its strides are {strides}", "use stride 1 or 2")
        pads = padding(node, kernel=kernel, stride=strides[0])
        require(max(pads) < kernel, f"its padding {pads} is as wide as its kernel", "pad less")
        stream, curve = self.operand(node, scales)
        self.require_room(stream, pads, kernel=kernel, stride=strides[0])
        windows = self.build.windows(stream, kernel, strides[0], pads)
        return Value.of(self.multiply(windows, weights, windows.height * windows.width * weights.size), curve)

    def conv_transpose(self, node: NodeProto) -> Value:
        weights, scales = self.weights(node, output_axis=1)
        outputs, inputs, kernel, _ = weights.shape
        taps, crop = kernel // 2, kernel // 2 - 1
        doubles = (
            option(node, "strides", []) == [2, 2] and padding(node, kernel=kernel, stride=2) == [crop] * 4
        )
        require(
            kernel in (2, 4) and doubles and not any(option(node, "output_padding", [])),
            "it is neither 2×2 with no padding nor 4×4 with padding 1, at stride 2",
            "use one of those two",
        )
        stream, curve = self.operand(node, scales)
        self.require_room(stream, [crop] * 4, kernel=taps, stride=1)
        useful_macs = stream.height * stream.width * weights.size
        if self.insert_zeros:
            windows = self.build.windows(self.build.insert_zeros(stream), kernel, 1, [taps] * 4)
            return Value.of(self.multiply(windows, weights[..., ::-1, ::-1], useful_macs), curve)
        # Each of the four pixels in a 2×2 output block sees only its own quarter of the kernel.
        phases = weights.reshape(outputs, inputs, taps, 2, taps, 2)[:, :, ::-1, :, ::-1]
        phases = phases.transpose(3, 5, 0, 1, 2, 4).reshape(4 * outputs, inputs, taps, taps)
        sums = self.multiply(self.build.windows(stream, taps, 1, [crop] * 4), phases, useful_macs)
        channel_of = np.tile(np.arange(outputs), 4)
        spread = partial(self.build.depth_to_space, block=2, crop=crop)
        return Value(sums, curve.take(channel_of), channel_of, (spread,))

    def weights(self, node: NodeProto, *, output_axis: int) -> tuple[Integers, Reals]:
        require(option(node, "group", 1) == 1, "it is grouped or depthwise", "use groups=1")
        require(
            option(node, "dilations", [1, 1]) == [1, 1], "it is dilated or not 2-D", "use 2-D with dilation=1"
        )
        weights, scales = self.source.weights(node.input[1], output_axis=output_axis)
        require(weights.shape[2] == weights.shape[3], "its kernel is not square", "use a square kernel")
        require(max(weights.shape) <= MAX_CHANNELS, f"it has over {MAX_CHANNELS} channels", "use fewer")
        return weights, scales

    def operand(self, node: NodeProto, weight_scales: Reals) -> tuple[Stream, Curve]:
        """A convolution's integer input, and the curve of its sums."""
        bias = self.source.constant(node.input[2]) if any(node.input[2:]) else 0
        value = self.settled(node.input[0])
        if value.curve.unit is None or value.stream.datatype.bitwidth() > MAX_OPERAND_BITS:
            origin = self.source.producers.get(node.input[0])
            if (
                origin
                and origin.op_type in ("Concat", "Add")
                and not any(map(self.source.is_constant, origin.input))
            ):
                raise Refusal(
                    f"its input joins {' and '.join(map(repr, origin.input))}, which do not share a scale",
                    f"give them one quantizer, or put a quantizer after the {origin.op_type}",
                )
            raise Refusal(
                f"its input {node.input[0]!r} is not quantized", "put a QuantIdentity or QuantReLU before it"
            )
        return value.stream, Curve.line(value.curve.unit * weight_scales, bias, len(weight_scales))

    def multiply(self, windows: Stream, weights: Integers, useful_macs: int) -> Stream:
        matrix = weights.transpose(2, 3, 1, 0).reshape(-1, len(weights))
        require(
            len(matrix) == windows.channels,
            "its weights do not match its input's channels",
            "export it again",
        )
        sums = self.build.matrix(windows, matrix, useful_macs)
        require(sums.high < EXACT_LIMIT, "its sums can exceed 24 bits", "use fewer bits or input channels")
        return sums

    @staticmethod
    def require_room(stream: Stream, pads: list[int], *, kernel: int, stride: int) -> None:
        """FINN's window generator needs two windows each way, and tiling needs whole strides."""
        size = f"{stream.width}×{stream.height}"
        top, left, bottom, right = pads
        room = min(top + stream.height + bottom, left + stream.width + right) >= kernel + stride
        require(room or kernel == stride == 1, f"its input is only {size}", "use a larger frame")
        whole = stream.height % stride == stream.width % stride == 0
        require(
            whole, f"its stride does not divide its input of {size}", "use a frame that every stride divides"
        )
