"""Which input pixels a stream's pixels depend on. Tiling takes its overlap and its alignment from this."""

from dataclasses import dataclass
from fractions import Fraction
from math import floor

from sonoflow.hw.ops.window.window_shape import Axis


@dataclass(frozen=True)
class Reach:
    """Along one axis, pixel i depends on no input pixel outside step * i - before to step * i + after.

    After an enlargement all three are fractions, and none is rounded until the end.
    """

    step: Fraction = Fraction(1)
    before: Fraction = Fraction(0)
    after: Fraction = Fraction(0)

    def windows(self, axis: Axis) -> "Reach":
        before, after = axis.before * self.step, (axis.span - axis.before) * self.step
        return Reach(self.step * axis.stride, self.before + before, self.after + after)

    def spread(self, block: int, crop: int) -> "Reach":
        """Each pixel becomes `block` pixels, and then the first `crop` are dropped."""
        step = self.step / block
        return Reach(step, self.before + (block - 1 - crop) * step, self.after + crop * step)

    def union(self, other: "Reach") -> "Reach":
        return Reach(self.step, max(self.before, other.before), max(self.after, other.after))

    @property
    def alignment(self) -> int:
        """The least shift of the input that shifts the stream by a whole number of pixels."""
        return self.step.numerator

    @property
    def halo(self) -> int:
        """How far an output pixel looks beyond the input pixel that it lies in."""
        return max(0, floor(self.before), floor(self.after + 1 - self.step))
