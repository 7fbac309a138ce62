"""Whether cascades of DSPs can be placed.

A cascade's wires reach only the DSP straight above, so it needs that many neighbours in one column. A column
is a whole number of clock regions high, and a region's height is the same on every part of a family. So
cascades that pack into regions fit any part with that many DSPs, and a board file need not list its columns.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from sonoflow.hw.boards.families import Family

REGION_HEIGHTS: dict[Family, int] = {"zynq7": 20, "zynqmp": 24}  # in DSPs
MOST_IN_CASCADES = 0.9  # of the DSPs, so that the placer need not find the one packing that works


@dataclass(frozen=True)
class DspColumns:
    """Cascades are given by their lengths. A lone DSP is not one, and can fill any gap."""

    dsps: int
    family: Family

    @property
    def height(self) -> int:
        return REGION_HEIGHTS[self.family]

    def demand(self, cascades: Sequence[int]) -> float:
        """The DSPs that a part needs for these, with the gaps that they leave in a region of their like.

        It is a sum, which a linear program can bound. `flaw` has the last word.
        """
        return sum(
            max(length / MOST_IN_CASCADES, self.height / (self.height // length)) for length in cascades
        )

    def placed(self, cascades: Sequence[int]) -> int:
        """The DSPs that find a place when the longest go first, each into the first gap that it fits."""
        whole, rest = divmod(self.dsps, self.height)
        gaps = [self.height] * whole + [rest]
        for length in sorted(cascades, reverse=True):
            if fitting := [region for region, gap in enumerate(gaps) if gap >= length]:
                gaps[fitting[0]] -= length
        return self.dsps - sum(gaps)

    def flaw(self, cascades: Sequence[int]) -> str | None:
        """Why they cannot be placed, if they cannot."""
        wanted, placed, most = sum(cascades), self.placed(cascades), int(MOST_IN_CASCADES * self.dsps)
        limits = [f"columns of {self.height} are sure to hold only {placed} of those"] * (placed < wanted)
        limits += [f"cascades may take at most {most} of the {self.dsps} DSPs"] * (most < wanted)
        return (
            f"it has {wanted} DSPs in {describe(cascades)}, but {', and '.join(limits)}" if limits else None
        )


def describe(cascades: Sequence[int]) -> str:
    counts = sorted(Counter(cascades).items(), reverse=True)
    return f"cascades ({', '.join(f'{count} of {length}' for length, count in counts)})"
