"""FINN's matrix unit, which multiplies each pixel's channels by a matrix of weights."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from math import ceil, gcd, log2
from typing import Self

import numpy as np

from sonoflow.hw.boards.board import Family
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.ops.bands import bands
from sonoflow.hw.ops.byte_product import byte_product, fits_bytes
from sonoflow.hw.ops.fifo import SHIFT_REGISTER_DEPTH
from sonoflow.hw.ops.memories import STYLES, Style, distributed_ram, ram, rom, unconstrained_ram
from sonoflow.hw.ops.operator import FinnNode, Operator, Parameters, divisors
from sonoflow.hw.ops.rows import Rows, Words
from sonoflow.hw.ops.tensor import Values
from sonoflow.hw.ops.trained import Trained

MULTIPLIER_PORT_BITS = {"zynq7": 25, "zynqmp": 27}
MOST_FILLING = 0.05  # of the products


@dataclass(frozen=True, eq=False, kw_only=True)
class Matrix(Trained):
    """In each cycle it multiplies `simd` input channels into `pe` output channels.

    Where `simd` does not divide the input's channels, they come `lanes` a beat, and zeros fill the rest.
    That wastes a few products, but lets a layer take just the DSPs that its share of the work needs.
    """

    kind = "matrix"
    module = "sonoflow_matrix"
    trained_fields = ("weights",)
    takes_views = True
    takes_steadily = True
    passes_ready = False
    restart_cycles = 16  # it lets its pipeline run empty
    folding_names = Operator.folding_names | {"pixels": "pixels"}

    weights: np.ndarray  # float32, shaped (input, output)
    weight_bits: int
    narrow: bool  # no weight is the most negative of its type
    macs: int = 0  # the useful ones in a frame
    simd: int = 1
    pe: int = 1
    pixels: int = 1  # several need a unit each, with no folding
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

    def foldings(self) -> Iterator[Operator]:
        for (simd, lanes), pe, style in product(
            self._input_choices(), divisors(self.output.channels), STYLES
        ):
            yield replace(self, simd=simd, lanes=lanes, pe=pe, style=style)
        simd, pe = self.weights.shape
        for lanes in self.pixel_lanes():
            yield replace(self, simd=simd, pe=pe, pixels=lanes // pe)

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
        elif self.is_filled and self.lanes not in divisors(gcd(self.simd, length)):
            yield f"lanes is {self.lanes}, and must divide both SIMD {self.simd} and its {length} inputs"
        several = [
            lanes // outputs for lanes in self.pixel_lanes() if (self.simd, self.pe) == (length, outputs)
        ]
        if self.pixels not in (allowed := [1, *several]):
            yield f"pixels is {self.pixels}, and at this PE and SIMD may be {', '.join(map(str, allowed))}"

    def _input_choices(self) -> Iterator[tuple[int, int]]:
        """Pairs of SIMD and lanes."""
        length = len(self.weights)
        for lanes in divisors(length):
            yield lanes, lanes
            for simd in sorted({ceil(length / lanes / folds) * lanes for folds in range(2, length // lanes)}):
                if 0 < -length % simd <= MOST_FILLING * length:
                    yield simd, lanes

    @property
    def is_filled(self) -> bool:
        return len(self.weights) % self.simd > 0

    @property
    def input_lanes(self) -> tuple[int, ...]:
        return (self.lanes if self.is_filled else self.simd * self.pixels,)

    @property
    def output_lanes(self) -> int:
        return self.pe * self.pixels

    @property
    def input_folds(self) -> int:
        return ceil(len(self.weights) / self.simd)

    @property
    def output_folds(self) -> int:
        return self.output.channels // self.pe

    @property
    def cycles(self) -> int:
        gathering = self.simd // self.lanes if self.is_filled else 1
        return self.output.pixels * self.input_folds * max(self.output_folds, gathering) // self.pixels

    @property
    def burst_beats(self) -> int:
        """It keeps a pixel for each fold of the output, and has room for the next only during the last."""
        return self.input_folds if self.output_folds > 1 and not self.is_filled else 0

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
        return ceil(self.pe / self.dsp_lanes(family)) * self.simd * self.pixels

    def products_per_cycle(self, family: Family) -> int:
        return self.dsps(family) * self.dsp_lanes(family)

    def cost(self, family: Family) -> Resources:
        depth, width = self.input_folds * self.output_folds, self.simd * self.pe * self.weight_bits
        weights = ram(depth, width, self.style, family) if self.loadable else rom(depth, width, self.style)
        total = self.logic() + weights + Resources(dsp=self.dsps(family))
        if self.is_filled:
            depth, width = self.input_folds + 4, self.simd * self.inputs[0].bits
            total += (
                Resources(lut=width)
                if depth <= SHIFT_REGISTER_DEPTH
                else distributed_ram(depth, width, family)
            )
        if self.output_folds > 1:
            replay_depth = 2 ** max(1, ceil(log2(self.input_folds)))
            total += unconstrained_ram(replay_depth, self.simd * self.inputs[0].bits, family)
        return total

    def terms(self) -> dict[str, float]:
        outputs, product_bits = self.pe * self.pixels, self.weight_bits + self.inputs[0].bits
        return {
            "control": 1,
            "sum bits": outputs * self.output.bits,
            "products": outputs * self.simd,
            "adder tree bits": outputs * (self.simd - 1) * product_bits,
            "gatherer": self.is_filled,
            "gathered bits": self.is_filled * (self.simd + 2 * self.lanes) * self.inputs[0].bits,
            "load port": self.loadable,
            "loaded bits": self.loadable * self.simd * self.pe * self.weight_bits,
        }

    def parameters(self) -> Parameters:
        return {
            "INPUTS": len(self.weights),
            "OUTPUTS": self.output.channels,
            "LANES": self.input_lanes[0] // self.pixels,
            "SIMD": self.simd,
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
        return {**super().build_parameters(family), "DSP_VERSION": 1 if family == "zynq7" else 2}

    @property
    def operand_bits(self) -> tuple[int, ...]:
        return (self.inputs[0].bits,)

    @property
    def _rows(self) -> Rows:
        """One for each cycle of a pixel, with the weights in (PE, SIMD) order."""
        filled = np.pad(self.weights, ((0, -len(self.weights) % self.simd), (0, 0)))
        tiles = filled.reshape(self.input_folds, self.simd, self.output_folds, self.pe).transpose(2, 0, 3, 1)
        return Rows(tiles.reshape(-1, self.pe * self.simd), (self.weight_bits,))

    def memory_files(self) -> dict[str, str]:
        return {"weights.dat": self._rows.hexadecimal()}

    def preset_words(self) -> Words:
        return self._rows.words()

    def with_preset_words(self, words: Words) -> Self:
        tiles = self._rows.read(words).reshape(self.output_folds, self.input_folds, self.pe, self.simd)
        filled = tiles.transpose(1, 3, 0, 2).reshape(-1, self.output.channels)
        return replace(self, weights=filled[: len(self.weights)].astype(np.float32))

    def as_finn_node(self) -> FinnNode:
        attributes = {
            "MW": len(self.weights),
            "MH": self.output.channels,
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
        units = f"{self.pixels} × " if self.pixels > 1 else ""
        return f"{units}PE {self.pe}, SIMD {self.simd}, weights in {self.style} memory"
