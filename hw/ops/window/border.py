"""Pads a frame with its mirror image, or with copies of its edge."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Self

import numpy as np

from sonoflow.hw.boards.board import Family
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.ops.core.memories import STYLES, Style, ram
from sonoflow.hw.ops.core.operator import Operator, Parameters, divisors
from sonoflow.hw.ops.core.tensor import Values
from sonoflow.hw.ops.core.timeline import PIPELINE_CYCLES, Times, Visit, backlog, spaced_out


@dataclass(frozen=True, eq=False, kw_only=True)
class Border(Operator):
    """It stores whole rows, and starts a row of its output when the row that it copies is complete."""

    kind = "border"
    module = "sonoflow_border"
    only_moves_values = True
    passes_ready = False
    rasters = 2

    pads: tuple[int, int, int, int]  # top, left, bottom, right
    reflect: bool
    style: Style = "distributed"
    rows_held: int = 0  # once the schedule has sized its memory

    def compute(self, *inputs: Values) -> Values:
        top, left, bottom, right = self.pads
        return np.pad(
            inputs[0], [(top, bottom), (left, right), (0, 0)], "reflect" if self.reflect else "edge"
        )

    def foldings(self) -> Iterator[Operator]:
        for lanes, style in product(divisors(self.output.channels), STYLES):
            yield replace(self, lanes=lanes, style=style)

    @property
    def least_input(self) -> tuple[int, int]:
        top, left, bottom, right = self.pads
        return (1 + max(1, top, bottom), 1 + max(1, left, right)) if self.reflect else super().least_input

    @property
    def _rows(self) -> int:
        return self.rows_held or 3 + self.pads[0] + self.pads[2]

    @property
    def _depth(self) -> int:
        return self._rows * self.inputs[0].width * self.output.channels // self.lanes

    def cost(self, family: Family) -> Resources:
        return self.logic() + ram(self._depth, self.lanes * self.output.bits, self.style, family)

    def terms(self) -> dict[str, float]:
        return {
            "control": 1,
            "address bits": self._depth.bit_length(),
            "varying rasters": self.varying_rasters,
        }

    def visit(self, arrivals: list[Times], period: float) -> Visit:
        source, (top, _, bottom, _) = self.inputs[0], self.pads
        pixel_time = source.channels // self.lanes
        taken = spaced_out(arrivals[0] + pixel_time, pixel_time, period)
        written = taken.reshape(source.height, source.width)
        copied = np.pad(np.arange(source.height), (top, bottom), "reflect" if self.reflect else "edge")
        ready = np.repeat(written[copied, -1] + PIPELINE_CYCLES, self.output.width)
        given = spaced_out(ready, period / self.output.pixels, period)
        # A row is free once it is read in its own place. The last, and those mirrored, wait for the end.
        row_ends = given.reshape(self.output.height, -1)[:, -1]
        freed = row_ends[top : top + source.height].copy()
        freed[source.height - 1 - bottom * self.reflect :] = row_ends[-1]
        return Visit([taken], given, (backlog(written[:, 0] - pixel_time, freed, period),))

    def with_room(self, waiting: int, queues: tuple[int, ...]) -> Self:
        """Its one queue is counted in rows."""
        return replace(self, rows_held=queues[0])

    def parameters(self) -> Parameters:
        return {
            **super().parameters(),
            "FOLD": self.output.channels // self.lanes,
            **self.inputs[0].raster(),
            **dict(zip(("TOP", "LEFT", "BOTTOM", "RIGHT"), self.pads, strict=True)),
            "REFLECT": int(self.reflect),
            "SLOTS": self._rows,
            "STYLE": f'"{self.style}"',
        }
