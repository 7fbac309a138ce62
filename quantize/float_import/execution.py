"""Runs a graph in torch, so that gradients reach its constants."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import onnx_ir as ir
import torch
from brevitas.function.ops import max_int, min_int
from brevitas.function.ops_ste import round_ste
from torch import Tensor
from torch.nn import functional

from sonoflow.hw.lowering.nodes import options_of, stored
from sonoflow.hw.lowering.onnx_graph import OnnxGraph

Options = Mapping[str, Any]  # a node's attributes


def constants_of(graph: OnnxGraph) -> dict[ir.Value, Tensor]:
    return {each: torch.tensor(stored(each)) for each in graph.nodes.initializers.values()}


def run(
    graph: OnnxGraph, constants: Mapping[ir.Value, Tensor], images: Tensor, *, quantized: bool = True
) -> dict[ir.Value, Tensor]:
    """Every tensor of the graph."""
    tensors = {**constants, graph.input: images}
    for node in graph.nodes:
        tensors[node.outputs[0]] = compute(node, tensors, quantized=quantized)
    return tensors


def compute(node: ir.Node, tensors: Mapping[ir.Value, Tensor], *, quantized: bool = True) -> Tensor:
    if node.op_type == "Quant" and not quantized:
        return tensors[node.inputs[0]]
    inputs = [tensors[each] if each else None for each in node.inputs]
    return OPERATIONS[node.op_type](options_of(node), *inputs)


def real_output(graph: OnnxGraph) -> ir.Value:
    """The picture, or the scores from which a class is chosen."""
    return graph.nodes[-1].inputs[0] if graph.gives_classes else graph.output


def windows(options: Options, x: Tensor, kernel: Sequence[int]) -> Tensor:
    """What a convolution's weights multiply, as (images, channels × taps, pixels)."""
    return functional.unfold(_padded(options, x), tuple(kernel), **_spacing(options))


def integer_range(options: Options, bits: Tensor) -> tuple[int, int]:
    kind = bool(options["signed"]), bool(options["narrow"]), bits
    return int(min_int(*kind)), int(max_int(*kind))


def _quant(options: Options, x: Tensor, scale: Tensor, _zero_point: Tensor, bits: Tensor) -> Tensor:
    return round_ste((x / scale).clamp(*integer_range(options, bits))) * scale


def _padded(options: Options, x: Tensor, value: float = 0) -> Tensor:
    top, left, bottom, right = options.get("pads", [0] * 4)
    return functional.pad(x, (left, right, top, bottom), value=value)


def _spacing(options: Options) -> dict[str, Any]:
    return {"stride": options.get("strides", 1), "dilation": options.get("dilations", 1)}


def _conv(options: Options, x: Tensor, weights: Tensor, bias: Tensor | None = None) -> Tensor:
    return functional.conv2d(_padded(options, x), weights, bias, groups=options["group"], **_spacing(options))


def _conv_transpose(options: Options, x: Tensor, weights: Tensor, bias: Tensor | None = None) -> Tensor:
    extra = options.get("output_padding", 0)
    whole = functional.conv_transpose2d(
        x, weights, bias, output_padding=extra, groups=options["group"], **_spacing(options)
    )
    return _padded({"pads": [-side for side in options.get("pads", [0] * 4)]}, whole)


def _max_pool(options: Options, x: Tensor) -> Tensor:
    return functional.max_pool2d(
        _padded(options, x, -torch.inf), options["kernel_shape"], **_spacing(options)
    )


def _average_pool(options: Options, x: Tensor) -> Tensor:
    padding, with_padding = options.get("pads", [0] * 4)[:2], bool(options["count_include_pad"])
    return functional.avg_pool2d(
        x, options["kernel_shape"], options.get("strides", 1), padding, count_include_pad=with_padding
    )


def _pad(options: Options, x: Tensor, pads: Tensor, value: Tensor | None = None) -> Tensor:
    _, _, top, left, _, _, bottom, right = pads.tolist()
    mode = "replicate" if options["mode"] == "edge" else options["mode"]
    return functional.pad(x, (left, right, top, bottom), mode, None if value is None else value.item())


def _resize(options: Options, x: Tensor, _roi: None, factors: Tensor) -> Tensor:
    (tall, wide), (height, width) = factors[2:].int().tolist(), x.shape[2:]
    if options["mode"] == "nearest":
        return functional.interpolate(x, scale_factor=(tall, wide))
    if options["coordinate_transformation_mode"] != "asymmetric":
        return functional.interpolate(x, scale_factor=(tall, wide), mode="bilinear")
    # The first pixel of each block lies on an input pixel, as the corners do with align_corners.
    extended, size = functional.pad(x, (0, 1, 0, 1), "replicate"), (tall * height + 1, wide * width + 1)
    return functional.interpolate(extended, size, mode="bilinear", align_corners=True)[..., :-1, :-1]


def _depth_to_space(options: Options, x: Tensor) -> Tensor:
    block = options["blocksize"]
    if options["mode"] == "DCR":
        x = functional.channel_shuffle(x, block**2)
    return functional.pixel_shuffle(x, block)


def _space_to_depth(options: Options, x: Tensor) -> Tensor:
    return functional.channel_shuffle(functional.pixel_unshuffle(x, options["blocksize"]), x.shape[1])


def _batch_norm(options: Options, x: Tensor, gain: Tensor, bias: Tensor, mean: Tensor, var: Tensor) -> Tensor:
    return functional.batch_norm(x, mean, var, gain, bias, eps=options["epsilon"])


OPERATIONS: dict[str, Callable[..., Tensor]] = {
    "Quant": _quant,
    "Conv": _conv,
    "ConvTranspose": _conv_transpose,
    "MaxPool": _max_pool,
    "AveragePool": _average_pool,
    "Pad": _pad,
    "Resize": _resize,
    "DepthToSpace": _depth_to_space,
    "SpaceToDepth": _space_to_depth,
    "BatchNormalization": _batch_norm,
    "Gather": lambda _, x, channels: x.index_select(1, channels % x.shape[1]),
    "Concat": lambda _, *parts: torch.cat(parts, 1),
    "ArgMax": lambda _, x: x.max(1, keepdim=True).indices,
    "Add": lambda _, a, b: a + b,
    "Sub": lambda _, a, b: a - b,
    "Mul": lambda _, a, b: a * b,
    "Div": lambda _, a, b: a / b,
    "Pow": lambda _, a, b: a ** b.flatten()[0].item(),
    "Max": lambda _, a, b: a.clamp(min=b),
    "Min": lambda _, a, b: a.clamp(max=b),
    "Neg": lambda _, x: -x,
    "Erf": lambda _, x: x.erf(),
    "HardSwish": lambda _, x: functional.hardswish(x),
    "Relu": lambda _, x: x.relu(),
    "LeakyRelu": lambda options, x: functional.leaky_relu(x, options["alpha"]),
    "PRelu": lambda _, x, slope: x.relu() + slope * x.clamp(max=0),
    "Clip": lambda _, x, low=None, high=None: x if low is high is None else x.clamp(low, high),
    "Sigmoid": lambda _, x: x.sigmoid(),
    "Gelu": lambda options, x: functional.gelu(x, approximate=options.get("approximate", "none")),
    "Elu": lambda options, x: functional.elu(x, options["alpha"]),
    "Softplus": lambda _, x: functional.softplus(x),
    "Mish": lambda _, x: functional.mish(x),
    "Abs": lambda _, x: x.abs(),
    "Tanh": lambda _, x: x.tanh(),
    "HardSigmoid": lambda options, x: (options["alpha"] * x + options["beta"]).clamp(0, 1),
}
