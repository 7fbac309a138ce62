"""Gives each window of a frame as one pixel, in (row, column, channel) order. It has two implementations."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from math import ceil
from typing import Self

import numpy as np

from sonoflow.hw.boards.board import Family
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.ops.core.memories import STYLES, Style
from sonoflow.hw.ops.core.operator import SEVERAL_PIXELS, Operator, Parameters, divisors
from sonoflow.hw.ops.core.tensor import Tensor, Values
from sonoflow.hw.ops.core.timeline import PIPELINE_CYCLES, Times, Visit, backlog, spaced_out
from sonoflow.hw.ops.window.ring import Ring, smallest_ring
from sonoflow.hw.ops.window.window_shape import WindowShape

__all__ = ["WideWindow", "Window", "WindowShape"]

GUESSED_SPARE_PIXELS = 12  # for the layers before it, until the schedule has sized the ring
SPARE_WORDS = 3  # since the writer learns late that there is room


def slide(shape: WindowShape, source: Tensor, group: int, arrivals: Times, period: float) -> Visit:
    """The windows go out evenly, as early as their pixels allow. Pixels are stored `group` to a word."""
    height, width = source.height, source.width
    tops, lefts = shape.rows.starts(height), shape.columns.starts(width)
    rights = lefts + shape.columns.span
    if group > 1:  # windows leave together, and need whole words
        together = group // shape.columns.stride
        lefts = np.repeat(lefts[::together], together) // group * group
        rights = np.repeat(rights[together - 1 :: together], together) // group * group + group - 1
    bottoms = (tops + shape.rows.span).clip(0, height - 1)
    newest = (bottoms[:, None] * width + rights.clip(0, width - 1)).ravel()
    slots = np.arange(len(newest) + 1) * period / len(newest)
    starts = slots + (arrivals[newest] - slots[:-1]).max()

    # A pixel is let go when a window starts whose corner is a later pixel, or else when the frame ends.
    is_real = ((tops >= 0) & (tops < height))[:, None] & (lefts >= 0) & (lefts < width)
    corners = np.maximum.accumulate(np.where(is_real, tops[:, None] * width + lefts, 0).ravel())
    freed = starts[np.searchsorted(corners, np.arange(source.pixels), side="right")]
    return Visit([freed + group * period / source.pixels], starts[1:] + PIPELINE_CYCLES)


@cache
def usual_backlog(shape: WindowShape, height: int, width: int) -> int:
    """The pixels that a window holds, if they arrive evenly."""
    arrivals = np.arange(height * width, dtype=float)
    (freed,) = slide(shape, Tensor(height, width, 1), 1, arrivals, height * width).taken
    return backlog(arrivals, freed, height * width)


@dataclass(frozen=True, eq=False, kw_only=True)
class Window(Operator):
    """A line buffer that gives `lanes` channels of one tap in each cycle."""

    kind = "lines"
    module = "sonoflow_line_buffer"
    only_moves_values = True
    takes_steadily = True
    holds_input = True
    passes_ready = False
    rasters = 1
    folding_names = Operator.folding_names | {"lanes": "SIMD"}

    shape: WindowShape
    style: Style = "distributed"
    room: int = 0  # in pixels, once the schedule has sized the ring

    def compute(self, *inputs: Values) -> Values:
        return self.shape.windows(inputs[0])

    def foldings(self) -> Iterator[Operator]:
        source = self.inputs[0]
        for style in STYLES:
            common = {"inputs": self.inputs, "output": self.output, "shape": self.shape, "style": style}
            for lanes in divisors(source.channels):
                yield Window(lanes=lanes, **common)  # type: ignore[arg-type]
            for windows in (1, *SEVERAL_PIXELS):
                pixels = windows * self.shape.columns.stride
                whole_beats = source.rows_divide_by(pixels) and self.output.rows_divide_by(windows)
                if whole_beats and pixels * self.shape.taps > 1:
                    yield WideWindow(lanes=pixels * source.channels, **common)  # type: ignore[arg-type]

    @property
    def output_steps(self) -> tuple[int, int]:
        rows, columns = self.inputs[0].steps
        return rows // self.shape.rows.stride, columns // self.shape.columns.stride

    @property
    def side_connections(self) -> dict[str, str]:
        return super().side_connections | ({"ends_row": ""} if self.module == Window.module else {})

    @property
    def pixels_in_a_word(self) -> int:
        return max(1, self.lanes // self.inputs[0].channels)

    @property
    def words_held(self) -> int:
        source = self.inputs[0]
        pixels = self.room or usual_backlog(self.shape, source.height, source.width) + GUESSED_SPARE_PIXELS
        return ceil(pixels * source.channels / self.lanes) + SPARE_WORDS

    @property
    def ring(self) -> Ring:
        return smallest_ring(self.words_held, self.lanes * self.output.bits, self.style)

    @property
    def _place_bits(self) -> int:
        return (self.ring.depth - 1).bit_length() + 2

    def cost(self, family: Family) -> Resources:
        return self.logic() + self.ring.cost(family)

    def terms(self) -> dict[str, float]:
        return {
            "place bits": self._place_bits,
            "counter bits": (self.output.size // self.lanes).bit_length(),
            "bits": self.lanes * self.output.bits,
            "taps": sum(self.shape.kernel),
            "varying rasters": self.varying_rasters,
        }

    def visit(self, arrivals: list[Times], period: float) -> Visit:
        writing = self.inputs[0].channels / self.lanes
        written = spaced_out(arrivals[0] + writing, writing, period)
        return slide(self.shape, self.inputs[0], self.pixels_in_a_word, written, period)

    def with_room(self, waiting: int, queues: tuple[int, ...]) -> Self:
        return replace(self, room=waiting)

    def parameters(self) -> Parameters:
        fold = self.inputs[0].channels // self.lanes
        return {"WIDTH": self.lanes * self.output.bits, "FOLD": fold, **self._geometry_parameters()}

    def _geometry_parameters(self) -> Parameters:
        rows, columns = self.shape.rows, self.shape.columns
        return {
            "ROWS": self.inputs[0].height,
            "COLUMNS": self.inputs[0].width,
            "KERNEL_ROWS": rows.kernel,
            "KERNEL_COLUMNS": columns.kernel,
            "ROW_STRIDE": rows.stride,
            "COLUMN_STRIDE": columns.stride,
            "ROW_DILATION": rows.dilation,
            "COLUMN_DILATION": columns.dilation,
            "TOP": rows.before,
            "LEFT": columns.before,
            "WINDOW_ROWS": self.output.height,
            "WINDOW_COLUMNS": self.output.width,
            "ROW_STEP": self.output.steps[0],
            "COLUMN_STEP": self.output.steps[1],
            "IN_BLOCKS": self.ring.in_blocks,
            "IN_LUTS": self.ring.in_luts,
        }

    @property
    def detail(self) -> str:
        return f"{super().detail}, {self.ring.depth:,} words in {self.style} memory"


@dataclass(frozen=True, eq=False, kw_only=True)
class WideWindow(Window):
    """One or more whole windows in each cycle, from a copy of the line buffer for each row of the kernel."""

    kind = "widewindow"
    module = "sonoflow_wide_window"

    @property
    def windows(self) -> int:
        return self.pixels_in_a_word // self.shape.columns.stride

    @property
    def output_lanes(self) -> int:
        return self.windows * self.output.channels

    @property
    def words_spanned(self) -> int:
        """By one beat's windows, along a row."""
        columns, pixels = self.shape.columns, self.pixels_in_a_word
        return (-columns.before % pixels + pixels - columns.stride + columns.span) // pixels + 1

    @property
    def cycles(self) -> int:
        row = self.output.width // self.windows + self.words_spanned - 1
        return max(super().cycles, self.output.height * row)

    def cost(self, family: Family) -> Resources:
        return sum([self.ring.cost(family)] * self.shape.rows.kernel, self.logic())

    def terms(self) -> dict[str, float]:
        place_bits, rows = self._place_bits, self.shape.rows.kernel
        return {
            "place bits": place_bits,
            "port bits": rows * place_bits,
            "counter bits": self.output.pixels.bit_length(),
            "bits": rows * self.lanes * self.output.bits,
            "held bits": self.words_spanned * rows * self.lanes * self.output.bits,
            "varying rasters": self.varying_rasters * rows,
        }

    def parameters(self) -> Parameters:
        width = self.inputs[0].channels * self.output.bits
        return {"WIDTH": width, "WINDOWS": self.windows, **self._geometry_parameters()}
