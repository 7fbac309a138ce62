"""The networks' names and sizes. Needs no torch, so that a build can plan without it."""

from dataclasses import dataclass

from sonoflow.board.errors import UsageError
from sonoflow.model.networks.tone_curve import ToneCurve

# Counted from the deepest encoder.
SKIPS = {"ssc-unet": 1, "unet": 3, "encoder-decoder": 0}
NAMES = (*SKIPS, "rdc-gan")


@dataclass(frozen=True)
class Architecture:
    """All that decides a generator's shape."""

    name: str
    widths: tuple[int, ...]  # the three encoders' channels; for rdc-gan, its features and growth
    paper: bool = False  # the paper's layers, with none of our departures for the hardware's sake
    blocks: int = 0  # rdc-gan: residual dense blocks
    layers: int = 0  # rdc-gan: convolutions in a block
    fusion: bool = True  # rdc-gan: global feature fusion
    gated: bool = False  # the U-Nets: a second output channel says how much of each input pixel to keep
    tone: ToneCurve | None = None  # the U-Nets: a user's cart's, applied before the first layer

    def __post_init__(self) -> None:
        if self.name not in NAMES:
            raise UsageError(f"There is no network called {self.name}. The networks are {', '.join(NAMES)}.")
        count = 3 if self.name in SKIPS else 2
        if len(self.widths) != count or min(self.widths) < 1:
            raise UsageError(f"{self.name} takes {count} positive widths, not {list(self.widths)}.")
        if self.gated and self.name not in SKIPS:
            raise UsageError(f"{self.name} enlarges its input, so it cannot have a gate.")

    @property
    def scale(self) -> int:
        return 1 if self.name in SKIPS else 4

    @property
    def alignment(self) -> int:
        return 8 if self.name in SKIPS else 1

    @property
    def halo(self) -> int:
        if self.name in SKIPS:
            return 7 + 8 + 14  # the encoders, the bottleneck and the decoders
        return 2 + self.blocks * self.layers + self.fusion + 1  # a pixel for each 3×3, one for the upscalers


# A DSP multiplies for three output channels at once, so our widths are multiples of three.
DEFAULT = {
    "ssc-unet": Architecture("ssc-unet", (12, 24, 36), gated=True),
    "unet": Architecture("unet", (12, 24, 36), gated=True),
    "encoder-decoder": Architecture("encoder-decoder", (12, 24, 36), gated=True),
    "rdc-gan": Architecture("rdc-gan", (18, 12), blocks=2, layers=2),
}
PAPER = {
    **{name: Architecture(name, (16, 32, 64), paper=True) for name in SKIPS},
    "rdc-gan": Architecture("rdc-gan", (64, 32), paper=True, blocks=20, layers=6),
}
