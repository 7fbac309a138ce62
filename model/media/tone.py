"""Which grey level each value shows. A depth comes from the file or the user, never from the pixels."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sonoflow.board.depth import top_bits, with_low_bits
from sonoflow.model.console import tell
from sonoflow.model.media.notes import notes_files, read_notes
from sonoflow.model.media.problems import BadFile

WORD = 16  # what a file says when it holds more than 8 bits, often whatever their true number
MOST_CLIPPED = 0.25  # lettering and markers may lie above the user's depth, but not this share of a frame


@dataclass(frozen=True, eq=False)
class Tone:
    curve: NDArray[np.float64]  # from 0 to 255, for each stored value in turn
    first: int = 0  # the lowest stored value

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


@dataclass(frozen=True, eq=False, kw_only=True)
class Depth(Tone):
    """The tone of pixels whose top eight bits are their grey level, as a core takes them."""

    bits: int
    declared: int  # by the file, which may hold fewer
    white_is_zero: bool = False

    @classmethod
    def of(cls, bits: int, declared: int) -> "Depth":
        # Steps of equal width undo both usual ways of widening 8 bits, 256·v and 257·v, exactly.
        values = np.arange(2**bits)
        levels = top_bits(values, bits)
        return cls(levels + (values * 255 / values[-1] - levels) / 4, bits=bits, declared=declared)

    def inverted(self) -> "Depth":
        return replace(self, curve=255 - self.curve, white_is_zero=not self.white_is_zero)

    def over_low_bits(self, levels: NDArray[np.uint8], stored: NDArray) -> NDArray[np.uint16]:
        return with_low_bits(255 - levels if self.white_is_zero else levels, stored, self.bits)

    def black_at_zero(self, stored: NDArray) -> NDArray[np.uint16]:
        white = 2**self.bits - 1
        values = stored.astype(np.uint16)
        return white - values.clip(0, white) if self.white_is_zero else values


@dataclass(frozen=True)
class CoreBits:
    """The depth of a core's pixels. A core has no room for larger values, and knows of no DICOM window."""

    bits: int
    stated: bool  # by the user. A build's own depth is only what its files are likely to have


DepthOption = int | CoreBits | None  # a plain number is --depth


@dataclass(frozen=True)
class FloatRange:
    """The tone of numbers that run evenly from 0 to `white`, and need not be whole."""

    white: int

    def shown(self, stored: NDArray) -> NDArray[np.uint8]:
        return (stored.astype(np.float32) * (255 / self.white)).round().astype(np.uint8)

    def stored(self, levels: NDArray[np.uint8]) -> NDArray:
        return levels / (255 / self.white)


EIGHT_BITS = Depth.of(8, 8)


def stated_depth(path: Path, option: DepthOption) -> int | None:
    """The user's word: --pixel-bits or --depth, or else the nearest scans.toml that has one."""
    if isinstance(option, CoreBits):
        option = option.bits if option.stated else None
    return option or next(filter(None, (read_notes(file).depth for file, _ in notes_files(path))), None)


def tone_of_depth(path: Path, frames: Iterable[NDArray], *, declared: int, option: DepthOption) -> Depth:
    """For a file that declares only a number of bits. Its pixels can refute a depth, but never choose one."""
    stated, core = stated_depth(path, option), option.bits if isinstance(option, CoreBits) else None
    bits = min(stated or core or declared, declared)
    whose = (
        ", which the build's core has. Give its true depth with --pixel-bits" if core and not stated else ""
    )
    # At a quarter of the range lie 14 bits in 16. A narrower word is seldom declared without a reason.
    too_dark = 2**bits // (4 if declared == WORD else 16)
    brightest = 0.0
    for frame in frames:
        if frame.min() < 0 or frame.max() >= 2**WORD:
            extremes = f"{frame.min()} to {frame.max()}"
            raise BadFile(path, f"has values from {extremes}. Grey levels lie from 0 to 65,535.")
        if (frame >= 2**bits).mean() > (0 if core else MOST_CLIPPED):
            raise BadFile(
                path, f"has values up to {frame.max():,}, which do not fit a depth of {bits} bits{whose}."
            )
        brightest = max(brightest, too_dark if _is_widened(frame) else tissue_peak(frame, 2**bits - 1))
    if 0 < brightest < too_dark:
        reach = f"reaches only about {brightest:,.0f} of {2**bits - 1:,}"
        if not stated:
            taken = (
                f"is taken at the {bits} bits of the build's core"
                if bits == core
                else f"declares {bits} bits"
            )
            raise BadFile(
                path,
                f"{taken}, but its image {reach}, and would be nearly black. Give its true depth, as in "
                "`enhance --pixel-bits 12` or `--depth 12`, or as the line `depth = 12` in a scans.toml "
                "beside it.",
            )
        if core:
            tell(f"{path} {reach}, so at {bits} bits the network sees a dark picture.")
    return Depth.of(bits, declared)


def tissue_peak(frame: NDArray, white: int) -> float:
    """The brightest value but for lettering and a few stray pixels."""
    tissue = frame[(frame > 0) & (frame < white)]
    return float(np.percentile(tissue, 99.9, method="lower")) if tissue.size else 0


def _is_widened(frame: NDArray) -> bool:
    values = frame.astype(np.int32)
    return bool(values.any()) and not ((values % 256).any() and (values % 257).any())
