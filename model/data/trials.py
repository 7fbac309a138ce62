"""Turns a scan into an input for a network, and the reference to hold its output against."""

import zlib
from dataclasses import dataclass

import numpy as np

from sonoflow.board.tiling import Frame
from sonoflow.model.data.scans import Scan
from sonoflow.model.simulation.handheld import Handheld
from sonoflow.model.simulation.probe import Probe
from sonoflow.model.simulation.reduction import enlarge, reduce


@dataclass(frozen=True)
class Trial:
    """What a network gets, that same input at the reference's size, and what it should give."""

    input: Frame
    baseline: Frame
    reference: Frame

    @classmethod
    def of(cls, scan: Scan, scale: int, *, seed: int = 0, probe: Probe | Handheld | None = None) -> "Trial":
        """A scan with no partner is seen through `probe`, or else through one drawn at random."""
        high, low = scan.high, scan.low
        if scale > 1:
            small = reduce(high, scale)
            enlarged = enlarge(small, scale)
            return cls(small, enlarged, high[: enlarged.shape[0], : enlarged.shape[1]])
        if low is None:
            # Seeded by the pixels, so that a scan's score depends on neither its name nor its neighbours.
            rng = np.random.default_rng([seed, zlib.crc32(high.tobytes())])
            low = (probe or Probe.random(rng)).scan(high, rng)
        return cls(low, low, high)
