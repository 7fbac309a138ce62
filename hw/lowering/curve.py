"""The real number that an integer in a stream stands for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Reals = NDArray[np.float64]
Integers = NDArray[np.int64]

RISING, TURNING, FALLING = 1, 0, -1


class Bend(NamedTuple):
    """x → function(x, *parameters). A RISING bend never falls, and a TURNING one may do both."""

    function: Callable[..., Reals]
    parameters: tuple[Any, ...] = ()
    direction: int = RISING


Chain = tuple[Bend, ...]


def straight(gain: float, offset: float) -> Bend:
    return Bend(_straight, (gain, offset), FALLING if gain < 0 else RISING)


def follow(chain: Chain, reals: Reals) -> Reals:
    for function, parameters, _ in chain:
        reals = function(reals, *parameters)
    return reals


def _straight(reals: Reals, gain: float, offset: float) -> Reals:
    return gain * reals + offset


def _combined(reals: Reals, operation: np.ufunc, left: Chain, right: Chain) -> Reals:
    return operation(follow(left, reals), follow(right, reals))


@dataclass(frozen=True)
class Curve:
    """For each channel, a straight line gain * x + offset, and then a chain of bends."""

    gain: Reals
    offset: Reals
    bends: tuple[Chain, ...]
    may_fall: bool = False  # with the values of some other training
    by_channel: bool = False  # its gains come from a quantizer with a scale for each channel

    @staticmethod
    def line(gain: ArrayLike, offset: ArrayLike, channels: int) -> "Curve":
        return Curve(
            np.full(channels, gain, np.float64), np.full(channels, offset, np.float64), ((),) * channels
        )

    @staticmethod
    def concatenate(curves: Sequence["Curve"]) -> "Curve":
        return Curve(
            np.concatenate([curve.gain for curve in curves]),
            np.concatenate([curve.offset for curve in curves]),
            tuple(chain for curve in curves for chain in curve.bends),
            any(curve.may_fall for curve in curves),
            any(curve.by_channel for curve in curves),
        )

    @property
    def is_line(self) -> bool:
        return not any(self.bends)

    @property
    def unit(self) -> float | None:
        """The one positive scale of all channels, where the curve is no more than that."""
        uniform = np.allclose(self.gain, self.gain[0], rtol=1e-7, atol=0) and self.gain[0] > 0
        return float(self.gain[0]) if self.is_line and uniform and not self.offset.any() else None

    @property
    def chains(self) -> list[Chain]:
        """Each channel's whole curve."""
        return [
            (straight(gain, offset), *bends)
            for gain, offset, bends in zip(self.gain.tolist(), self.offset.tolist(), self.bends, strict=True)
        ]

    @property
    def directions(self) -> Integers:
        return np.array([prod(bend.direction for bend in chain) for chain in self.chains])

    def affine(self, gain: Reals | float, offset: Reals | float) -> "Curve":
        if self.is_line:
            return replace(self, gain=self.gain * gain, offset=self.offset * gain + offset)
        return self.bent(
            [straight(*line) for line in zip(*np.broadcast_arrays(gain, offset, self.gain)[:2], strict=True)]
        )

    def bent(self, bends: Sequence[Bend]) -> "Curve":
        """With one more bend in each channel."""
        return replace(
            self, bends=tuple((*chain, bend) for chain, bend in zip(self.bends, bends, strict=True))
        )

    def combined(self, operation: np.ufunc, other: "Curve") -> "Curve":
        """Of two curves over the same integers, as in x * sigmoid(x)."""
        if self.is_line and other.is_line and operation in (np.add, np.subtract):
            gain, offset = operation(self.gain, other.gain), operation(self.offset, other.offset)
            return replace(self, gain=gain, offset=offset, may_fall=True)
        pairs = zip(self.chains, other.chains, strict=True)
        return Curve.line(1, 0, len(self.gain)).bent(
            [Bend(_combined, (operation, *pair), TURNING) for pair in pairs]
        )

    def with_line(self, gain: ArrayLike, offset: ArrayLike) -> "Curve":
        """The same bends after another line, for a stream that has been rescaled."""
        return replace(self, gain=np.full_like(self.gain, gain), offset=np.full_like(self.offset, offset))

    def take(self, channels: Integers) -> "Curve":
        bends = tuple(self.bends[channel] for channel in channels)
        return replace(self, gain=self.gain[channels], offset=self.offset[channels], bends=bends)

    def __call__(self, integers: Integers) -> Reals:
        """`integers` has a row for each channel, or one for all."""
        reals = self.gain[:, None] * integers + self.offset[:, None]
        for channel, chain in enumerate(self.bends):
            reals[channel] = follow(chain, reals[channel])
        return reals
