"""FINN's matrix unit, which multiplies each pixel's channels by a matrix of weights."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from math import ceil, log2

import numpy as np

from sonoflow.hw.boards.board import Family
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.ops.bands import bands
from sonoflow.hw.ops.memories import STYLES, Style, rom, unconstrained_ram
from sonoflow.hw.ops.operator import FinnNode, Operator, divisors
from sonoflow.hw.ops.tensor import Values

MULTIPLIER_PORT_BITS = {"zynq7": 25, "zynqmp": 27}


@dataclass(frozen=True, eq=False, kw_only=True)
class Matrix(Operator):
    """In each cycle it multiplies `simd` input channels into `pe` output channels."""

    kind = "matrix"
    module = "sonoflow_matrix"
    takes_views = True

    weights: np.ndarray  # float32, shaped (input, output)
    weight_bits: int
    narrow: bool  # no weight is the most negative of its type
    macs: int = 0  # the useful ones in a frame
    simd: int = 1
    pe: int = 1
    style: Style = "distributed"

    def compute(self, *inputs: Values) -> Values:
        """Sums stay below 2**24, so float32 products are exact whatever order BLAS adds them in."""
        (values,) = inputs
        sums = np.empty((*values.shape[:2], self.output.channels), np.float32)
        for band in bands(values):
            operand = np.ascontiguousarray(values[band], np.float32).reshape(-1, len(self.weights))
            np.matmul(operand, self.weights, out=sums[band].reshape(len(operand), -1))
        return sums

    def foldings(self) -> Iterator[Operator]:
        for simd, pe, style in product(divisors(len(self.weights)), divisors(self.output.channels), STYLES):
            yield replace(self, simd=simd, pe=pe, style=style)

    @property
    def input_lanes(self) -> tuple[int, ...]:
        return (self.simd,)

    @property
    def output_lanes(self) -> int:
        return self.pe

    @property
    def input_folds(self) -> int:
        return len(self.weights) // self.simd

    @property
    def output_folds(self) -> int:
        return self.output.channels // self.pe

    @property
    def cycles(self) -> int:
        return self.output.pixels * self.input_folds * self.output_folds

    @property
    def useful_macs(self) -> int:
        return self.macs

    @property
    def weight_count(self) -> int:
        return self.weights.size

    @property
    def weight_memory_bits(self) -> int:
        return self.weights.size * self.weight_bits

    def dsp_lanes(self, family: Family) -> int:
        """Products in one DSP. They share an activation, so they are for different output channels."""
        spare = MULTIPLIER_PORT_BITS[family] - self.weight_bits - (not self.narrow)
        return 1 + spare // (self.weight_bits + self.inputs[0].bits - 1)

    def dsps(self, family: Family) -> int:
        return ceil(self.pe / self.dsp_lanes(family)) * self.simd

    def products_per_cycle(self, family: Family) -> int:
        return self.dsps(family) * self.dsp_lanes(family)

    def cost(self, family: Family) -> Resources:
        simd, pe, sum_bits = self.simd, self.pe, self.output.bits
        total = Resources(
            lut=40 + round(pe * (1.6 * sum_bits + 15.5 * (simd - 1) + 3 * simd)),
            ff=60 + 3 * pe * sum_bits + 20 * pe * simd,
            dsp=self.dsps(family),
        )
        if self.output_folds > 1:
            replay_depth = 2 ** max(1, ceil(log2(self.input_folds)))
            total += unconstrained_ram(replay_depth, simd * self.inputs[0].bits, family)
        return total + rom(self.input_folds * self.output_folds, simd * pe * self.weight_bits, self.style)

    def as_finn_node(self) -> FinnNode:
        attributes = {
            "MW": len(self.weights),
            "MH": self.output.channels,
            "PE": self.pe,
            "SIMD": self.simd,
            "ram_style": self.style,
            "noActivation": 1,
            "mem_mode": "external",  # sonoflow_weights streams them
            "numInputVectors": self.output.shape[:3],
            "inputDataType": self.inputs[0].datatype.name,
            "weightDataType": f"INT{self.weight_bits}",
            "accDataType": self.output.datatype.name,
            "outputDataType": self.output.datatype.name,
        }
        return FinnNode("MVAU_rtl", attributes, {"weights": f"INT{self.weight_bits}"})

    @property
    def detail(self) -> str:
        return f"PE {self.pe}, SIMD {self.simd}, weights in {self.style} memory"
