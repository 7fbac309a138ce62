"""FINN's thresholding unit, which computes any rising curve and its quantizer at once."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from sonoflow.hw.boards.board import Family
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.ops.bands import bands
from sonoflow.hw.ops.memories import block_ram
from sonoflow.hw.ops.operator import FinnNode, Operator, divisors
from sonoflow.hw.ops.tensor import Values

MAX_TABLE_ENTRIES = 1 << 24
NEVER = 1 << 30
BRAM_DEPTHS = (256, 1024, NEVER)


@dataclass(frozen=True, eq=False, kw_only=True)
class Threshold(Operator):
    """Counts the thresholds that a value reaches, from the least value of the output's type."""

    kind = "threshold"
    module = "sonoflow_threshold"

    thresholds: np.ndarray  # shaped (channel, level), rising
    threshold_bits: int  # they may lie one beyond the input's range
    bram_depth: int = NEVER  # the least depth of a memory that goes into BRAM

    @property
    def least(self) -> int:
        return int(self.output.datatype.min())

    def compute(self, *inputs: Values) -> Values:
        (values,) = inputs
        low, high = int(self.thresholds.min()) - 1, int(self.thresholds.max())
        channels, span = len(self.thresholds), high - low + 1
        if channels * span > min(MAX_TABLE_ENTRIES, 4 * values.size):
            return self._search(values)
        levels = np.empty(values.shape, self._table.dtype)
        starts = np.tile(np.arange(channels) * span - low, values.shape[1])
        for band in bands(values):
            places = values[band].astype(np.intp).clip(low, high).reshape(-1, len(starts))
            places += starts
            self._table.take(places, out=levels[band].reshape(places.shape), mode="wrap")
        return levels

    def _search(self, values: Values) -> Values:
        counts = [np.searchsorted(row, values[..., n], side="right") for n, row in enumerate(self.thresholds)]
        return (np.stack(counts, axis=-1) + self.least).astype(np.int8 if self.output.signed else np.uint8)

    @cached_property
    def _table(self) -> Values:
        """Every channel's result for every value that matters, which is quicker to look up than to search."""
        every = np.arange(int(self.thresholds.min()) - 1, int(self.thresholds.max()) + 1)
        return self._search(np.broadcast_to(every[:, None], (len(every), len(self.thresholds)))).T.ravel()

    def foldings(self) -> Iterator[Operator]:
        for lanes, depth in product(divisors(self.output.channels), BRAM_DEPTHS):
            yield replace(self, lanes=lanes, bram_depth=depth)

    def cost(self, family: Family) -> Resources:
        """A binary search, with one comparator and one memory for each bit of the result."""
        stages, width, folds = self.output.bits, self.threshold_bits, self.output.channels // self.lanes
        alike = (self.thresholds == self.thresholds[0]).all()
        lane = Resources(lut=stages * (width + 1), ff=stages * (2 * width + 14))
        for stage in range(stages):
            if folds << stage >= self.bram_depth:
                lane += block_ram(folds << stage, width)
            else:
                lane += Resources(lut=width * ((1 if alike else folds) << stage) // 48)
        return sum([lane] * self.lanes, Resources(lut=25, ff=30))

    def as_finn_node(self) -> FinnNode:
        threshold_type = replace(self.inputs[0], bits=self.threshold_bits).datatype.name
        attributes = {
            "PE": self.lanes,
            "NumChannels": self.output.channels,
            "numSteps": self.thresholds.shape[1],
            "ActVal": self.least,
            "depth_trigger_bram": self.bram_depth,
            "numInputVectors": self.output.shape[:3],
            "inputDataType": self.inputs[0].datatype.name,
            "weightDataType": threshold_type,
            "outputDataType": self.output.datatype.name,
        }
        return FinnNode("Thresholding_rtl", attributes, {"thresholds": threshold_type})
