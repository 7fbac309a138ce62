"""The times at which pixels pass a port, in a schedule that repeats every frame."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Times = NDArray[np.float64]  # in cycles, one for each pixel of a frame; the next frame's are a period later

PIPELINE_CYCLES = 32  # at most, through any operator's registers and the FIFO after it
SPARE_PIXELS = 3  # the times are of whole pixels: one is being written, one read, and one converted


@dataclass(frozen=True)
class Visit:
    """A frame's passage through an operator."""

    taken: list[Times]  # when it has finished with each pixel of each input
    given: Times
    queues: tuple[int, ...] = ()  # the pixels that each of its inner FIFOs must hold


def spaced_out(ready: Times, interval: float, period: float) -> Times:
    """The earliest times, `interval` or more apart, that follow `ready` and the frame before."""
    line = np.arange(2 * len(ready)) * interval
    return (line + np.maximum.accumulate(np.concatenate([ready - period, ready]) - line))[len(ready) :]


def backlog(arrivals: Times, departures: Times, period: float) -> int:
    """The most pixels that wait at once."""
    frames, phase = np.divmod(departures - arrivals[0], period)
    arrived = frames * len(arrivals) + np.searchsorted(arrivals - arrivals[0], phase, side="right")
    return max(0, int((arrived - np.arange(len(departures))).max()))
