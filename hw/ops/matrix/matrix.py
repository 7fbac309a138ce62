"""FINN's matrix unit, which multiplies each pixel's channels by a matrix of weights."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from math import ceil, log2

from sonoflow.hw.boards.board import Family
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.ops.core.memories import STYLES, distributed_ram, unconstrained_ram
from sonoflow.hw.ops.core.operator import FinnNode, Operator, Parameters, divisors
from sonoflow.hw.ops.matrix.matrix_product import MOST_FILLING, MatrixProduct
from sonoflow.hw.ops.matrix.systolic import Systolic
from sonoflow.hw.ops.stream.fifo import SHIFT_REGISTER_DEPTH


@dataclass(frozen=True, eq=False, kw_only=True)
class Matrix(MatrixProduct):
    """Several `pixels` come in one beat, and need a unit each, with no folding."""

    kind = "matrix"
    module = "sonoflow_matrix"
    restart_cycles = 16  # it lets its pipeline run empty

    def foldings(self) -> Iterator[Operator]:
        for (simd, lanes), pe, style in product(
            self._input_choices(), divisors(self.output.channels), STYLES
        ):
            yield replace(self, simd=simd, lanes=lanes, pe=pe, style=style)
        simd, pe = self.weights.shape
        for lanes in self.pixel_lanes():
            yield replace(self, simd=simd, pe=pe, pixels=lanes // pe)
        yield from Systolic.in_place_of(self).foldings()

    def flaws(self) -> Iterator[str]:
        yield from super().flaws()
        is_unfolded = (self.simd, self.pe) == self.weights.shape
        several = [lanes // self.pe for lanes in self.pixel_lanes() if is_unfolded]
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
    def takes_lanes(self) -> bool:
        return self.is_filled

    @property
    def input_lanes(self) -> tuple[int, ...]:
        return (self.lanes if self.is_filled else self.simd * self.pixels,)

    @property
    def output_lanes(self) -> int:
        return self.pe * self.pixels

    @property
    def cycles(self) -> int:
        gathering = self.simd // self.lanes if self.is_filled else 1
        return self.output.pixels * self.input_folds * max(self.output_folds, gathering) // self.pixels

    @property
    def burst_beats(self) -> int:
        """It keeps a pixel for each fold of the output, and has room for the next only during the last."""
        return self.input_folds if self.output_folds > 1 and not self.is_filled else 0

    @property
    def macs_in_dsps(self) -> float:
        return self.macs

    def dsps(self, family: Family) -> int:
        return ceil(self.pe / self.weights_in_a_dsp(family)) * self.simd * self.pixels

    def products_per_cycle(self, family: Family) -> int:
        return self.dsps(family) * self.weights_in_a_dsp(family)

    def cost(self, family: Family) -> Resources:
        total = self.logic() + self.weights_cost(family) + Resources(dsp=self.dsps(family))
        if self.is_filled:
            depth, width = self.input_folds + 4, self.simd * self.inputs[0].bits
            total += (
                Resources.of_logic(lut=width)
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
            "loaded bits": self.loadable * self.row_bits,
        }

    def parameters(self) -> Parameters:
        return {**super().parameters(), "LANES": self.input_lanes[0] // self.pixels, "SIMD": self.simd}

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
