"""FINN's thresholding unit, which computes any rising curve and its quantizer at once."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from math import lcm
from typing import Self

import numpy as np

from sonoflow.hw.boards.board import Family
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.ops.core.bands import bands
from sonoflow.hw.ops.core.memories import block_ram, rom, single_port_ram
from sonoflow.hw.ops.core.operator import FinnNode, Operator, Parameters, divisors
from sonoflow.hw.ops.core.rows import Rows, Words
from sonoflow.hw.ops.core.tensor import Values
from sonoflow.hw.ops.core.trained import Trained

MAX_TABLE_ENTRIES = 1 << 24
NEVER = 1 << 30
BRAM_DEPTHS = (64, 256, 1024, NEVER)


@dataclass(frozen=True, eq=False, kw_only=True)
class Threshold(Trained):
    """Counts the thresholds that a value reaches, from the least value of the output's type."""

    kind = "threshold"
    module = "sonoflow_threshold"
    trained_fields = ("thresholds",)
    takes_several_pixels = True
    takes_steadily = True
    passes_ready = False
    folding_names = Operator.folding_names | {"lanes": "PE", "bram_depth": "depth_trigger_bram"}

    thresholds: np.ndarray  # shaped (channel, level), rising
    threshold_bits: int  # they may lie one beyond the input's range
    bram_depth: int = NEVER  # the least depth of a memory that goes into BRAM
    repeat: int = 0  # the channels after which the thresholds repeat, if that is known

    @property
    def least(self) -> int:
        return int(self.output.datatype.min())

    def compute(self, *inputs: Values) -> Values:
        (values,) = inputs
        low, high = int(self.thresholds.min()) - 1, int(self.thresholds.max())
        channels, span = len(self.thresholds), high - low + 1
        if channels * span > min(MAX_TABLE_ENTRIES, 32 * values.size):
            return self._search(values)
        levels = np.empty(values.shape, self._table.dtype)
        starts = np.tile(np.arange(channels) * span - low, values.shape[1])
        for band in bands(values):
            places = values[band].astype(np.intp).clip(low, high).reshape(-1, len(starts))
            places += starts
            self._table.take(places, out=levels[band].reshape(places.shape), mode="wrap")
        return levels

    def _search(self, values: Values) -> Values:
        narrowest = np.min_scalar_type(self.least if self.output.signed else int(self.output.datatype.max()))
        levels, least = np.empty(values.shape, narrowest), self.least
        for band, (channel, row) in product(bands(values), enumerate(self.thresholds)):
            levels[band, ..., channel] = row.searchsorted(values[band, ..., channel], side="right") + least
        return levels

    @cached_property
    def _table(self) -> Values:
        """Every channel's result for every value that matters, which is quicker to look up than to search."""
        every = np.arange(int(self.thresholds.min()) - 1, int(self.thresholds.max()) + 1)
        return self._search(np.broadcast_to(every[:, None], (len(every), len(self.thresholds)))).T.ravel()

    def foldings(self) -> Iterator[Operator]:
        repeat = self._repeat()
        for lanes, depth in product(self.lane_choices(), BRAM_DEPTHS):
            yield replace(self, lanes=lanes, bram_depth=depth, repeat=repeat)

    def flaws(self) -> Iterator[str]:
        yield from super().flaws()
        allowed = replace(self.inputs[0], bits=self.threshold_bits).datatype
        if not allowed.min() <= self.thresholds.min() <= self.thresholds.max() <= allowed.max():
            yield f"its thresholds must be {allowed.name}"
        if (np.diff(self.thresholds) < 0).any():
            yield "its thresholds must rise"
        if self.repeat % self._repeat():
            yield f"its thresholds do not repeat after {self.repeat} channels: set `repeat` to 0"

    def _repeat(self) -> int:
        """The four phases of a transposed convolution share their thresholds, and so can share a memory."""
        rows = self.thresholds
        repeats = (n for n in divisors(len(rows)) if (rows.reshape(-1, n, rows.shape[1]) == rows[:n]).all())
        return len(rows) if self.loadable else next(repeats)

    @property
    def _stored_channels(self) -> int:
        return lcm(self.repeat or self.output.channels, self.lanes)

    @property
    def _stored(self) -> Values:
        return self.thresholds[np.arange(self._stored_channels) % len(self.thresholds)]

    def cost(self, family: Family) -> Resources:
        """A binary search, with one comparator and one memory for each bit of the result."""
        lane, width = Resources(), self.threshold_bits
        for depth in self._depths:
            if depth >= self.bram_depth:
                lane += block_ram(depth, width)
            elif depth > 1:
                lane += single_port_ram(depth, width) if self.loadable else rom(depth, width, "distributed")
        return sum([lane] * self.lanes, self.logic())

    @property
    def _depths(self) -> list[int]:
        return [self._stored_channels // self.lanes << stage for stage in range(self.output.bits)]

    def terms(self) -> dict[str, float]:
        stages = self.lanes * self.output.bits
        return {
            "control": 1,
            "stages": stages,
            "compared bits": stages * self.threshold_bits,
            "load port": self.loadable,
            "loaded bits": self.loadable * stages * self.threshold_bits,
        }

    @property
    def operand_bits(self) -> tuple[int, ...]:
        return (self.threshold_bits,)

    def parameters(self) -> Parameters:
        return {
            **super().parameters(),
            "CHANNELS": self._stored_channels,
            "RESULT_WIDTH": self.output.bits,
            "LEAST": self.least,
            "SIGNED": int(self.inputs[0].signed),
            "BRAM_DEPTH": self.bram_depth,
        }

    def memory_files(self) -> dict[str, str]:
        """Each stage of the search has the thresholds that lie halfway between those of the stages before."""
        files, stored = {}, self._stored
        for lane, stage in product(range(self.lanes), range(self.output.bits)):
            spacing = 1 << (self.output.bits - stage)
            picked = stored[lane :: self.lanes, spacing // 2 - 1 :: spacing]
            files[f"threshs_{lane}_{stage}.dat"] = self._rows(picked).hexadecimal()
        return files

    def _rows(self, thresholds: Values) -> Rows:
        return Rows(thresholds.reshape(-1, 1), (self.threshold_bits,), signed=self.inputs[0].signed)

    def preset_words(self) -> Words:
        return self._rows(self._stored).words()

    def with_preset_words(self, words: Words) -> Self:
        stored = self._rows(self._stored).read(words).reshape(self._stored_channels, -1)
        return replace(self, thresholds=stored[: self.output.channels])

    def as_finn_node(self) -> FinnNode:
        threshold_type = replace(self.inputs[0], bits=self.threshold_bits).datatype.name
        attributes = {
            "NumChannels": self.output.channels,
            "numSteps": self.thresholds.shape[1],
            "ActVal": self.least,
            "numInputVectors": self.output.shape[:3],
            "inputDataType": self.inputs[0].datatype.name,
            "weightDataType": threshold_type,
            "outputDataType": self.output.datatype.name,
        }
        return FinnNode("Thresholding_rtl", attributes, {"thresholds": threshold_type})
