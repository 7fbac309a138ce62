"""Looks each value up in a table for its channel. After thresholds, that computes a curve that turns."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from sonoflow.hw.boards.board import Family
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.ops.core.memories import STYLES, Style, block_ram
from sonoflow.hw.ops.core.operator import Operator, Parameters
from sonoflow.hw.ops.core.rows import Rows, numbered_files
from sonoflow.hw.ops.core.tensor import Values

LUT_WORDS = 64


@dataclass(frozen=True, eq=False, kw_only=True)
class Table(Operator):
    kind = "table"
    module = "sonoflow_table"
    takes_several_pixels = True
    takes_steadily = True

    entries: np.ndarray  # shaped (channel, every value of the unsigned input)
    style: Style = "distributed"

    def compute(self, *inputs: Values) -> Values:
        return self.entries.astype(np.int16)[np.arange(len(self.entries)), inputs[0].astype(np.intp)]

    def foldings(self) -> Iterator[Operator]:
        return (
            replace(self, lanes=lanes, style=style) for lanes, style in product(self.lane_choices(), STYLES)
        )

    @property
    def _fold(self) -> int:
        return max(1, self.output.channels // self.lanes)

    def _of_lane(self, lane: int) -> np.ndarray:
        """The tables of its channels, one after another."""
        return self.entries[lane % len(self.entries) :: self.lanes].ravel()

    def cost(self, family: Family) -> Resources:
        lane = block_ram(len(self._of_lane(0)), self.output.bits) if self.style == "block" else Resources()
        return sum([lane] * self.lanes, self.logic())

    def terms(self) -> dict[str, float]:
        control: dict[str, float] = {"control": 1, "counter bits": (self._fold - 1).bit_length()}
        if self.style == "block":
            return control
        leaves, multiplexers = self._logic_of_lanes
        return control | {
            "leaves": leaves,
            "multiplexers": multiplexers,
            "result bits": self.lanes * self.output.bits,
        }

    @cached_property
    def _logic_of_lanes(self) -> tuple[int, int]:
        distinct = min(self.lanes, len(self.entries))  # the lanes of a second pixel are copies
        counts = [_logic_of(self._of_lane(lane), self.output.bits) for lane in range(distinct)]
        leaves, multiplexers = (sum(each) * self.lanes // distinct for each in zip(*counts, strict=True))
        return leaves, multiplexers

    @property
    def operand_bits(self) -> tuple[int, ...]:
        return (self.inputs[0].bits,)

    def parameters(self) -> Parameters:
        return {
            **super().parameters(),
            "FOLD": self._fold,
            "RESULT_WIDTH": self.output.bits,
            "STYLE": f'"{self.style}"',
        }

    def memory_files(self) -> dict[str, str]:
        tables = map(self._of_lane, range(self.lanes))
        return numbered_files(Rows(table[:, None], (self.output.bits,)) for table in tables)

    @property
    def detail(self) -> str:
        return f"{super().detail}, {self.entries.shape[1]} entries a channel in {self.style} memory"


def _logic_of(words: np.ndarray, bits: int) -> tuple[int, int]:
    """The LUTs that hold a table, and the two-way multiplexers that choose among them.

    A curve's levels mostly count up by one, so most runs of a bit are constant or like another, and are free.
    """
    depth = 1 << (len(words) - 1).bit_length()
    planes = (np.pad(words, (0, depth - len(words))) >> np.arange(bits)[:, None] & 1).astype(np.uint8)

    def distinct_runs(length: int) -> set[bytes]:
        return set(map(bytes, planes.reshape(-1, length)))

    leaves = sum(len(set(run)) > 1 for run in distinct_runs(min(LUT_WORDS, depth)))
    halves = [1 << level for level in range(LUT_WORDS.bit_length() - 1, depth.bit_length() - 1)]
    return leaves, sum(run[:half] != run[half:] for half in halves for run in distinct_runs(2 * half))
