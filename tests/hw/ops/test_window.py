from dataclasses import replace

import pytest
import torch
from support.block_bench import Case, complaints, on_the_bench, resizing
from support.rings import tightest_ring
from torch.nn import functional

from sonoflow.hw.ops.core.tensor import Tensor
from sonoflow.hw.ops.window.ring import smallest_ring
from sonoflow.hw.ops.window.window import WideWindow, Window, WindowShape

SAME = WindowShape((3, 3), pads=(1, 1, 1, 1))
POOLING = WindowShape((2, 2), stride=(2, 2))
STRIDED = WindowShape((3, 3), stride=(2, 2), pads=(1, 1, 0, 0))
DILATED = WindowShape((3, 2), dilation=(2, 3), pads=(2, 1, 2, 2))
TRANSPOSED = WindowShape((2, 2), pads=(1, 1, 1, 1))
SKIPPING = WindowShape((1, 1), stride=(2, 2))
ROW = WindowShape((1, 5), pads=(0, 2, 0, 2))
BORDER = WindowShape((1, 1), pads=(2, 1, 1, 3))  # some windows have no real pixel at all


def window(kind, shape, rows, columns, channels, lanes):
    result = Tensor(shape.rows.count(rows), shape.columns.count(columns), shape.taps * channels, bits=5)
    return kind(inputs=(Tensor(rows, columns, channels, bits=5),), output=result, shape=shape, lanes=lanes)


def unfold(op, x):
    top, left, bottom, right = op.shape.pads
    planes = functional.pad(torch.tensor(x).permute(2, 0, 1).float(), (left, right, top, bottom))
    taps = functional.unfold(planes, op.shape.kernel, dilation=op.shape.dilation, stride=op.shape.stride)
    return taps.reshape(len(planes), op.shape.taps, -1).permute(2, 1, 0).numpy()


@on_the_bench(
    Case(window(Window, *settings))
    for settings in [
        (SAME, 6, 8, 1, 1),
        (SAME, 3, 5, 4, 2),
        (SAME, 1, 1, 3, 1),
        (POOLING, 6, 24, 3, 1),
        (STRIDED, 8, 16, 2, 2),
        (DILATED, 7, 10, 2, 2),
        (TRANSPOSED, 5, 7, 2, 1),
        (SKIPPING, 6, 40, 1, 1),
        (ROW, 3, 9, 3, 1),
        (BORDER, 8, 20, 1, 1),
        (WindowShape((9, 9), pads=(4, 4, 4, 4)), 2, 3, 1, 1),
    ]
)
def test_a_line_buffer_gives_each_window_in_parts(case, bench):
    bench.check(case, lambda x: unfold(case.op, x))


@on_the_bench(
    Case(window(WideWindow, *settings))
    for settings in [
        (SAME, 8, 40, 1, 1),
        (SAME, 8, 64, 2, 8),
        (POOLING, 8, 48, 2, 4),
        (STRIDED, 8, 64, 1, 4),
        (DILATED, 9, 40, 1, 2),
        (TRANSPOSED, 5, 23, 2, 2),
        (ROW, 4, 32, 1, 8),
        (SKIPPING, 6, 32, 1, 2),
    ]
)
def test_a_wide_window_gives_whole_windows(case, bench):
    bench.check(case, lambda x: unfold(case.op, x))


@on_the_bench(
    resizing(window(kind, *settings), steps, spare_steps)
    for kind, settings, steps, spare_steps in [
        (Window, (SAME, 5, 8, 3, 1), (1, 1), [(3, 6), (0, 0), (3, 2), (1, 6)]),
        (Window, (STRIDED, 8, 16, 2, 2), (2, 2), [(0, 0), (2, 6), (1, 2), (0, 5)]),
        (Window, (DILATED, 8, 12, 2, 1), (2, 3), [(2, 3), (0, 0), (3, 1), (1, 2)]),
        (Window, (TRANSPOSED, 4, 8, 2, 1), (1, 1), [(0, 3), (3, 7), (0, 0), (2, 1)]),
        (Window, (SKIPPING, 6, 40, 1, 1), (2, 4), [(1, 9), (0, 4), (1, 1), (0, 0)]),
        (Window, (BORDER, 4, 9, 1, 1), (1, 1), [(3, 8), (0, 0), (1, 4), (2, 0)]),
        (WideWindow, (SAME, 6, 32, 2, 8), (1, 4), [(5, 7), (0, 0), (2, 3), (0, 7)]),
        (WideWindow, (STRIDED, 8, 32, 1, 4), (2, 8), [(0, 0), (3, 3), (1, 2), (3, 0)]),
        (WideWindow, (POOLING, 8, 12, 2, 4), (2, 2), [(3, 5), (0, 5), (3, 0), (1, 2)]),
        (WideWindow, (DILATED, 9, 20, 1, 2), (3, 2), [(1, 4), (2, 9), (0, 0), (0, 3)]),
    ]
)
def test_each_frame_has_the_windows_of_its_own_size(case, bench):
    bench.check(case, lambda x: unfold(case.op, x))


class Tight(Window):
    @property
    def ring(self):
        return tightest_ring(self.words_held, self.lanes * self.output.bits, self.style)


class TightAndWide(Tight, WideWindow):
    pass


@on_the_bench(
    make(replace(window(kind, *settings), style=style))
    for kind, settings, style in [
        (Tight, (SAME, 6, 16, 4, 2), "block"),
        (Tight, (STRIDED, 8, 24, 2, 2), "block"),
        (Tight, (POOLING, 8, 24, 3, 1), "distributed"),
        (TightAndWide, (SAME, 8, 40, 1, 1), "block"),
    ]
    for make in [Case, lambda op: resizing(op, (2, 4), [(1, 3), (0, 0), (2, 1), (0, 2)])]
)
def test_a_ring_need_not_be_a_power_of_two(case, bench):
    assert case.op.ring.depth.bit_count() > 1
    bench.check(case, lambda x: unfold(case.op, x))


@pytest.mark.parametrize(
    ("words", "width", "bram36"),
    [(6183, 18, 3), (3105, 36, 3), (3135, 18, 1.5), (2032, 42, 2.5), (4000, 8, 1), (100, 8, 0.5)],
)
def test_a_few_words_over_whole_blocks_take_no_further_block(words, width, bram36):
    ring = smallest_ring(words, width, "block")
    assert ring.depth >= words and ring.cost("zynq7").bram36 == bram36 and ring.cost("zynq7").lut < 130


@pytest.mark.parametrize(
    ("kind", "changes", "message"),
    [
        (Window, {"TOP": -1}, "must not be negative"),
        (WideWindow, {"WINDOWS": 3}, "3 pixels a beat do not divide 8"),
        (WideWindow, {"WINDOWS": 2, "WINDOW_COLUMNS": 7}, "2 windows a beat do not divide 7"),
    ],
)
def test_bad_parameters_are_refused(kind, changes, message):
    assert message in complaints(window(kind, SAME, 6, 8, 1, 1), **changes)
