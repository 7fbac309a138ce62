"""The way from a cart's image to a handheld's, fitted to two sets of scans that do not line up.

Such sets share only their statistics. A loss on those would have a network draw whatever texture meets them,
so they settle a few numbers here instead: a blur, a tone curve and a noise. The cart's scans, sent that way,
are then pairs that do line up, and the network learns the way back from them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter, minimum_filter
from scipy.optimize import least_squares
from tqdm import tqdm

from sonoflow.board.errors import SonoflowError
from sonoflow.board.tiling import Frame
from sonoflow.model.networks.tone_curve import KNOTS, ToneCurve
from sonoflow.model.simulation.chance import coloured_noise
from sonoflow.model.simulation.display import Field, to_frame
from sonoflow.model.simulation.texture import SIDE, Windows, roughness, roughness_error
from sonoflow.model.simulation.tissue import Mask, tissue_masks

PERCENTILES = np.linspace(0.5, 99.5, 199)
MOST_WINDOWS = 3000
WINDOWS_TO_FIT = 500  # of those, for the blur and the noise
PATCH = SIDE // 2
TONE_ROUNDS = 3
MIDDLE_GREY, RESAMPLES = 128, 200
# The blur down and across, the noise, and its grain down and across.
FIRST_GUESS, LOWEST, HIGHEST = (0.8, 1.2, 3, 0.6, 0.6), (0.25, 0.25, 0.05, 0.25, 0.25), (5, 5, 40, 5, 5)


class NoWindows(SonoflowError):
    """A side's frames are too small, or show no tissue."""


@dataclass(frozen=True)
class TissueSample:
    """Squares that were cut from one side's tissue."""

    windows: Windows  # for its speckle texture
    patches: Windows  # for its greys. They are smaller, so they reach closer to margins and lettering
    histograms: NDArray[np.intp]  # of each frame's patches


@dataclass(frozen=True)
class Handheld:
    """Lengths are a Gaussian's sigma in pixels, down and across."""

    blur: tuple[float, float]
    greys: tuple[float, ...]  # what it shows where the cart shows each of KNOTS
    noise: float  # a standard deviation, in its own grey levels
    grain: tuple[float, float]  # of the noise

    @property
    def tone(self) -> ToneCurve:
        """From its greys back to the cart's."""
        brighter = np.maximum(KNOTS - self.greys[-1], 0)
        return ToneCurve.near(np.interp(KNOTS, self.greys, KNOTS) + brighter)

    def varied(self, rng: np.random.Generator) -> "Handheld":
        """Much like this one, since the fit is not exact, and a real handheld changes with depth."""
        down, across, noise, height, width = rng.lognormal(0, 0.1, 5)
        return replace(
            self,
            blur=(self.blur[0] * down, self.blur[1] * across),
            noise=self.noise * noise,
            grain=(self.grain[0] * height, self.grain[1] * width),
        )

    def noiseless(self, high: Frame) -> Field:
        """Of one image, or of a stack of them."""
        blurred = gaussian_filter(high.astype(np.float32), self.blur, axes=(-2, -1))
        return np.interp(blurred, KNOTS, self.greys)

    def scan(self, high: Frame, rng: np.random.Generator) -> Frame:
        """A cart's scan as this handheld would have shown it."""
        return to_frame(self.noiseless(high) + self.noise * coloured_noise(high.shape, self.grain, rng))


@dataclass(frozen=True)
class HandheldFit:
    scanner: Handheld
    real: Windows  # of the handheld's frames
    simulated: Windows
    cart: Windows
    tone_error: float  # the standard error of what it shows for MIDDLE_GREY

    @property
    def misfit(self) -> float:
        return roughness_error(self.simulated, self.real)

    def __str__(self) -> str:
        (down, across), middle = self.scanner.blur, np.interp(MIDDLE_GREY, KNOTS, self.scanner.greys)
        return (
            f"a blur of {down:.1f} pixels down and {across:.1f} across, the cart's grey {MIDDLE_GREY} shown "
            f"as {middle:.0f} ± {self.tone_error:.0f}, and {self.scanner.noise:.1f} grey levels of noise, "
            f"within {self.misfit:.0%} of their roughness"
        )


@dataclass(frozen=True)
class Likeness:
    """How far one set of images is from another, by what can be measured without lining them up."""

    greys: float  # the mean difference of their percentiles, in grey levels
    grain: float  # the relative error of their roughness

    @classmethod
    def of(cls, sample: TissueSample, reference: TissueSample) -> "Likeness":
        greys = np.abs(percentiles(sample.patches) - percentiles(reference.patches)).mean()
        return cls(float(greys), roughness_error(sample.windows, reference.windows))


def percentiles(windows: Windows) -> Field:
    """Between whole grey levels, as if each level's pixels were spread evenly over its width."""
    below = np.append(0, np.bincount(windows.ravel(), minlength=256).cumsum()) / windows.size
    return np.interp(PERCENTILES / 100, below, np.arange(257) - 0.5)


def sample_tissue(frames: Sequence[Frame], through: Callable[[Frame], Frame] = np.asarray) -> TissueSample:
    """From all over the frames' tissue. `through` may change each frame first."""
    rng, most = np.random.default_rng(0), MOST_WINDOWS // len(frames) + 1

    def squares(frame: Frame, tissue: Mask, side: int, count: int) -> list[Frame]:
        fits = minimum_filter(tissue, side, mode="constant", origin=-side // 2)
        first = rng.integers(PATCH, size=2)  # so that no margin decides which depths are seen
        corners = np.argwhere(fits[first[0] :: PATCH, first[1] :: PATCH]) * PATCH + first
        return [
            frame[top : top + side, left : left + side].copy()
            for top, left in rng.permutation(corners)[:count]
        ]

    windows, patches = [], []
    masks = tqdm(tissue_masks(frames), "Finding the tissue", len(frames), leave=False, disable=None)
    for frame, tissue in zip(map(through, frames), masks, strict=True):
        windows += squares(frame, tissue, SIDE, most)
        if of_frame := squares(frame, tissue, PATCH, 4 * most):
            patches.append(np.stack(of_frame))
    if not windows:
        raise NoWindows(
            f"The two sides cannot be compared: one has no {SIDE}×{SIDE} pixels of tissue that are clear of "
            "its margins and lettering."
        )
    histograms = np.stack([np.bincount(each.ravel(), minlength=256) for each in patches])
    return TissueSample(rng.permutation(windows), np.concatenate(patches), histograms)


def fit_handheld(lows: Sequence[Frame], highs: Sequence[Frame]) -> HandheldFit:
    low, high = sample_tissue(lows), sample_tissue(highs)
    real, cart = low.windows, high.windows
    wanted, few = _signature(real), cart[:WINDOWS_TO_FIT]
    handheld = Handheld((0, 0), tuple(KNOTS.tolist()), 0, (0, 0))

    def candidate(values: Field) -> Handheld:
        down, across, noise, height, width = (round(float(each), 3) for each in values)
        return replace(handheld, blur=(down, across), noise=noise, grain=(height, width))

    def errors(values: Field, offset: Field) -> Field:
        return _signature(_simulated(candidate(values), few)) + offset - wanted

    values = np.array(FIRST_GUESS, float)
    for _ in tqdm(range(2), "Fitting the handheld", leave=False, disable=None):
        handheld = _with_matching_greys(candidate(values), high.patches, low.patches)
        # The few are not quite like the rest, and that difference must not be fitted.
        offset = _signature(_simulated(handheld, cart)) - _signature(_simulated(handheld, few))
        values = least_squares(
            errors,
            values,
            bounds=(LOWEST, HIGHEST),
            x_scale=values,
            diff_step=0.05,
            max_nfev=8,
            args=(offset,),
        ).x
    handheld = _with_matching_greys(candidate(values), high.patches, low.patches)
    return HandheldFit(handheld, real, _simulated(handheld, cart), cart, _tone_error(low, high))


def _tone_error(low: TissueSample, high: TissueSample) -> float:
    """A bootstrap over the scans, since their chance differences in anatomy pass for tone."""
    rng = np.random.default_rng(0)

    def shares_below(sample: TissueSample) -> Field:
        counts = rng.choice(sample.histograms, len(sample.histograms)).sum(axis=0).cumsum()
        return counts / counts[-1]

    shown = [np.searchsorted(shares_below(low), shares_below(high)[MIDDLE_GREY]) for _ in range(RESAMPLES)]
    return float(np.std(shown))


def _simulated(handheld: Handheld, cart: Windows) -> Windows:
    return handheld.scan(cart, np.random.default_rng(0))


def _signature(windows: Windows) -> Field:
    """The smoothest windows show the noise, and the others the blur."""
    logs = np.log(roughness(windows))
    return np.append(logs.mean(axis=2), np.quantile(logs[:, :2], 0.2, axis=2))


def _with_matching_greys(handheld: Handheld, cart: Windows, real: Windows) -> Handheld:
    """Blur and noise spread the percentiles too, so the curve is corrected by what they leave."""
    wanted = percentiles(real)
    for _ in range(TONE_ROUNDS):
        shown = percentiles(_simulated(handheld, cart))
        greys = np.add(handheld.greys, np.interp(handheld.greys, shown, wanted - shown))
        rising = np.maximum.accumulate(greys - KNOTS / 16) + KNOTS / 16
        handheld = replace(handheld, greys=tuple(rising.round(2).tolist()))
    return handheld
