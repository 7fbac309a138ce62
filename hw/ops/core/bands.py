"""Cuts a frame into bands of rows that stay in the processor's cache."""

from collections.abc import Iterator

from sonoflow.hw.ops.core.tensor import Values

BAND_VALUES = 1 << 16


def bands(values: Values) -> Iterator[slice]:
    rows = max(1, BAND_VALUES * len(values) // values.size)
    return (slice(top, top + rows) for top in range(0, len(values), rows))
