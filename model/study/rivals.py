"""The generators that RDC-GAN is compared with. Like ours, they map pixels / 255 to pixels / 255."""

from torch import Tensor, nn

from sonoflow.model.networks.generators import GREY_SPREAD, convolution


def bicubic(image: Tensor) -> Tensor:
    return nn.functional.interpolate(image, scale_factor=4, mode="bicubic")


class SRCNN(nn.Module):
    """Dong et al., 2014: three layers that sharpen a bicubic enlargement."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            convolution(1, 64, 9), nn.ReLU(), convolution(64, 32, 1), nn.ReLU(), convolution(32, 1, 5)
        )

    def forward(self, image: Tensor) -> Tensor:
        return self.layers(bicubic(image) / GREY_SPREAD) * GREY_SPREAD


class Residual(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


class SRResNet(nn.Module):
    """Ledig et al., 2017: SRGAN's generator, a plain stack of residual blocks and two pixel shuffles."""

    def __init__(self, features: int, blocks: int) -> None:
        super().__init__()

        def normalised() -> list[nn.Module]:
            return [convolution(features, features), nn.BatchNorm2d(features)]

        def doubling() -> list[nn.Module]:
            return [convolution(features, 4 * features), nn.PixelShuffle(2), nn.PReLU()]

        stack = [Residual(*normalised(), nn.PReLU(), *normalised()) for _ in range(blocks)]
        self.layers = nn.Sequential(
            convolution(1, features, 9),
            nn.PReLU(),
            Residual(*stack, *normalised()),
            *doubling(),
            *doubling(),
            convolution(features, 1, 9),
        )

    def forward(self, image: Tensor) -> Tensor:
        return self.layers(image / GREY_SPREAD) * GREY_SPREAD


class OverBicubic(nn.Module):
    """Makes a generator learn a correction. A short run would otherwise be spent on reaching bicubic."""

    def __init__(self, generator: nn.Module) -> None:
        super().__init__()
        self.generator = generator

    def forward(self, image: Tensor) -> Tensor:
        return bicubic(image) + 0.1 * self.generator(image)
