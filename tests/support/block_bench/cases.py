"""A block under test, and the values that go through it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pytest

from sonoflow.hw.ops.operator import Operator

FRAMES = 4


def any_values(tensor, rng):
    """From the whole range of the type, and a quarter of them at its very ends."""
    low, high, shape = int(tensor.datatype.min()), int(tensor.datatype.max()), tensor.shape[1:]
    return np.where(
        rng.random(shape) < 0.25, rng.choice([low, high], shape), rng.integers(low, high + 1, shape)
    )


def to_beats(values, lanes, bits):
    """A row of bytes for each beat, with the first value in the lowest bits."""
    each_bit = (np.asarray(values).astype(np.int64).reshape(-1, lanes, 1) >> np.arange(bits)) & 1
    return np.packbits(each_bit.reshape(-1, lanes * bits), axis=1, bitorder="little")


def from_beats(beats, lanes, tensor):
    each_bit = np.unpackbits(beats, axis=1, count=lanes * tensor.bits, bitorder="little")
    worth = 1 << np.arange(tensor.bits)
    worth[-1] *= -1 if tensor.signed else 1
    return each_bit.reshape(-1, tensor.bits) @ worth


@dataclass(frozen=True)
class Feed:
    """All that goes into one port of a node."""

    port: str
    width: int
    beats: np.ndarray
    pixels: int  # in a frame


@dataclass(eq=False)
class Case:
    """`draw(rng)` gives one frame for each input, where not every value of their types may occur."""

    op: Operator
    draw: Callable | None = None
    scheduled: bool = True  # false for what is put in after the schedule, and so has no visit to keep to
    name: str = field(default="", init=False)

    def __post_init__(self):
        queues = self.op.visit(self.arrivals(self.op.cycles), self.op.cycles).queues
        self.op = self.op.with_queues(queues)

    def arrivals(self, period):
        return [np.arange(tensor.pixels) * period / tensor.pixels for tensor in self.op.inputs]

    @cached_property
    def frames(self):
        rng = np.random.default_rng(0)
        draw = self.draw or (lambda rng: [any_values(tensor, rng) for tensor in self.op.inputs])
        return [draw(rng) for _ in range(FRAMES)]

    @cached_property
    def feeds(self):
        ports = enumerate(
            zip(self.op.inputs, self.op.input_lanes, zip(*self.frames, strict=True), strict=True)
        )
        return [
            Feed(f"in{port}", lanes * tensor.bits, to_beats(frames, lanes, tensor.bits), tensor.pixels)
            for port, (tensor, lanes, frames) in ports
        ]

    def expected(self):
        return np.stack(
            [self.op.compute(*inputs).reshape(self.op.output.shape[1:]) for inputs in self.frames]
        )

    def by(self, reference):
        return np.stack([reference(*inputs) for inputs in self.frames])


def on_the_bench(cases):
    cases = list(cases)
    return pytest.mark.parametrize(
        "case", cases, ids=[f"{number}: {case.op.detail}" for number, case in enumerate(cases)]
    )
