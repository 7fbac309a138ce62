"""A block under test, and the values that go through it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pytest

from sonoflow.hw.ops.core.operator import Operator
from sonoflow.hw.ops.core.timeline import PIPELINE_CYCLES, SPARE_PIXELS, backlog

FRAMES = 4


def any_values(tensor, rng):
    """From the whole range of the type, and a quarter of them at its very ends."""
    low, high, shape = int(tensor.datatype.min()), int(tensor.datatype.max()), tensor.shape[1:]
    return np.where(
        rng.random(shape) < 0.25, rng.choice([low, high], shape), rng.integers(low, high + 1, shape)
    )


def joined(frames):
    return np.concatenate([np.ravel(frame) for frame in frames])


def resizing(op, steps, spare_steps, **options):
    """A case whose frames each have a size of their own. `steps` are those of its inputs."""
    op = replace(op, inputs=tuple(replace(tensor, steps=steps) for tensor in op.inputs))
    op = replace(op, output=replace(op.output, steps=op.output_steps))
    return Case(op, spare_steps=spare_steps, **options)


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
    op: Operator
    draw: Callable | None = (
        None  # gives a frame for each input, where not every value of their types may occur
    )
    scheduled: bool = True  # false for what is put in after the schedule, and so has no visit to keep to
    settings: dict = field(default_factory=dict)  # a value for each frame, of fields that have a side port
    spare_steps: tuple = ((0, 0),) * FRAMES  # the rows and columns that each frame lacks, in steps
    retrained: Operator | None = None  # whose constants are loaded into `op` before the last run
    name: str = field(default="", init=False)

    def __post_init__(self):
        """The block gets the memory that the schedule would give it as a core's only node."""
        period, arrivals = self.op.cycles, self.arrivals(self.op.cycles)
        visit = self.op.visit(arrivals, period)
        waiting = backlog(arrivals[0] - PIPELINE_CYCLES, visit.taken[0], period) + SPARE_PIXELS
        self.op = self.op.with_room(waiting, visit.queues)
        if self.retrained:
            self.op = self.op.made_loadable()

    @property
    def loaded(self):
        return self.op.with_constants_of(self.retrained) if self.retrained else self.op

    def arrivals(self, period):
        """Evenly spread. As in the schedule, pixels that share a beat have come when the last one has."""
        times = []
        for tensor, lanes in zip(self.op.inputs, self.op.input_lanes, strict=True):
            group = max(1, lanes // tensor.channels)
            times.append((np.arange(tensor.pixels) // group * group + group - 1) * period / tensor.pixels)
        return times

    @cached_property
    def frames(self):
        rng = np.random.default_rng(0)
        draw = self.draw or (lambda rng: [any_values(tensor, rng) for tensor in self.op.inputs])
        sizes = ([tensor.less(*spare) for tensor in self.op.inputs] for spare in self.spare_steps)
        return [
            [values[: each.height, : each.width] for values, each in zip(draw(rng), tensors, strict=True)]
            for tensors in sizes
        ]

    @cached_property
    def feeds(self):
        feeds = []
        for port, (tensor, lanes) in enumerate(zip(self.op.inputs, self.op.input_lanes, strict=True)):
            beats = to_beats(joined(inputs[port] for inputs in self.frames), lanes, tensor.bits)
            feeds.append(Feed(f"in{port}", lanes * tensor.bits, beats, tensor.pixels))
        for name, values in self.settings.items():
            _, width = self.op.side_ports[f"{name}_data"]
            feeds.append(Feed(name, width, to_beats(values, 1, width), pixels=1))
        if self.op.varying_rasters:
            feeds.append(Feed("size", 32, to_beats(np.fliplr(self.spare_steps), 2, 16), pixels=1))
        return feeds

    def results(self, function):
        """Of all the frames, by a function of one frame's inputs and settings."""
        return joined(
            function(*inputs, **{name: values[frame] for name, values in self.settings.items()})
            for frame, inputs in enumerate(self.frames)
        )

    def computed_by(self, op):
        return self.results(lambda *inputs, **settings: replace(op, **settings).compute(*inputs))


def on_the_bench(cases):
    cases = list(cases)
    return pytest.mark.parametrize(
        "case", cases, ids=[f"{number}: {case.op.detail}" for number, case in enumerate(cases)]
    )
