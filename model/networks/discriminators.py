"""The discriminators. From the generator's input and an image, each gives logits that the image is real."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from sonoflow.model.networks.generators import LEAKY_SLOPE, convolution


class PatchDiscriminator(nn.Sequential):
    """The SSC U-Net's: judges each 70×70 neighbourhood, beside the input that it should match."""

    def __init__(self, width: int) -> None:
        super().__init__(nn.Conv2d(2, width, 4, 2, 1), nn.LeakyReLU(LEAKY_SLOPE))
        for inputs, stride in ((width, 2), (2 * width, 2), (4 * width, 1)):
            self.append(nn.Conv2d(inputs, 2 * inputs, 4, stride, 1, bias=False))
            self.extend([nn.BatchNorm2d(2 * inputs), nn.LeakyReLU(LEAKY_SLOPE)])
        self.append(nn.Conv2d(8 * width, 1, 4, 1, 1))

    def forward(self, low: Tensor, image: Tensor) -> Tensor:  # type: ignore[override]
        pair = torch.cat([low, image], 1).contiguous(memory_format=torch.channels_last)
        return super().forward(2 * pair - 1)


class ResidualBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int, *, pool: bool) -> None:
        super().__init__()
        self.body = nn.Sequential(
            convolution(inputs, outputs), nn.LeakyReLU(LEAKY_SLOPE), convolution(outputs, outputs)
        )
        self.shortcut = convolution(inputs, outputs, 1)
        self.end = nn.Sequential(
            nn.AvgPool2d(2, ceil_mode=True) if pool else nn.Identity(), nn.LeakyReLU(LEAKY_SLOPE)
        )

    def forward(self, x: Tensor) -> Tensor:
        return self.end(self.body(x) + self.shortcut(x))


class ProjectionDiscriminator(nn.Module):
    """RDC-GAN's: eight residual blocks, with the third's output projected on the small image."""

    def __init__(self, width: int, *, projection: bool) -> None:
        super().__init__()
        channels = [1, *(width * factor for factor in (1, 1, 2, 2, 4, 8, 16, 16))]
        pools = (True, True, False, True, True, True, True, False)
        blocks = [
            ResidualBlock(*pair, pool=pool) for pair, pool in zip(pairwise(channels), pools, strict=True)
        ]
        self.front = nn.Sequential(*blocks[:3])
        self.back = nn.Sequential(*blocks[3:], nn.AdaptiveAvgPool2d(1), convolution(channels[-1], 1, 1))
        self.embedding = convolution(channels[3], 1) if projection else None

    def forward(self, low: Tensor, image: Tensor) -> Tensor:
        features = self.front(2 * image - 1)
        logits = self.back(features)
        if self.embedding is None:
            return logits
        return logits + (self.embedding(features) * (2 * low - 1)).mean((2, 3), keepdim=True)


def create_discriminator(*, scale: int, width: int, projection: bool = True, seed: int = 0) -> nn.Module:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        if scale == 1:
            return PatchDiscriminator(width)
        return ProjectionDiscriminator(width, projection=projection)
