"""Rings in pages and banks, which the compiler gives only to frames that would be slow to simulate."""

from sonoflow.board.tiling import round_up
from sonoflow.hw.ops.window.ring import SMALLEST_PAGE, Ring


def tightest_ring(words, width, style):
    depth = round_up(words, SMALLEST_PAGE)
    in_luts = depth % 16 if style == "block" else depth
    return Ring(width, depth - in_luts, in_luts)
