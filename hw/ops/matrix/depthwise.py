"""Weighs the taps of a window in each channel by itself, so that no zero between channels is multiplied."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Self

import numpy as np

from sonoflow.hw.boards.board import Family
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.ops.core.memories import STYLES, Style, ram, rom
from sonoflow.hw.ops.core.operator import Operator, Parameters, divisors
from sonoflow.hw.ops.core.rows import Rows, Words, numbered_files
from sonoflow.hw.ops.core.tensor import Values
from sonoflow.hw.ops.core.trained import Trained
from sonoflow.hw.ops.primitives.dot import dot_terms


@dataclass(frozen=True, eq=False, kw_only=True)
class Depthwise(Trained):
    """Its input has a copy of the window for each filter. A beat is `simd` taps of `lanes` channels.

    Its multipliers are LUTs. A DSP does several products only if they share an operand, and these share none.
    """

    kind = "depthwise"
    module = "sonoflow_depthwise"
    trained_fields = ("weights",)
    takes_steadily = True
    folding_names = Operator.folding_names | {"lanes": "PE"}

    weights: np.ndarray  # shaped (filter, tap, channel)
    weight_bits: int
    trained: bool = True  # or else fixed, as an average's are
    simd: int = 1  # several need all the channels, as taps follow each other whole
    style: Style = "distributed"

    def compute(self, *inputs: Values) -> Values:
        windows = inputs[0].reshape(*inputs[0].shape[:2], *self.weights.shape)
        sums = np.einsum(
            "yxftc,ftc->yxfc", windows, self.weights.astype(np.float32), dtype=np.float32, casting="unsafe"
        )
        return sums.reshape(*sums.shape[:2], -1)

    def foldings(self) -> Iterator[Operator]:
        _, taps, channels = self.weights.shape
        beats = [(lanes, 1) for lanes in divisors(channels)] + [
            (channels, simd) for simd in divisors(taps)[1:]
        ]
        for (lanes, simd), style in product(beats, STYLES):
            yield replace(self, lanes=lanes, simd=simd, style=style)

    @property
    def input_lanes(self) -> tuple[int, ...]:
        return (self.simd * self.lanes,)

    @property
    def operand_bits(self) -> tuple[int, ...]:
        return (self.inputs[0].bits + (not self.inputs[0].signed),)

    def cost(self, family: Family) -> Resources:
        depth, width = self.weights.size // self.input_lanes[0], self.input_lanes[0] * self.weight_bits
        return self.logic() + (
            ram(depth, width, self.style, family) if self.loadable else rom(depth, width, self.style)
        )

    def terms(self) -> dict[str, float]:
        return {
            **dot_terms(self.lanes, self.simd, self.operand_bits[0], self.weight_bits, self.output.bits),
            "sum bits": self.lanes * self.output.bits,
            "load port": self.loadable,
        }

    def parameters(self) -> Parameters:
        filters, taps, channels = self.weights.shape
        return {
            **super().parameters(),
            "FOLD": channels // self.lanes,
            "TAPS": taps,
            "SIMD": self.simd,
            "FILTERS": filters,
            "WEIGHT_WIDTH": self.weight_bits,
            "SUM_WIDTH": self.output.bits,
            "STYLE": f'"{self.style}"',
        }

    @property
    def _rows(self) -> Rows:
        return Rows(self.weights.reshape(-1, self.input_lanes[0]), (self.weight_bits,))

    def memory_files(self) -> dict[str, str]:
        return numbered_files([self._rows])

    def made_loadable(self) -> Self:
        return replace(self, loadable=self.trained)

    def preset_words(self) -> Words:
        return self._rows.words()

    def with_preset_words(self, words: Words) -> Self:
        return replace(self, weights=self._rows.read(words).reshape(self.weights.shape))

    @property
    def detail(self) -> str:
        return f"{super().detail}, SIMD {self.simd}, weights in {self.style} memory"
