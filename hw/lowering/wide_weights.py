"""Products with weights that do not fit a signed byte, which is the most that a matrix unit takes."""

import numpy as np

from sonoflow.hw.lowering.curve import Integers, Reals
from sonoflow.hw.lowering.streams import EXACT_LIMIT, Stream, StreamBuilder

BYTE = (-128, 127)
DIGITS = 3  # of a byte each, so that a weight is as fine as a float32


def product_off_centre(build: StreamBuilder, x: Stream, weights: Integers, useful_macs: int) -> Stream:
    """For weights with a zero point, which span at most 256 levels in each column.

    x·w = x·(w − c) + c × Σx, where c is the least shift that brings the column into a byte.
    """
    shifts = np.maximum(weights.max(axis=0) - BYTE[1], 0) + np.minimum(weights.min(axis=0) - BYTE[0], 0)
    product = build.matrix(x, weights - shifts, BYTE, useful_macs)
    if not shifts.any():
        return product
    totals = build.repeat(build.matrix(x, np.ones((len(weights), 1), np.int64), BYTE, 0), len(shifts))
    return build.add(product, build.scale(totals, shifts, np.zeros(len(shifts)), limit=EXACT_LIMIT))


def product_by_digits(
    build: StreamBuilder, x: Stream, weights: Reals, useful_macs: int
) -> tuple[Stream, Reals]:
    """For real weights, as when each input channel has its own scale. Gives the sums, and each one's unit.

    Each column is written in base 256, with a column of the matrix for each digit. Their sums are then added.
    """
    peaks = np.maximum(abs(weights).max(axis=0), 1e-30)
    units, digits = peaks / BYTE[1], list[Integers]()
    rest = np.round(weights / units * 256 ** (DIGITS - 1)).astype(np.int64)
    for _ in range(DIGITS):
        rest, digit = np.divmod(rest - BYTE[0], 256)
        digits.insert(0, digit + BYTE[0])
    parts = build.matrix(x, np.hstack(digits), BYTE, useful_macs)
    finest = 2 ** np.floor(np.log2((EXACT_LIMIT // DIGITS - 1) / parts.magnitude))
    gains = np.repeat(finest / 256 ** np.arange(DIGITS), len(units))
    aligned = build.scale(parts, gains, np.zeros_like(gains), limit=EXACT_LIMIT)
    return build.depthwise(aligned, np.ones((1, DIGITS, len(units)), np.int64)), units / finest
