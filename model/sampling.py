"""Takes a sample that covers the whole of a clip or a folder."""

from collections.abc import Sequence
from math import ceil
from typing import TypeVar

T = TypeVar("T")


def spread_over(items: Sequence[T], most: int) -> Sequence[T]:
    """At most this many of the items, evenly spaced from the first."""
    return items[:: max(1, ceil(len(items) / most))]
