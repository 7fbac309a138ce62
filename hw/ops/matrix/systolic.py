"""A matrix unit of chains of multipliers, which are cascades of DSPs, adders in LUTs, or some of each."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import cache
from itertools import product
from math import ceil, gcd

import numpy as np

from sonoflow.hw.boards.board import Family
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.ops.core.memories import STYLES, distributed_ram
from sonoflow.hw.ops.core.operator import Parameters, divisors
from sonoflow.hw.ops.core.timeline import PIPELINE_CYCLES, Times, Visit, spaced_out
from sonoflow.hw.ops.matrix.matrix_product import MOST_FILLING, MatrixProduct
from sonoflow.hw.ops.stream.fifo import SHIFT_REGISTER_DEPTH, fifo_memory, fifo_style

MOST_STEPS = 10  # a longer chain saves few adders, and each of its own is wider
NARROW_PORT_BITS = 18  # of a DSP's multiplier
CASCADE_CYCLES = 5
CARRY_BITS = 4  # of a slice

# These keep the solver's choices few, by leaving out shapes that spend most on what is not a multiplier.
FEWEST_STEPS = 3
MOST_SIMD_FOR_AN_OUTPUT = 12
FEWEST_PRODUCTS_TO_SHARE = 48
SHALLOWEST_IN_BRAM = 33


def log2(number: int) -> int:
    """Rounded up, as $clog2 is."""
    return (number - 1).bit_length()


@cache
def chain_shapes(length: int) -> list[tuple[int, int]]:
    """Pairs of SIMD and steps: the longest chains, and the longest that pair off, as LUTs want them."""
    by_folds = defaultdict(list)
    for simd in range(1, length + 1):
        steps = [each for each in divisors(simd) if min(simd, FEWEST_STEPS) <= each <= MOST_STEPS]
        if steps and -length % simd <= MOST_FILLING * length:
            paired = [each for each in steps if simd // each % 2 == 0]
            by_folds[ceil(length / simd)].append([(simd, each) for each in sorted({steps[-1], *paired[-1:]})])
    return [shape for least_first in by_folds.values() for shapes in least_first[:3] for shape in shapes]


@dataclass(frozen=True, eq=False, kw_only=True)
class Systolic(MatrixProduct):
    """Its SIMD is `steps` groups of inputs. Of each group `in_dsps` go to DSPs, and the others to LUTs.

    With two `pixels` it works on two in a row at once. They share each weight, and each DSP.
    """

    kind = "systolic"
    module = "sonoflow_systolic"
    takes_lanes = True
    rasters = 2
    folding_names = MatrixProduct.folding_names | {"steps": "steps", "in_dsps": "in_dsps"}

    steps: int = 1
    in_dsps: int = 0

    @staticmethod
    def in_place_of(unit: MatrixProduct) -> "Systolic":
        return Systolic(**{field.name: getattr(unit, field.name) for field in fields(MatrixProduct)})

    def foldings(self) -> Iterator["Systolic"]:
        length, outputs = self.weights.shape
        for (simd, steps), pe, pixels in product(
            chain_shapes(length), divisors(outputs), self._pixel_choices
        ):
            too_wide = pe < outputs and simd > MOST_SIMD_FOR_AN_OUTPUT * pe * pixels
            if too_wide or simd < min(pe, length) or (pixels, simd) == (2, length):
                continue
            depth, group = ceil(length / simd) * outputs // pe, simd // steps
            enough = [lanes for lanes in divisors(gcd(simd, length)) if pixels * length // lanes <= depth]
            shares = {0, group}
            if simd * pe * pixels >= FEWEST_PRODUCTS_TO_SHARE:
                shares |= {group - 2 * (group * quarters // 8) for quarters in (1, 2, 3)} | {
                    max(0, group - 2)
                }
            styles = STYLES if depth >= SHALLOWEST_IN_BRAM else STYLES[:1]
            for lanes, in_dsps, style in product(enough[:2], sorted(shares), styles):
                yield replace(
                    self,
                    simd=simd,
                    pe=pe,
                    pixels=pixels,
                    lanes=lanes,
                    steps=steps,
                    in_dsps=in_dsps,
                    style=style,
                )

    @property
    def _pixel_choices(self) -> tuple[int, ...]:
        return (1, 2) if self.lane_bits + self.inputs[0].bits < NARROW_PORT_BITS else (1,)

    def flaws(self) -> Iterator[str]:
        yield from super().flaws()
        if self.pixels not in self._pixel_choices:
            yield f"pixels is {self.pixels}, and at these bits is from 1 to {self._pixel_choices[-1]}"
        if (self.pixels, self.simd) == (2, len(self.weights)):
            yield "two pixels leave one at a time, so their SIMD must be less than all the inputs"
        if not 0 < self.steps <= MOST_STEPS or self.simd % self.steps:
            yield f"steps is {self.steps}, and must divide SIMD {self.simd} and be at most {MOST_STEPS}"
        elif not 0 <= self.in_dsps <= self.group:
            yield f"in_dsps is {self.in_dsps}, and a step has only {self.group} inputs"

    @property
    def group(self) -> int:
        return self.simd // self.steps

    @property
    def memories(self) -> int:
        return self.steps

    @property
    def output_lanes(self) -> int:
        return self.pe

    @property
    def _round_cycles(self) -> int:
        """For the pixels that it works on at once."""
        return max(self.input_folds * self.output_folds, self.pixels * len(self.weights) // self.lanes)

    @property
    def cycles(self) -> int:
        return ceil(self.output.pixels / self.pixels) * self._round_cycles

    @property
    def _has_odd_pixel(self) -> bool:
        """Whether a frame of some size has."""
        (row_step, column_step), frame = self.output.steps, self.output
        return (frame.height | row_step) * (frame.width | column_step) % self.pixels > 0

    @property
    def _lut_chains(self) -> int:
        return ceil((self.group - self.in_dsps) / 2)

    @property
    def _latency(self) -> int:
        """From the last step's weights to the sum of all the chains."""
        chain = CASCADE_CYCLES if self.in_dsps else 1 + log2(self.weight_bits)
        return chain + log2(self.in_dsps + self._lut_chains)

    @property
    def _banks(self) -> int:
        """One fills while one is read, and the rest cover the steps' delay and an odd pixel's early round."""
        return 2 + ceil((self.steps + 2) / self._round_cycles + self._has_odd_pixel / 2)

    @property
    def _queue_depth(self) -> int:
        """The sums on their way and, of a second pixel, all of its own and half of the next one's."""
        on_their_way = ceil((self.steps + self._latency + 8) / self.input_folds)
        return max(SHIFT_REGISTER_DEPTH, on_their_way + (self.pixels - 1) * ceil(1.5 * self.output_folds) + 1)

    def visit(self, arrivals: list[Times], period: float) -> Visit:
        """A round starts when its pixels are in. One leaves at its end, and a second later."""
        (taken,), count = super().visit(arrivals, period).taken, self.output.pixels
        rounds, places = np.divmod(np.arange(count), self.pixels)
        ready = taken[np.minimum(np.arange(rounds[-1] + 1) * self.pixels + self.pixels, count) - 1]
        ends = spaced_out(ready + self._round_cycles, self._round_cycles, period)
        apart = np.minimum(np.diff(ends, append=ends[0] + period) / 2, period / count)
        given = ends[rounds] + places * apart[rounds]
        return Visit([taken], given + self.steps + self._latency + PIPELINE_CYCLES)

    def _dsp_chains(self, family: Family) -> int:
        return ceil(self.pe / self.weights_in_a_dsp(family, self.pixels)) * self.in_dsps

    def cascades(self, family: Family) -> list[int]:
        return [self.steps] * self._dsp_chains(family) if self.steps > 1 else []

    def products_per_cycle(self, family: Family) -> int:
        return (
            self._dsp_chains(family) * self.steps * self.weights_in_a_dsp(family, self.pixels) * self.pixels
        )

    @property
    def macs_in_dsps(self) -> float:
        return self.macs * self.in_dsps / self.group

    def cost(self, family: Family) -> Resources:
        operands = distributed_ram(self._banks * self.input_folds, self.inputs[0].bits, family) * self.simd
        queue = fifo_memory(self._queue_depth, self.pe * self.output.bits, family)
        dsps = Resources(dsp=self._dsp_chains(family) * self.steps)
        return self.logic() + self.weights_cost(family) + (operands + queue) * self.pixels + dsps

    def terms(self) -> dict[str, float]:
        bits, outputs, in_luts = self.inputs[0].bits, self.pe * self.pixels, self.group - self.in_dsps
        chain_bits = min(self.output.bits, bits + self.weight_bits + log2(self.steps) + (in_luts > 0))
        planes = outputs * self._lut_chains * self.weight_bits
        sum_bits = [bits + 1 + log2(step + 1) for step in range(1, self.steps)]  # of each choosing adder
        cells = [ceil((each if self.inputs[0].signed else bits + 1) / CARRY_BITS) for each in sum_bits]
        counting_bits = sum(
            max(0, each - CARRY_BITS * count) for each, count in zip(sum_bits, cells, strict=True)
        )
        grown_bits = planes * sum(log2(step + 1) for step in range(self.steps))
        # The families differ too little in their lanes for that to show here.
        followed = (outputs * self.in_dsps - self._dsp_chains("zynq7")) * self.steps
        return {
            "control": 1,
            "address bits": log2(self._banks * self.input_folds) + log2(self.input_folds * self.output_folds),
            "pixel counter bits": self._has_odd_pixel * log2(self.output.pixels),
            "varying rasters": self._has_odd_pixel * self.varying_rasters,
            "columns": self.pixels * self.simd // self.lanes,
            "chosen bits": self.steps * (planes * bits + outputs * self.weight_bits * (in_luts // 2)),
            "grown bits, signed" if self.inputs[0].signed else "grown bits": grown_bits,
            "carry cells": planes * sum(cells),
            "counting bits": planes * counting_bits,
            "paired bits": self.pixels * self.steps * (in_luts // 2) * bits,
            "plane bits": outputs * self._lut_chains * (self.weight_bits - 1) * (bits + 2 + log2(self.steps)),
            "followed bits": followed * (2 + log2(self.steps)),
            "cascade bits": outputs * self.in_dsps * chain_bits,
            "adder tree bits": outputs * (self.in_dsps + self._lut_chains - 1) * chain_bits,
            "sum bits": outputs * self.output.bits * (self.input_folds > 1),
            "multiplexed bits": (self.pixels - 1) * self.pe * self.output.bits,
            "load port": self.loadable,
            "loaded bits": self.loadable * self.row_bits,
        }

    def parameters(self) -> Parameters:
        return super().parameters() | {
            **self.output.raster(),
            "LANES": self.lanes,
            "STEPS": self.steps,
            "GROUP": self.group,
            "IN_DSPS": self.in_dsps,
            "LATENCY": self._latency,
            "BANKS": self._banks,
            "QUEUE_DEPTH": self._queue_depth,
            "QUEUE_IN_BRAM": int(fifo_style(self._queue_depth, self.pe * self.output.bits) == "block"),
        }

    def build_parameters(self, family: Family) -> Parameters:
        return {
            **super().build_parameters(family),
            "OUTPUTS_IN_A_DSP": self.weights_in_a_dsp(family, self.pixels),
        }

    @property
    def detail(self) -> str:
        in_luts = (self.group - self.in_dsps) * self.steps
        where = "in DSPs" if not in_luts else f"({in_luts} in LUTs)" if self.in_dsps else "in LUTs"
        size = f"{'2 × ' * (self.pixels - 1)}PE {self.pe}, SIMD {self.simd} {where}"
        return f"{size}, {self.steps} to a chain, weights in {self.style} memory"
