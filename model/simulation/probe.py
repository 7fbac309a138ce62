"""A scanner's view of a medium. Training, the probe fit and evaluation all look through this one model.

An echo is the medium convolved with the beam, in amplitude, so speckle is the interference of scatterers
of random phase inside one resolution cell. The convolution is an FFT's, which wraps round at the edges.
"""

import io
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from PIL import Image
from scipy import fft
from scipy.ndimage import gaussian_filter, uniform_filter
from scipy.special import digamma

from sonoflow.board.tiling import Frame
from sonoflow.model.simulation.chance import log_uniform
from sonoflow.model.simulation.display import Field, to_frame, to_grey
from sonoflow.model.simulation.medium import Amplitudes, Medium

BRIGHTNESS_WINDOW = 29  # pixels. Over about this distance, a view is as bright as its scan
GAUSSIAN = float(np.pi**2 / (4 * np.log(2)))  # exp(-GAUSSIAN × (width × frequency)²) is that wide at -6 dB
BAND_AT_6DB = float(2 * np.sqrt(np.log(2) / GAUSSIAN))  # of a pulse that is one pixel long


@dataclass(frozen=True)
class Probe:
    """A scanner that decides an image's speckle and sharpness.

    It has no noise floor. One image cannot tell a noise floor from dark tissue, so a network that learned
    to subtract one would draw false shadows in other scanners' images.
    """

    pulse: float  # a point's echo at -6 dB, in pixels: along the beam
    beam: float  # and across it
    looks: int = 1  # independent speckle patterns that it averages
    # The transmit aperture over the receive one. Near 0 is a plane wave, with side lobes at -13 dB, and 1
    # is in focus, with side lobes at -26 dB. None is a Gaussian beam, which has none.
    focus: float | None = None
    # The pulse's, over its centre frequency. Each frequency has side lobes of its own, so a broad band
    # smears them into a skirt with no nulls.
    bandwidth: float = 0
    tilt_degrees: float = 0  # of the beam, from the vertical
    dynamic_range_db: float = 55
    smoothing: float = 0  # of the finished image, as scan conversion does: a Gaussian's sigma, in pixels
    jpeg_quality: int | None = None

    @classmethod
    def random(cls, rng: np.random.Generator) -> "Probe":
        pulse = log_uniform(rng, 1.1, 5.4)
        return cls(
            pulse=pulse,
            beam=pulse * rng.uniform(1.2, 2.8),
            looks=1 if rng.random() < 0.38 else round(log_uniform(rng, 1.6, 8.4)),
            focus=log_uniform(rng, 0.1, 1) if rng.random() < 0.68 else None,
            bandwidth=rng.uniform(0.4, 1) if rng.random() < 0.6 else 0,
            # Most beams point down. A sector's fan out, and a beamformer's lines lie on their side.
            tilt_degrees=float(
                rng.choice([0, rng.normal(0, 20), rng.uniform(-90, 90), 90], p=[0.5, 0.25, 0.17, 0.08])
            ),
            dynamic_range_db=rng.uniform(45, 65),
            smoothing=rng.uniform(0.4, 1.3) if rng.random() < 0.3 else 0,
            jpeg_quality=int(rng.integers(50, 95)) if rng.random() < 0.1 else None,
        )

    @classmethod
    def on_beam_lines(cls, rng: np.random.Generator) -> "Probe":
        """Before scan conversion: sampled finely in depth, and coarsely across. Lines may lie either way."""
        return replace(
            cls.random(rng),
            pulse=log_uniform(rng, 4.5, 14),
            beam=log_uniform(rng, 1.3, 4.5),
            looks=1 if rng.random() < 0.8 else 2,
            tilt_degrees=float(rng.choice([0, 90])),
            smoothing=0,
            jpeg_quality=None,
        )

    def varied(self, rng: np.random.Generator) -> "Probe":
        """A probe much like this one, since a real beam changes with depth and angle."""
        return replace(
            self,
            pulse=self.pulse * rng.lognormal(0, 0.08),
            beam=self.beam * rng.lognormal(0, 0.08),
            focus=self.focus and min(1, self.focus * rng.lognormal(0, 0.3)),
            tilt_degrees=self.tilt_degrees + rng.normal(0, 3),
            dynamic_range_db=self.dynamic_range_db * rng.lognormal(0, 0.05),
        )

    def speckled(self, medium: Medium, rng: np.random.Generator) -> Field:
        """The image in grey levels, before they are rounded and clipped to the screen's."""
        band = self._band(medium.tissue.shape)
        # The beam sums many scatterers, so their own distribution hardly matters, and uniform is quickest.
        scatterers = (rng.random((self.looks, *band.shape, 2), np.float32) - 0.5).view(np.complex64)[..., 0]
        scatterers *= np.sqrt(medium.tissue * float(6 / np.mean(band**2)))
        scatterers += self._reflectors(medium)
        spectra = fft.fft2(scatterers, overwrite_x=True)
        spectra *= band
        echoes = fft.ifft2(spectra, overwrite_x=True)
        return self.shown((echoes.real**2 + echoes.imag**2).mean(axis=0))

    def expected(self, medium: Medium) -> Field:
        """What `speckled` gives on average."""
        # The mean of a logarithm is below the logarithm of the mean, and more so with fewer looks.
        dimming = float(np.exp(digamma(self.looks)) / self.looks)
        return self.shown(dimming * self.spread(medium.tissue) + self.reflected(medium))

    def spread(self, power: Field) -> Field:
        """The mean power of the speckle from tissue of this power."""
        response = np.abs(fft.ifft2(self._band(power.shape))) ** 2
        spread = fft.irfft2(fft.rfft2(power) * fft.rfft2(response / response.sum()), power.shape)
        return np.maximum(spread, power.min())  # rounding errors beside bright tissue can go below zero

    def reflected(self, medium: Medium) -> Field:
        """The power of the reflectors' echoes alone."""
        return np.abs(fft.ifft2(fft.fft2(self._reflectors(medium)) * self._band(medium.tissue.shape))) ** 2

    def saved(self, grey: Field) -> Frame:
        """As the scanner stores it."""
        if self.jpeg_quality is None:
            return to_frame(grey)
        Image.fromarray(to_frame(grey)).save(file := io.BytesIO(), "JPEG", quality=self.jpeg_quality)
        return np.array(Image.open(file))

    def scan(self, high: Frame, rng: np.random.Generator) -> Frame:
        """A high-quality scan as this probe would have shown its tissue, at the same local brightness."""
        margin = int(np.ceil(2 * max(self.pulse, self.beam)))
        padding = [(margin, fft.next_fast_len(side + 2 * margin) - side - margin) for side in high.shape]
        medium = Medium.of_tissue(np.pad(high, padding, "symmetric") / 1, self.dynamic_range_db)
        grey = self.speckled(medium, rng)[margin : margin + high.shape[0], margin : margin + high.shape[1]]
        for _ in range(2):  # once leaves some of what side lobes spread from bright tissue into dark
            grey -= uniform_filter(uniform_filter(grey - high, BRIGHTNESS_WINDOW), BRIGHTNESS_WINDOW)
        return self.saved(grey)

    def shown(self, power: Field) -> Field:
        """In grey levels."""
        grey = to_grey(power, self.dynamic_range_db)
        return gaussian_filter(grey, self.smoothing, mode="wrap") if self.smoothing else grey

    def _reflectors(self, medium: Medium) -> Amplitudes:
        """Their strengths, such that this beam shows them as bright as the medium says."""
        peak = float(self._band(medium.tissue.shape).mean())
        pulse = np.exp(-GAUSSIAN * (self.pulse * fft.fftfreq(64)) ** 2)
        return medium.points / peak + medium.lines / float(pulse.mean())

    def _band(self, shape: tuple[int, ...]) -> Field:
        return _band(self, shape)


@lru_cache(maxsize=4)
def _band(probe: Probe, shape: tuple[int, ...]) -> Field:
    """The beam's spectrum, with a height of one."""
    down, right = np.ix_(*(fft.fftfreq(side).astype(np.float32) for side in shape))
    cos, sin = (float(part(np.radians(probe.tilt_degrees))) for part in (np.cos, np.sin))
    along = (down * cos + right * sin) * float(probe.pulse)
    across, focus = (right * cos - down * sin) * float(probe.beam), probe.focus
    if focus is None:
        return _bell(along**2 + across**2)
    across /= np.maximum(1 + float(probe.bandwidth) * along / BAND_AT_6DB, 0.05)  # a higher note is narrower
    # Out and back, the two apertures convolve to a trapezoid. This one makes the echo one beam wide.
    receive = 1.207 / (1 + 0.85 * float(focus) ** 2) ** 0.5
    transmit = receive * float(focus)
    return _bell(along**2) * np.clip(((receive + transmit) / 2 - np.abs(across)) / transmit, 0, 1)


def _bell(squares: Field) -> Field:
    return np.exp(-np.minimum(GAUSSIAN * squares, 20))  # denormal numbers are slow


TYPICAL_PROBE = Probe(pulse=2.3, beam=4.3, looks=4)
