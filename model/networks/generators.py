"""The generators. Each maps pixels / 255 to pixels / 255, and pads with black as the hardware does."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import pairwise
from typing import Any, cast

import torch
from torch import Tensor, nn

from sonoflow.model.networks.architecture import SKIPS, Architecture
from sonoflow.model.networks.tone_curve import KNOT_SPACING, KNOTS, NUDGE, ToneCurve

LEAKY_SLOPE = 0.2
# Scans vary by about this much of the grey range. Scaling by it lets every layer work near unit size.
GREY_SPREAD = 0.125
GATE_SPREAD = 0.25
# The share of the gradient that passes a clip, so that a gate that is stuck open or shut can still learn.
CLIP_LEAK = 0.02


class Stream(nn.Identity):
    """Marks a tensor that travels between layers as integers, where the quantized twin has a quantizer.

    Tensors that are concatenated pass through the same instance, and so share a scale.
    """

    def __init__(self, *, signed: bool) -> None:
        super().__init__()
        self.signed = signed


class Tone(nn.Module):
    """A tone curve as a chain of bends, none of which falls, so that the compiler makes thresholds of it."""

    def __init__(self, curve: ToneCurve) -> None:
        super().__init__()
        self.curve = curve
        self.levels: nn.Module = nn.Hardtanh(0, 1)  # in the quantized twin, a quantizer to 256 levels

    def forward(self, image: Tensor) -> Tensor:
        if self.training:  # training's views are in the curve's own greys already
            return image
        levels = self.curve.levels
        slopes = [(high - low) / KNOT_SPACING for low, high in pairwise(levels)]
        # The line of the brightest stretch, bent at each knot in turn to the slope of the stretch below.
        grey = (255 * image - int(KNOTS[-1])) * slopes[-1] + levels[-1]
        for level, (below, above) in reversed([*zip(levels[1:-1], pairwise(slopes), strict=True)]):
            grey = nn.functional.leaky_relu(grey - level, below / above) + level
        return self.levels((grey + NUDGE) / 255)


class Generator(nn.Module):
    """The first layer registered reads the image. The last one makes the output, from `last_stream`."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        self.pixels: nn.Module = nn.Identity()  # the quantized twin's input quantizer

    def last_stream(self) -> nn.Module:
        raise NotImplementedError


def convolution(inputs: int, outputs: int, size: int = 3, *, stride: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, size, stride, padding=size // 2)


def upscaler(inputs: int, outputs: int) -> nn.ConvTranspose2d:
    """Starts as a bilinear enlargement of mixed channels, so that there is no checkerboard to unlearn."""
    layer = nn.ConvTranspose2d(inputs, outputs, 4, stride=2, padding=1)
    taps = torch.tensor([0.25, 0.75, 0.75, 0.25])
    with torch.no_grad():
        layer.weight.copy_(torch.randn(inputs, outputs, 1, 1) * torch.outer(taps, taps) / inputs**0.5)
    return layer


class Stage(nn.Sequential):
    """A convolution, its batch norm and a ReLU."""

    def forward(self, x: Tensor) -> Tensor:
        layer, norm, activation = cast(Iterable[Any], self)
        if norm.training or not self.training or type(layer) not in (nn.Conv2d, nn.ConvTranspose2d):
            return super().forward(x)
        # A fixed norm only scales the kernel and adds a bias. Folded in, it saves a fifth of a training step.
        gain = norm.weight * torch.rsqrt(norm.running_var + norm.eps)
        kernel = layer.weight * gain.reshape((1, -1, 1, 1) if layer.transposed else (-1, 1, 1, 1))
        convolve = nn.functional.conv_transpose2d if layer.transposed else nn.functional.conv2d
        return activation(
            convolve(x, kernel, norm.bias - gain * norm.running_mean, layer.stride, layer.padding)
        )


class Gate(nn.Module):
    """Mixes the input with the network's estimate, pixel by pixel.

    Where the gate is fully open the input passes exactly, which narrow features at half the resolution
    could never reproduce. That is how lettering, lines and already clean tissue come through unharmed.
    """

    gains: Tensor
    offsets: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.levels: nn.Module = nn.Hardtanh(0, 1)  # in the quantized twin, a quantizer to 256 levels
        for name, values in (("gains", [GREY_SPREAD, GATE_SPREAD]), ("offsets", [2 * GREY_SPREAD, 0.5])):
            self.register_buffer(name, torch.tensor(values).reshape(1, 2, 1, 1), persistent=False)

    def forward(self, channels: Tensor, image: Tensor) -> Tensor:
        unclipped = channels.contiguous() * self.gains + self.offsets
        levels = self.levels(unclipped)
        if self.training:
            levels = levels + CLIP_LEAK * (unclipped - unclipped.detach())
        estimate, gate = levels.split(1, dim=1)
        return estimate + gate * (image - estimate)


@contextmanager
def watching_gates(network: nn.Module) -> Iterator[list[Tensor]]:
    """Collects the estimate and the gate, before their clip, from each run of a gated network."""
    seen: list[Tensor] = []
    with ExitStack() as hooks:
        for gate in (module for module in network.modules() if isinstance(module, Gate)):
            hooks.enter_context(gate.levels.register_forward_pre_hook(lambda _, x: seen.append(x[0])))
        yield seen


class UNet(Generator):
    """The SSC U-Net, the U-Net and the encoder-decoder, which differ only in their skips."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__(architecture)

        def stage(layer: nn.Conv2d | nn.ConvTranspose2d) -> nn.Sequential:
            norm = nn.BatchNorm2d(layer.out_channels)
            if architecture.paper:
                return nn.Sequential(layer, nn.LeakyReLU(LEAKY_SLOPE), norm)
            layer.bias = None  # the batch norm would cancel it
            return Stage(layer, norm, nn.ReLU(inplace=True))

        narrow, middle, wide = architecture.widths
        self.skips = SKIPS[architecture.name]
        joined = [2 if depth < self.skips else 1 for depth in range(3)]
        self.encoders = nn.ModuleList(
            stage(convolution(*channels, stride=2))
            for channels in ((1, narrow), (narrow, middle), (middle, wide))
        )
        self.bottleneck = stage(convolution(wide, wide))
        self.decoders = nn.ModuleList(
            [
                stage(upscaler(joined[0] * wide, middle)),
                stage(upscaler(joined[1] * middle, narrow)),
                upscaler(joined[2] * narrow, 2 if architecture.gated else 1),
            ]
        )
        self.encoded = nn.ModuleList(Stream(signed=architecture.paper) for _ in range(3))
        self.decoding = nn.ModuleList(
            self.encoded[2 - depth] if depth < self.skips else Stream(signed=architecture.paper)
            for depth in range(3)
        )
        self.gate = Gate() if architecture.gated else None
        self.tone = Tone(architecture.tone) if architecture.tone else nn.Identity()

    def last_stream(self) -> nn.Module:
        return self.decoding[-1]

    def forward(self, image: Tensor) -> Tensor:
        image = self.tone(self.pixels(image))
        x, encodings = image, []
        for encoder, stream in zip(self.encoders, self.encoded, strict=True):
            x = stream(encoder(x))
            encodings.append(x)
        x = self.bottleneck(x)
        for depth, (stream, decoder) in enumerate(zip(self.decoding, self.decoders, strict=True)):
            x = stream(x)
            x = decoder(torch.cat([encodings.pop(), x], 1) if depth < self.skips else x)
        if self.gate is None:
            return x * GREY_SPREAD + 2 * GREY_SPREAD
        return self.gate(x, image)


class DenseBlock(nn.Module):
    """Each layer sees all before it, and a 1×1 convolution of them all is added to the block's input."""

    def __init__(self, features: int, growth: int, layers: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(convolution(features + n * growth, growth) for n in range(layers))
        self.fusion = convolution(features + layers * growth, features, 1)

    def forward(self, x: Tensor, stream: nn.Module) -> Tensor:
        maps = [x]
        for layer in self.layers:
            maps.append(stream(layer(torch.cat(maps, 1) if len(maps) > 1 else x).relu()))
        return stream(x + self.fusion(torch.cat(maps, 1)))


class ResidualDenseNetwork(Generator):
    """RDC-GAN's generator, which enlarges four times."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__(architecture)
        features, growth = architecture.widths
        self.first = convolution(1, features)
        self.second = convolution(features, features)
        self.blocks = nn.ModuleList(
            DenseBlock(features, growth, architecture.layers) for _ in range(architecture.blocks)
        )
        if architecture.fusion:
            self.fusion = nn.Sequential(
                convolution(architecture.blocks * features, features, 1),
                Stream(signed=True),
                convolution(features, features),
            )
        self.upscalers = nn.ModuleList([upscaler(features, features), upscaler(features, 1)])
        self.shallow = Stream(signed=False)
        self.dense = Stream(signed=True)  # concatenations chain all the blocks' tensors to one scale
        self.summed = Stream(signed=True)
        self.doubled = Stream(signed=False)
        if not architecture.paper:
            # The grey level takes the bypass, so the features start blind to it, and the detail near zero.
            with torch.no_grad():
                self.first.weight -= self.first.weight.mean((2, 3), keepdim=True)
                self.upscalers[1].get_parameter("weight").mul_(0.1)

    def last_stream(self) -> nn.Module:
        return self.doubled

    def forward(self, image: Tensor) -> Tensor:
        image = self.pixels(image)
        first = self.shallow((self.first(image) / GREY_SPREAD).relu())
        x = second = self.dense(self.second(first).relu())
        levels = []
        for block in self.blocks:
            x = block(x, self.dense)
            levels.append(x)
        if self.architecture.fusion:
            x = self.fusion(torch.cat(levels, 1))
        x = self.summed(first + second + x)
        x = self.upscalers[1](self.doubled(self.upscalers[0](x).relu())) * GREY_SPREAD
        if self.architecture.paper:
            return x
        # Six-bit features cannot carry an eight-bit grey level, so they carry only the detail.
        return x + doubled(doubled(image))


def doubled(image: Tensor) -> Tensor:
    return nn.functional.interpolate(image, scale_factor=2.0, mode="nearest")


def create(architecture: Architecture, *, seed: int = 0) -> Generator:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        return UNet(architecture) if architecture.name in SKIPS else ResidualDenseNetwork(architecture)
