"""Which grey level each value shows. A depth comes from the file or the user, never from the pixels."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sonoflow.model.media.notes import notes_on
from sonoflow.model.media.problems import BadFile

WORD = 16  # what a file says when it holds more than 8 bits, often whatever their true number
MOST_CLIPPED = 0.25  # lettering and markers may lie above the user's depth, but not this share of a frame


@dataclass(frozen=True, eq=False)
class Tone:
    curve: NDArray[np.float64]  # from 0 to 255, for each stored value in turn
    first: int = 0  # the lowest stored value

    @classmethod
    def of_depth(cls, bits: int) -> "Tone":
        # Steps of equal width undo both usual ways of widening 8 bits, 256·v and 257·v, exactly.
        values = np.arange(2**bits)
        levels = values >> (bits - 8)
        return cls(levels + (values * 255 / values[-1] - levels) / 4)

    def inverted(self) -> "Tone":
        return Tone(255 - self.curve, self.first)

    def shown(self, stored: NDArray) -> NDArray[np.uint8]:
        return self._levels.take(stored.astype(np.int32) - self.first, mode="clip")

    def stored(self, levels: NDArray[np.uint8]) -> NDArray:
        return self._nearest_values[levels]

    @cached_property
    def _levels(self) -> NDArray[np.uint8]:
        return self.curve.round().astype(np.uint8)

    @cached_property
    def _nearest_values(self) -> NDArray:
        # Of the many values that a window shows as black or as white, the one next to the window.
        middle = abs(self.curve - 127.5).argmin()
        outwards = np.argsort(abs(np.arange(len(self.curve)) - middle), kind="stable")
        shades, firsts = np.unique(self.curve[outwards], return_index=True)
        nearest = np.searchsorted((shades[:-1] + shades[1:]) / 2, np.arange(256))
        return outwards[firsts[nearest]] + self.first


@dataclass(frozen=True)
class Scale:
    """The tone of numbers that run evenly from 0 to `white`, and need not be whole."""

    white: int

    def shown(self, stored: NDArray) -> NDArray[np.uint8]:
        return (stored.astype(np.float32) * (255 / self.white)).round().astype(np.uint8)

    def stored(self, levels: NDArray[np.uint8]) -> NDArray:
        return levels / (255 / self.white)


EIGHT_BITS = Tone.of_depth(8)


def stated_depth(path: Path, option: int | None) -> int | None:
    """The user's word: --depth, or else the nearest scans.toml that has one."""
    return option or next((notes.depth for notes in notes_on(path) if notes.depth), None)


def tone_of_depth(path: Path, frames: Iterable[NDArray], *, declared: int, option: int | None) -> Tone:
    """For a file that declares only a number of bits. Its pixels can refute a depth, but never choose one."""
    stated = stated_depth(path, option)
    bits = min(stated or declared, declared)
    # At a quarter of the range lie 14 bits in 16. A narrower word is seldom declared without a reason.
    too_dark = 2**bits // (4 if bits == WORD else 16)
    brightest = 0.0
    for frame in frames:
        if frame.min() < 0 or frame.max() >= 2**WORD:
            extremes = f"{frame.min()} to {frame.max()}"
            raise BadFile(path, f"has values from {extremes}. Grey levels lie from 0 to 65,535.")
        if (frame >= 2**bits).mean() > MOST_CLIPPED:
            raise BadFile(path, f"has values up to {frame.max():,}, which do not fit a depth of {bits} bits.")
        brightest = max(brightest, too_dark if _is_widened(frame) else tissue_peak(frame, 2**bits - 1))
    if not stated and 0 < brightest < too_dark:
        raise BadFile(
            path,
            f"declares {declared} bits, but its image reaches only about {brightest:,.0f} of "
            f"{2**declared - 1:,}, and would be nearly black. Give its true depth, as in "
            "`enhance --depth 12`, or as the line `depth = 12` in a scans.toml beside it.",
        )
    return Tone.of_depth(bits)


def tissue_peak(frame: NDArray, white: int) -> float:
    """The brightest value but for lettering and a few stray pixels."""
    tissue = frame[(frame > 0) & (frame < white)]
    return float(np.percentile(tissue, 99.9, method="lower")) if tissue.size else 0


def _is_widened(frame: NDArray) -> bool:
    values = frame.astype(np.int32)
    return bool(values.any()) and not ((values % 256).any() and (values % 257).any())
