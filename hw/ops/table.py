"""Looks each value up in a table for its channel. After thresholds, that computes a curve that turns."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from sonoflow.hw.boards.board import Family
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.ops.memories import STYLES, Style, rom
from sonoflow.hw.ops.operator import Operator, Parameters
from sonoflow.hw.ops.rows import Rows
from sonoflow.hw.ops.tensor import Values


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

    def cost(self, family: Family) -> Resources:
        lane = rom(self._fold * self.entries.shape[1], self.output.bits, self.style)
        return sum([lane] * self.lanes, self.logic())

    def terms(self) -> dict[str, float]:
        return {"counter bits": 4 + self._fold.bit_length()}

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
        tables = (self.entries[lane % len(self.entries) :: self.lanes] for lane in range(self.lanes))
        return {
            f"table_{lane}.dat": Rows(table.reshape(-1, 1), (self.output.bits,)).hexadecimal()
            for lane, table in enumerate(tables)
        }

    @property
    def detail(self) -> str:
        return f"{super().detail}, {self.entries.shape[1]} entries a channel in {self.style} memory"
