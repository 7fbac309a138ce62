"""The networks among which a search chooses: the SSC U-Net at many widths and bit widths."""

from dataclasses import dataclass, replace
from itertools import product

from sonoflow.model.networks.architecture import DEFAULT, Architecture
from sonoflow.quantize.precision import Precision

# The products that a DSP48E1 makes at once. Widths that are multiples of these leave no lane idle.
LANES = {"W8A8": 2, "W5A6": 3, "W4A4": 4}
# Numbers with many divisors, which the compiler can fold in many ways.
MULTIPLES = (1, 2, 3, 4, 5, 6, 8, 9, 10, 12, 15, 16, 18, 20, 24, 30, 32, 36)
# Beyond this, training for a given time gains no more, and a search would outlast half an hour.
MOST_MACS = 4000

Widths = tuple[int, int, int]


@dataclass(frozen=True)
class Candidate:
    widths: Widths
    bits: str

    def __str__(self) -> str:
        return f"{'-'.join(map(str, self.widths))} {self.bits}"

    @property
    def architecture(self) -> Architecture:
        return replace(DEFAULT["ssc-unet"], widths=self.widths)

    @property
    def precision(self) -> Precision:
        return Precision.parse(self.bits)

    @property
    def macs(self) -> float:
        """For each pixel of the frame. Each level of the network has a quarter of the last one's pixels."""
        narrow, middle, wide = self.widths
        halves = 9 * narrow + 16 * narrow * 2
        quarters = (9 + 16) * narrow * middle
        eighths = 9 * middle * wide + 9 * wide * wide + 16 * 2 * wide * middle
        return halves / 4 + quarters / 16 + eighths / 64


# The shipped SSC U-Nets, the widest first.
SHIPPED = {"ssc-unet": Candidate((12, 24, 36), "W5A6"), "ssc-unet-small": Candidate((8, 12, 18), "W5A6")}


def ladder(bits: str) -> list[Candidate]:
    """The candidates at these bit widths, from the least arithmetic to the most.

    Each level is wider than the one above it, but not by so much that one of them does all the work.
    """
    widths = [LANES[bits] * multiple for multiple in MULTIPLES]
    candidates = (
        Candidate((narrow, middle, wide), bits)
        for narrow, middle, wide in product(widths, repeat=3)
        if 1.25 * narrow <= middle <= 2.5 * narrow and middle <= wide <= 2 * middle
    )
    return sorted((each for each in candidates if each.macs <= MOST_MACS), key=lambda each: each.macs)
