"""Fits the probe model to a handheld's own frames, which need no partners.

Speckle's size shows in how roughness grows with distance, down the image and across it. Its strength
shows in the roughness itself, and the number of looks in its skew. So clean tissue is viewed through a
candidate probe, and the probe is adjusted until these figures match those of the real frames.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import gaussian_filter, uniform_filter
from scipy.optimize import least_squares
from tqdm import tqdm

from sonoflow.board.errors import SonoflowError
from sonoflow.board.tiling import Frame
from sonoflow.model.simulation.display import Field, to_frame
from sonoflow.model.simulation.probe import TYPICAL_PROBE, Probe
from sonoflow.model.simulation.texture import SIDE, Windows, roughness_error, typical_roughness
from sonoflow.model.simulation.tissue import field_of_view

BLOCK = 8
ROWS, COLUMNS = 8, 10  # of windows, in the sheet that a candidate probe scans
TISSUE_GREYS = (24, 230)  # every block of a window lies between these, clear of the surround and of clipping
LOOKS = (1, 2, 3, 5, 8, 14)
SKEW_WEIGHT = 0.3
# The pulse length, the beam width, the dynamic range, the smoothing and the focus.
LOWEST, HIGHEST = (0.8, 0.8, 35, 0.2, 0.1), (24, 24, 90, 3, 1)


@dataclass(frozen=True)
class ProbeFit:
    scanner: Probe
    real: Windows
    simulated: Windows

    @property
    def misfit(self) -> float:
        return roughness_error(self.simulated, self.real)

    def __str__(self) -> str:
        probe = self.scanner
        return (
            f"speckle of {probe.pulse:.1f} pixels down and {probe.beam:.1f} across, "
            f"{probe.looks} look{'s' * (probe.looks > 1)}, {probe.dynamic_range_db:.0f} dB, "
            f"within {self.misfit:.0%} of their roughness"
        )


def tissue_windows(frames: Sequence[Frame], kind: str) -> Windows:
    """Windows of tissue, drawn at random from the frames."""
    rng, found = np.random.default_rng(0), []
    for frame in frames:
        if min(frame.shape) >= SIDE:
            means = uniform_filter(frame * field_of_view(frame), BLOCK)[
                BLOCK // 2 :: BLOCK, BLOCK // 2 :: BLOCK
            ]
            lit = (TISSUE_GREYS[0] <= means) & (means <= TISSUE_GREYS[1])
            whole = lit[: len(frame) // BLOCK, : frame.shape[1] // BLOCK]
            corners = np.argwhere(sliding_window_view(whole, (SIDE // BLOCK,) * 2).all(axis=(2, 3))) * BLOCK
            chosen = rng.permutation(corners)[: 2 * ROWS * COLUMNS // len(frames) + 1]
            found += [frame[top : top + SIDE, left : left + SIDE] for top, left in chosen]
    found = [window for window in found if np.ptp(window)]
    if not found:
        raise SonoflowError(
            f"No probe can be fitted: none of the {kind} has {SIDE}×{SIDE} pixels of tissue that is neither "
            "black nor flat."
        )
    return np.stack(found)[np.resize(rng.permutation(len(found)), ROWS * COLUMNS)]


def _signature(windows: Windows) -> Field:
    grey = windows.astype(np.float32)
    speckle = grey - uniform_filter(grey, (1, 17, 17))
    skew = (speckle * speckle * speckle).mean((1, 2)) / (speckle.std((1, 2)) + 0.01) ** 3
    return np.append(np.log(typical_roughness(windows)), SKEW_WEIGHT * np.median(skew))


def fit_probe(lows: Sequence[Frame], cleans: Sequence[Frame]) -> ProbeFit:
    """`cleans` show any tissue at high quality. With none, the frames themselves stand in, blurred."""
    real = tissue_windows(lows, "low-quality frames")
    tissue = tissue_windows(cleans or [to_frame(gaussian_filter(low / 1, 3)) for low in lows], "scans")
    tissue = to_frame(tissue - tissue.mean((1, 2), keepdims=True) + real.mean((1, 2), keepdims=True))
    sheet = np.block([list(row) for row in tissue.reshape(ROWS, COLUMNS, SIDE, SIDE)])
    wanted = _signature(real)

    def candidate(values: Field, looks: int) -> Probe:
        length, width, range_db, smoothing, focus = (round(float(each), 3) for each in values)
        return Probe(length, width, looks, dynamic_range_db=range_db, smoothing=smoothing, focus=focus)

    def simulated(probe: Probe) -> Windows:
        view = probe.scan(sheet, np.random.default_rng(0))
        return view.reshape(ROWS, SIDE, COLUMNS, SIDE).swapaxes(1, 2).reshape(-1, SIDE, SIDE)

    def errors(values: Field, looks: int) -> Field:
        return _signature(simulated(candidate(values, looks))) - wanted

    start = TYPICAL_PROBE
    values = np.array([start.pulse, start.beam, start.dynamic_range_db, 0.4, 0.6])
    best, least_cost = start, np.inf
    for looks in tqdm(LOOKS, "Fitting the probe", leave=False, disable=None):
        # The steps are long, to stand clear of the simulation's own noise.
        result = least_squares(
            errors,
            values,
            bounds=(LOWEST, HIGHEST),
            x_scale=values,
            diff_step=0.12,
            max_nfev=12,
            args=(looks,),
        )
        if result.cost > least_cost:
            break
        values, least_cost, best = result.x, result.cost, candidate(result.x, looks)
    return ProbeFit(best, real, simulated(best))
