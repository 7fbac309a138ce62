"""The small images that an enlarging network learns from, and the enlargement that it must beat."""

import numpy as np
from PIL import Image

from sonoflow.board.tiling import Frame


def reduce(high: Frame, scale: int) -> Frame:
    """Bicubic reduction. Rows and columns past a multiple of `scale` are left out."""
    height, width = (side // scale for side in high.shape)
    whole = Image.fromarray(high[: height * scale, : width * scale])
    return np.array(whole.resize((width, height), Image.Resampling.BICUBIC))


def enlarge(low: Frame, scale: int) -> Frame:
    height, width = (side * scale for side in low.shape)
    return np.array(Image.fromarray(low).resize((width, height), Image.Resampling.BICUBIC))
