"""A generator's quantized twin: the same module, with Brevitas layers for its convolutions and streams."""

import copy

import torch
from brevitas.core.function_wrapper import TensorClamp
from brevitas.inject.enum import RestrictValueType, ScalingImplType
from brevitas.nn import QuantConv2d, QuantConvTranspose2d, QuantIdentity
from brevitas.quant import Int8ActPerTensorFloat, Int8WeightPerChannelFloat, Uint8ActPerTensorFloat
from torch import Tensor, nn

from sonoflow.board.errors import UsageError
from sonoflow.model.networks.generators import Gate, Generator, Stream, Tone
from sonoflow.quantize.precision import Precision

Convolution = nn.Conv2d | nn.ConvTranspose2d

# Learned as logarithms, so that one learning rate suits scales of any size.
LEARNED = {"scaling_impl_type": ScalingImplType.PARAMETER, "restrict_scaling_type": RestrictValueType.LOG_FP}


def assign_bits(network: Generator, precision: Precision) -> dict[str, int]:
    """The bits of every convolution's weights and of every stream, by the module's name."""
    layers = [name for name, module in network.named_modules() if isinstance(module, Convolution)]
    streams = [name for name, module in network.named_modules() if isinstance(module, Stream)]
    bits = dict.fromkeys(layers, precision.weights) | dict.fromkeys(streams, precision.activations)
    last = next(name for name in streams if network.get_submodule(name) is network.last_stream())
    bits |= {layers[0]: precision.end_weights, layers[-1]: precision.end_weights, last: precision.last_input}
    if unknown := precision.overrides.keys() - bits.keys():
        raise UsageError(f"The network has no {', '.join(sorted(unknown))}. It has {', '.join(bits)}.")
    return bits | precision.overrides


def _quantized_layer(layer: Convolution, bits: int, limits: Tensor | None) -> nn.Module:
    kind = QuantConvTranspose2d if layer.transposed else QuantConv2d
    shape = (1, -1, 1, 1) if layer.transposed else (-1, 1, 1, 1)
    twin = kind(
        layer.in_channels,
        layer.out_channels,
        layer.kernel_size,
        stride=layer.stride,
        padding=layer.padding,
        bias=layer.bias is not None,
        weight_quant=Int8WeightPerChannelFloat.let(
            bit_width=bits,
            scaling_init=(torch.ones(layer.out_channels) if limits is None else limits).reshape(shape),
            tensor_clamp_impl=TensorClamp,  # so that a clipped weight pulls its scale up
            **LEARNED,
        ),
    )
    twin.weight, twin.bias = layer.weight, layer.bias
    return twin


def _quantized_stream(stream: Stream, bits: int, limit: Tensor | None) -> nn.Module:
    kind = Int8ActPerTensorFloat if stream.signed else Uint8ActPerTensorFloat
    return QuantIdentity(
        kind.let(bit_width=bits, scaling_init=1.0 if limit is None else limit.item(), **LEARNED)
    )


def _grey_levels() -> nn.Module:
    """Rounds 0..1 to the 256 levels of a pixel."""
    return QuantIdentity(
        Uint8ActPerTensorFloat.let(scaling_impl_type=ScalingImplType.CONST, scaling_init=1.0)
    )


def quantized_twin(network: Generator, bits: dict[str, int], limits: dict[str, Tensor]) -> Generator:
    """`limits` are the values at which the quantizers clip. Leave them empty if weights will be loaded."""
    twin = copy.deepcopy(network)
    replacements: dict[nn.Module, nn.Module] = {}
    for name, module in twin.named_modules():
        if isinstance(module, Convolution):
            replacements[module] = _quantized_layer(module, bits[name], limits.get(name))
        elif isinstance(module, Stream):
            replacements[module] = _quantized_stream(module, bits[name], limits.get(name))
    for name, module in list(twin.named_modules(remove_duplicate=False)):
        if module in replacements:
            twin.set_submodule(name, replacements[module])
    twin.pixels = _grey_levels()
    for in_grey in [module for module in twin.modules() if isinstance(module, Gate | Tone)]:
        in_grey.levels = _grey_levels()
    return twin.train(network.training)
