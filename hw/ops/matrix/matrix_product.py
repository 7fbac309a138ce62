"""The product of each pixel's channels and a matrix of weights, whichever unit makes it."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import ceil
from typing import Self

import numpy as np

from sonoflow.hw.boards.board import Family
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.ops.core.bands import bands
from sonoflow.hw.ops.core.memories import STYLES, Style, ram, rom
from sonoflow.hw.ops.core.operator import Operator, Parameters, divisors
from sonoflow.hw.ops.core.rows import Rows, Words, numbered_files
from sonoflow.hw.ops.core.tensor import Values
from sonoflow.hw.ops.core.trained import Trained
from sonoflow.hw.ops.matrix.byte_product import byte_product, fits_bytes

MOST_FILLING = 0.05  # of the products


def dsp_version(family: Family) -> int:
    """1 for the DSP48E1, and 2 for the DSP48E2."""
    return 2 if family == "zynqmp" else 1


@dataclass(frozen=True, eq=False, kw_only=True)
class MatrixProduct(Trained):
    """In each cycle it multiplies `simd` input channels of `pixels` pixels into `pe` output channels.

    Where `simd` does not divide the input's channels, they come `lanes` a beat, and zeros fill the rest.
    That wastes a few products, but lets a layer take just the multipliers that its share of the work needs.
    """

    trained_fields = ("weights",)
    takes_views = True
    takes_steadily = True
    passes_ready = False
    folding_names = Operator.folding_names | {"pixels": "pixels"}

    weights: np.ndarray  # float32, shaped (input, output)
    weight_bits: int
    narrow: bool  # no weight is the most negative of its type
    macs: int = 0  # the useful ones in a frame
    simd: int = 1
    pe: int = 1
    pixels: int = 1
    style: Style = "distributed"

    def compute(self, *inputs: Values) -> Values:
        """Sums stay below 2**24, so float32 products are exact whatever order BLAS adds them in."""
        (values,) = inputs
        if fits_bytes(self.inputs[0], self.weight_bits):
            return byte_product(values, self.inputs[0], self.weights)
        sums = np.empty((*values.shape[:2], self.output.channels), np.float32)
        for band in bands(values):
            operand = np.ascontiguousarray(values[band], np.float32).reshape(-1, len(self.weights))
            np.matmul(operand, self.weights, out=sums[band].reshape(len(operand), -1))
        return sums

    def flaws(self) -> Iterator[str]:
        (length, outputs), most = self.weights.shape, 2 ** (self.weight_bits - 1) - 1
        least = -most - (not self.narrow)
        if not least <= self.weights.min() <= self.weights.max() <= most:
            yield f"its weights must lie from {least} to {most}"
        if self.style not in STYLES:
            yield f"ram_style is {self.style!r}, and may be {', '.join(STYLES)}"
        if self.pe not in divisors(outputs):
            yield f"PE is {self.pe}, and must divide its {outputs} output channels"
        if not 0 < self.simd <= length:
            yield f"SIMD is {self.simd}, and must be from 1 to its {length} inputs"
        elif self.takes_lanes and (not self.lanes or self.simd % self.lanes or length % self.lanes):
            yield f"lanes is {self.lanes}, and must divide both SIMD {self.simd} and its {length} inputs"

    @property
    @abstractmethod
    def takes_lanes(self) -> bool:
        """Whether its input comes `lanes` a beat, and not a whole fold."""

    @property
    def input_folds(self) -> int:
        return ceil(len(self.weights) / self.simd)

    @property
    def output_folds(self) -> int:
        return self.output.channels // self.pe

    @property
    def useful_macs(self) -> int:
        return self.macs

    @property
    def weight_count(self) -> int:
        return self.weights.size

    @property
    def weight_memory_bits(self) -> int:
        return self.weights.size * self.weight_bits

    @property
    def lane_bits(self) -> int:
        """From one product to the next, where a DSP makes several."""
        return self.weight_bits + self.inputs[0].bits - 1

    def weights_in_a_dsp(self, family: Family, lanes_apart: int = 1) -> int:
        """They share the values that they multiply, so they are for different output channels."""
        spare = 23 + 2 * dsp_version(family) - self.weight_bits - (not self.narrow)
        return 1 + spare // (lanes_apart * self.lane_bits)

    def parameters(self) -> Parameters:
        return {
            "INPUTS": len(self.weights),
            "OUTPUTS": self.output.channels,
            "PE": self.pe,
            "PIXELS": self.pixels,
            "WIDTH": self.inputs[0].bits,
            "WEIGHT_WIDTH": self.weight_bits,
            "SUM_WIDTH": self.output.bits,
            "SIGNED": int(self.inputs[0].signed),
            "NARROW": int(self.narrow),
            "STYLE": f'"{self.style}"',
        }

    def build_parameters(self, family: Family) -> Parameters:
        return {**super().build_parameters(family), "DSP_VERSION": dsp_version(family)}

    @property
    def operand_bits(self) -> tuple[int, ...]:
        return (self.inputs[0].bits,)

    @property
    def memories(self) -> int:
        """Of weights. Each has an equal part of every fold."""
        return 1

    @property
    def row_bits(self) -> int:
        return self.simd // self.memories * self.pe * self.weight_bits

    def weights_cost(self, family: Family) -> Resources:
        depth, width = self.input_folds * self.output_folds, self.row_bits
        each = ram(depth, width, self.style, family) if self.loadable else rom(depth, width, self.style)
        return each * self.memories

    @property
    def rows(self) -> Rows:
        """Of each memory in turn: one for each cycle of a pixel, with the weights in (PE, SIMD) order."""
        filled = np.pad(self.weights, ((0, -len(self.weights) % self.simd), (0, 0)))
        tiles = filled.reshape(self.input_folds, self.memories, -1, self.output_folds, self.pe)
        in_order = tiles.transpose(1, 3, 0, 4, 2).reshape(-1, self.pe * self.simd // self.memories)
        return Rows(in_order, (self.weight_bits,))

    def memory_files(self) -> dict[str, str]:
        rows = self.rows
        return numbered_files(replace(rows, values=part) for part in np.split(rows.values, self.memories))

    def preset_words(self) -> Words:
        return self.rows.words()

    def with_preset_words(self, words: Words) -> Self:
        tiles = self.rows.read(words).reshape(self.memories, self.output_folds, self.input_folds, self.pe, -1)
        filled = tiles.transpose(2, 0, 4, 1, 3).reshape(-1, self.output.channels)
        return replace(self, weights=filled[: len(self.weights)].astype(np.float32))
