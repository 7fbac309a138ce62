"""Makes clean scans from a handheld's own speckled frames, for a user who has no high-quality ones."""

from collections.abc import Callable, Sequence

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter
from tqdm import tqdm

from sonoflow.board.tiling import Frame, pad, round_up
from sonoflow.model.data.scans import FrameStore, Scan, Unpaired
from sonoflow.model.data.screening import has_echoes
from sonoflow.model.networks.checkpoint import locate
from sonoflow.model.simulation.chance import log_uniform
from sonoflow.model.simulation.display import Field, to_frame
from sonoflow.model.simulation.probe import Probe

BLUR = 0.17  # times the size of the speckle
# Other scanners show anatomy at any size and contrast. A network that saw only the user's would take their
# coarse, bright structures for this probe's points, and darken what lies round them.
SHRINK, CONTRAST = (0.9, 3), (1, 2.2)
FLATTENING = 1.3  # it is shrunk this much more in depth, as tissue lies in thin layers
MOST_MOTTLE = 0.7  # of the speckle, which a scanner's filter blurs into a coarse texture and does not remove
SMALLEST = 80  # pixels, which leaves room for a patch
GRAIN_DEVIATIONS = (2, 9)  # grey levels
GRAIN_HEIGHTS, GRAIN_WIDTHS = (0.3, 0.8), (0.6, 1.6)  # a Gaussian's sigma, in pixels
GRAIN_FADES_BELOW = 40  # a grey level, so that the black round a sector stays black


def smoothed_frames(frames: Sequence[Unpaired], probe: Probe) -> list[Scan]:
    from sonoflow.model.networks.inference import float_enhancer

    store, enhance, rng = FrameStore(), float_enhancer(locate("ssc-unet")), np.random.default_rng(0)
    scans = []
    for frame in tqdm(frames, "Smoothing frames", leave=False, disable=None):
        if has_echoes(low := frame.low):
            cleaned = at_any_size(enhance, low)
            mottled = cleaned + rng.uniform(0, MOST_MOTTLE) * (low.astype(np.float32) - cleaned)
            clean = _with_grain(_as_filtered(mottled, probe, rng), rng)
            scans.append(Scan(frame.name, frame.patient, store.put(clean), None, declared=True))
    return scans


def at_any_size(enhance: Callable[[Frame], Frame], frame: Frame) -> Frame:
    """The U-Nets take only multiples of 8."""
    height, width = frame.shape
    return enhance(pad(frame, round_up(height, 8), round_up(width, 8)))[:height, :width]


def _as_filtered(cleaned: Field, probe: Probe, rng: np.random.Generator) -> Frame:
    """As another scanner might show it: without the speckle's sharp nulls, at another size and contrast."""
    blurred = gaussian_filter(cleaned.astype(np.float32), BLUR * (probe.pulse * probe.beam) ** 0.5)
    contrast, shrink = log_uniform(rng, *CONTRAST), log_uniform(rng, *SHRINK)
    pivot = np.percentile(blurred, 70)  # so that dim tissue turns black, as a filter's reject makes it
    stretched = Image.fromarray(to_frame(pivot + contrast * (blurred - pivot)))
    height, width = (
        max(round(side / factor), min(side, SMALLEST))
        for side, factor in zip(cleaned.shape, (FLATTENING * shrink, shrink), strict=True)
    )
    return np.array(stretched.resize((width, height), Image.Resampling.BICUBIC))


def _with_grain(smooth: Frame, rng: np.random.Generator) -> Frame:
    """A good scanner's images have a fine grain. A network that saw none would forget to leave it alone."""
    size = rng.uniform(*GRAIN_HEIGHTS), rng.uniform(*GRAIN_WIDTHS)
    grain = gaussian_filter(rng.standard_normal(smooth.shape), size)
    deviation = rng.uniform(*GRAIN_DEVIATIONS) * np.minimum(smooth / GRAIN_FADES_BELOW, 1)
    return to_frame(smooth + deviation * grain / grain.std())
