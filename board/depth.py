"""Pixels of more than eight bits, as a core that was built with `--pixel-bits` treats them.

The network sees the top eight bits, and the input's lower bits go under its result. So where the network
changes nothing, the output is the input exactly.
"""

import numpy as np


def top_bits(frame: np.ndarray, pixel_bits: int) -> np.ndarray:
    """What the network sees of a frame whose pixels have `pixel_bits` bits, 8 to 16."""
    return (frame >> (pixel_bits - 8)).astype(np.uint8)


def with_low_bits(result: np.ndarray, frame: np.ndarray, pixel_bits: int) -> np.ndarray:
    """The 8-bit `result`, with the bits of `frame` that the network did not see under it."""
    low_bits = pixel_bits - 8
    return (result.astype(np.uint16) << low_bits) | (frame.astype(np.uint16) & ((1 << low_bits) - 1))
