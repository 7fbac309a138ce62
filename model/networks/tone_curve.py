"""A fixed curve before a network, which takes one scanner's grey levels to another's. Needs no torch.

The gate can pass a pixel on but cannot stretch it, and a change of tone that a network made only where it
recognised the tissue would be patchy. So a cart's tone is a block of its own, the same for every pixel.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from sonoflow.board.errors import UsageError
from sonoflow.board.tiling import Frame

KNOT_SPACING = 8
KNOTS = np.arange(0, 256 + 1, KNOT_SPACING)
# Between two knots a level is a whole number of eighths. This keeps it clear of the halves, which floats
# and integers would round in different directions.
NUDGE = 1 / 32
# Any scanner shows tissue between these greys. A curve may flatten the noise below them and the glare above.
TISSUE_GREYS = (24, 144)
LEAST_CONTRAST = 0.25


@dataclass(frozen=True)
class ToneCurve:
    levels: tuple[int, ...]  # what each of KNOTS becomes. Straight lines join them, and 255 clips them

    def __post_init__(self) -> None:
        if len(self.levels) != len(KNOTS) or any(low >= high for low, high in pairwise(self.levels)):
            raise UsageError(f"A tone curve takes {len(KNOTS)} rising levels, not {list(self.levels)}.")

    @classmethod
    def near(cls, levels: NDArray[np.floating]) -> "ToneCurve":
        """With black kept black, and each level at least one above the last."""
        steps = np.arange(len(KNOTS))
        rising = np.maximum.accumulate(np.append(0, levels[1:].round()) - steps) + steps
        return cls(tuple(rising.astype(int).tolist()))

    def __call__(self, frame: Frame) -> Frame:
        return _table(np.interp(np.arange(256), KNOTS, self.levels) + NUDGE)[frame]

    @property
    def least_contrast(self) -> float:
        """The least share that it keeps of a 16-level step in tissue. Near 0, it blacks out or saturates."""
        shown = self(np.arange(TISSUE_GREYS[0], TISSUE_GREYS[1] + 1, dtype=np.uint8)).astype(int)
        return float((shown[16:] - shown[:-16]).min() / 16)

    def undo(self, frame: Frame) -> Frame:
        return _table(np.interp(np.arange(256), self.levels, KNOTS))[frame]

    def left_out_of(self, enhance: Callable[[Frame], Frame]) -> Callable[[Frame], Frame]:
        """What an enhancer that starts with this curve does besides, to an image in the curve's own greys."""

        def behind_the_curve(frame: Frame) -> Frame:
            source = self.undo(frame)
            return (enhance(source).astype(int) - self(source) + frame).clip(0, 255).astype(np.uint8)

        return behind_the_curve


def _table(levels: NDArray[np.floating]) -> Frame:
    return levels.round().clip(0, 255).astype(np.uint8)
