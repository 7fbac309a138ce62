"""Notices when an enhancer found next to nothing to change."""

from dataclasses import dataclass

import numpy as np

from sonoflow.board.tiling import Frame

BLACK = 8  # darker pixels are surround, which would thin out the change in a narrow sector
BARELY_VISIBLE = 2.0  # grey levels, as a root mean square


@dataclass
class ChangeMeter:
    """Adds up the change over the frames of one file."""

    frames: int = 0
    pixels: int = 0
    squares: float = 0

    def add(self, before: Frame, after: Frame) -> None:
        """A frame whose size or channels changed has no such measure, and is ignored."""
        if before.shape == after.shape:
            lit = np.maximum(before, after) > BLACK
            self.frames += 1
            self.pixels += int(lit.sum())
            self.squares += float(np.square(after[lit].astype(np.float64) - before[lit]).sum())

    def remark(self) -> str | None:
        change = (self.squares / max(self.pixels, 1)) ** 0.5
        if not self.frames or change >= BARELY_VISIBLE:
            return None
        return (
            f"The model found next to nothing to change ({change:.1f} grey levels RMS). "
            "That is usual for an image that its scanner has already filtered."
        )
