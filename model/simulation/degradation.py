"""Makes a network's input from a high-quality scan: another probe's view of it, or a smaller copy."""

import io
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import fft
from scipy.ndimage import gaussian_filter, uniform_filter

from sonoflow.board.tiling import Frame

Field = NDArray[np.floating]

BRIGHTNESS_WINDOW = 29  # pixels. Over about this distance, a view is as bright as its scan


def to_power(grey: Field, dynamic_range_db: float) -> Field:
    """Undoes the display's log compression. White is a power of one."""
    return np.exp((grey - 255) * float(dynamic_range_db * np.log(10) / 2550))


def to_grey(power: Field, dynamic_range_db: float) -> Field:
    return 255 + np.log10(power) * float(2550 / dynamic_range_db)


def to_frame(grey: Field) -> Frame:
    return grey.round().clip(0, 255).astype(np.uint8)


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


@dataclass(frozen=True)
class Probe:
    """A scanner that changes an image's speckle and sharpness. Lengths are a Gaussian's sigma, in pixels.

    It leaves local brightness alone. One image cannot tell a noise floor from dark tissue, so a network
    that learned to subtract one would draw false shadows in other scanners' images.
    """

    pulse_length: float
    beam_width: float
    looks: int  # independent speckle patterns that it averages
    tilt_degrees: float = 0  # of the beam, from the vertical
    dynamic_range_db: float = 55
    smoothing: float = 0  # of the finished image, as scan conversion does
    jpeg_quality: int | None = None
    # No real beam is as smooth as a Gaussian. A narrow side lobe on either side gives speckle a fine ripple.
    ripple: float = 0  # their height, where the main lobe's is one
    side_lobe_distance: float = 2  # in beam widths. Off the axis, they say nothing of the tissue on it

    @classmethod
    def random(cls, rng: np.random.Generator) -> "Probe":
        pulse_length = log_uniform(rng, 0.4, 1.8)
        return cls(
            pulse_length=pulse_length,
            beam_width=pulse_length * rng.uniform(1.1, 2.8),
            looks=round(log_uniform(rng, 0.9, 8.4)),
            # Most beams point down. A sector's fan out, and a beamformer's lines lie on their side.
            tilt_degrees=rng.normal(0, 10) if rng.random() < 0.5 else rng.uniform(-90, 90),
            dynamic_range_db=rng.uniform(45, 65),
            smoothing=rng.uniform(0.3, 0.8) if rng.random() < 0.1 else 0,
            jpeg_quality=int(rng.integers(45, 95)) if rng.random() < 0.2 else None,
        )

    def varied(self, rng: np.random.Generator) -> "Probe":
        """A probe much like this one, since a real beam changes with depth and angle."""
        return replace(
            self,
            pulse_length=self.pulse_length * rng.lognormal(0, 0.08),
            beam_width=self.beam_width * rng.lognormal(0, 0.08),
            ripple=self.ripple * rng.uniform(0.5, 1.5),
            side_lobe_distance=rng.uniform(1.5, 3),
            tilt_degrees=self.tilt_degrees + rng.normal(0, 3),
            dynamic_range_db=self.dynamic_range_db * rng.lognormal(0, 0.05),
        )

    def scan(self, high: Frame, rng: np.random.Generator) -> Frame:
        """Speckle is the interference of scatterers of random phase inside one resolution cell."""
        tissue = high.astype(np.float32)
        amplitude, inside = self._padded(np.sqrt(to_power(tissue, self.dynamic_range_db)))
        # The beam sums many scatterers, so their own distribution hardly matters, and uniform is quickest.
        scatterers = (rng.random((self.looks, *amplitude.shape, 2), np.float32) - 0.5).view(np.complex64)
        spectra = fft.fft2(scatterers[..., 0] * amplitude) * fft.fft2(self._beam(amplitude.shape))
        echoes = fft.ifft2(spectra, overwrite_x=True)[:, inside[0], inside[1]]
        grey = to_grey((echoes.real**2 + echoes.imag**2).sum(axis=0) + 1e-20, self.dynamic_range_db)
        if self.smoothing:
            grey = gaussian_filter(grey, self.smoothing)
        drift = uniform_filter(uniform_filter(grey - tissue, BRIGHTNESS_WINDOW), BRIGHTNESS_WINDOW)
        low = to_frame(grey - drift)
        return low if self.jpeg_quality is None else _compressed(low, self.jpeg_quality)

    def spread(self, power: Field) -> Field:
        """What the beam makes of a pattern of echo power on average, without the speckle."""
        padded, inside = self._padded(power)
        response = self._beam(padded.shape) ** 2
        return fft.irfft2(fft.rfft2(padded) * fft.rfft2(response / response.sum()), padded.shape)[inside]

    def _padded(self, field: Field) -> tuple[Field, tuple[slice, ...]]:
        """With room for the beam, since an FFT's convolution wraps round. Also gives where `field` lies."""
        margin = int(np.ceil(3 * max(self.pulse_length, self.beam_width)))
        padding = [(margin, fft.next_fast_len(side + 2 * margin) - side - margin) for side in field.shape]
        return np.pad(field, padding, "symmetric"), tuple(slice(margin, margin + n) for n in field.shape)

    def _beam(self, shape: tuple[int, ...]) -> Field:
        """The echo of one scatterer at the origin."""
        down, right = np.meshgrid(*(fft.fftfreq(n, 1 / n).astype(np.float32) for n in shape), indexing="ij")
        cos, sin = (float(f(np.radians(self.tilt_degrees))) for f in (np.cos, np.sin))
        along = (down * cos + right * sin) / float(self.pulse_length)
        across = right * cos - down * sin

        def lobe(width: float, centre: float = 0) -> Field:
            distances = along**2 + ((across - centre) / width) ** 2
            return np.exp(-np.minimum(distances, 60) / 2)  # denormal numbers are slow

        beam, side = lobe(float(self.beam_width)), float(self.side_lobe_distance * self.beam_width)
        return beam + self.ripple * (lobe(0.7, -side) + lobe(0.7, side)) if self.ripple else beam


TYPICAL_PROBE = Probe(pulse_length=1.0, beam_width=1.8, looks=4)


def _compressed(frame: Frame, quality: int) -> Frame:
    file = io.BytesIO()
    Image.fromarray(frame).save(file, "JPEG", quality=quality)
    return np.array(Image.open(file))


def degrade(high: Frame, rng: np.random.Generator) -> Frame:
    """The scan as a probe drawn at random would have shown it."""
    return Probe.random(rng).scan(high, rng)


def reduce(high: Frame, scale: int) -> Frame:
    """Bicubic reduction. Rows and columns past a multiple of `scale` are left out."""
    height, width = (side // scale for side in high.shape)
    whole = Image.fromarray(high[: height * scale, : width * scale])
    return np.array(whole.resize((width, height), Image.Resampling.BICUBIC))
