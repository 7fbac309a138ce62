"""Spreads each pixel's channels over a block of pixels."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sonoflow.hw.boards.board import Family
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.ops.core.operator import Operator, Parameters, divisors, packed
from sonoflow.hw.ops.core.tensor import Values
from sonoflow.hw.ops.core.timeline import PIPELINE_CYCLES, Times, Visit, backlog, spaced_out
from sonoflow.hw.ops.stream.fifo import fifo_depth, fifo_memory, fifo_style


@dataclass(frozen=True, eq=False, kw_only=True)
class DepthToSpace(Operator):
    """The channels are in (row, column, channel) order. `crop` pixels are then cut from every side."""

    kind = "depthtospace"
    module = "sonoflow_depth_to_space"
    takes_steadily = True
    holds_input = True
    passes_ready = False
    rasters = 2

    block: tuple[int, int]  # rows, columns
    crop: int = 0
    depths: tuple[int, ...] = ()  # of the FIFO for each row of a block, once the schedule has sized them

    def compute(self, *inputs: Values) -> Values:
        (tall, wide), crop, (height, width, channels) = self.block, self.crop, inputs[0].shape
        rows = inputs[0].reshape(height, width, tall, channels // tall).swapaxes(1, 2)
        spread = rows.reshape(height * tall, width * wide, -1)
        return spread[crop : height * tall - crop, crop : width * wide - crop]

    @property
    def output_steps(self) -> tuple[int, int]:
        rows, columns = self.inputs[0].steps
        return self.block[0] * rows, self.block[1] * columns

    def lane_choices(self) -> list[int]:
        return sorted({*divisors(self.output.channels), self.block[1] * self.output.channels})

    @property
    def _sized_depths(self) -> tuple[int, ...]:
        """Until the schedule has sized them: a row waits for all those above it, and half of its own."""
        width, channels = self.output.width, self.output.channels
        rows = [width * (row + 1) // self.block[0] + 16 for row in range(self.block[0])]
        return self.depths or tuple(fifo_depth(pixels, channels, self.lanes) for pixels in rows)

    def cost(self, family: Family) -> Resources:
        width = self.lanes * self.output.bits
        return sum((fifo_memory(depth, width, family) for depth in self._sized_depths), self.logic())

    def terms(self) -> dict[str, float]:
        address_bits = sum(depth.bit_length() for depth in self._sized_depths)
        return {
            "control": 1,
            "bits": self.lanes * self.output.bits * (self.block[0] - 1),
            "address bits": address_bits,
            "varying rasters": self.varying_rasters * (1 + self.crop) / 2,
        }

    def visit(self, arrivals: list[Times], period: float) -> Visit:
        (tall, wide), crop, source = self.block, self.crop, self.inputs[0]
        (taken,) = super().visit(arrivals, period).taken
        rows, columns = (np.arange(crop, side - crop) for side in (tall * source.height, wide * source.width))
        written = taken.reshape(source.height, source.width)[np.ix_(rows // tall, columns // wide)]
        given = spaced_out(written.ravel() + PIPELINE_CYCLES, period / (tall * wide * source.pixels), period)
        read = given.reshape(written.shape)
        queues = [rows % tall == row for row in range(tall)]
        waiting = [backlog(written[queue].ravel(), read[queue].ravel(), period) for queue in queues]
        return Visit([taken], given, tuple(waiting))

    def with_room(self, waiting: int, queues: tuple[int, ...]) -> Self:
        pixels = [queued + self.block[1] * waiting for queued in queues]
        return replace(self, depths=tuple(fifo_depth(n, self.output.channels, self.lanes) for n in pixels))

    def parameters(self) -> Parameters:
        in_bram = [
            fifo_style(depth, self.lanes * self.output.bits) == "block" for depth in self._sized_depths
        ]
        return {
            **super().parameters(),
            "BLOCK_ROWS": self.block[0],
            "BLOCK_COLUMNS": self.block[1],
            "CROP": self.crop,
            **self.inputs[0].raster(),
            "FOLD": max(1, self.output.channels // self.lanes),
            "WHOLE_ROWS": int(self.lanes > self.output.channels),
            "DEPTHS": packed(self._sized_depths, 32),
            "IN_BRAM": packed(in_bram, 1),
        }
