"""The images and animations that Pillow reads."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, ImageSequence, TiffImagePlugin, UnidentifiedImageError

from sonoflow.model.media.picture import Picture, aspect_of
from sonoflow.model.media.problems import MAX_SIDE, BadFile, check_size, decoding
from sonoflow.model.media.timing import USUAL_RATE, typical_rate
from sonoflow.model.media.tone import (
    EIGHT_BITS,
    WORD,
    DepthOption,
    Tone,
    stated_depth,
    tissue_peak,
    tone_of_depth,
)

# Pillow knows these, but has no decoder for them, or would run another program, or they are icons.
NOT_SCANS = {"BUFR", "CUR", "EPS", "GRIB", "HDF5", "ICNS", "ICO", "IPTC", "MPEG", "PALM", "PDF", "WMF"}
IMAGE_SUFFIXES = {suffix for suffix, name in Image.registered_extensions().items() if name not in NOT_SCANS}
FORMATS = [name for name in Image.ID if name not in NOT_SCANS]
WHITE_IS_ZERO = 0
ON_ITS_SIDE = (5, 6, 7, 8)  # EXIF orientations
# Pillow's names for the pixels across and down a length.
DENSITIES = ("dpi", "aspect", "jfif_density", "resolution")


class NotAnImage(BadFile):
    """Pillow does not know the file. FFmpeg still may."""


class ImageFile:
    calibrations = ()  # its dots per inch are of paper, not of tissue

    def __init__(self, path: Path, depth: DepthOption = None) -> None:
        self.path = path
        with self._opened() as image, warnings.catch_warnings():
            # Of a TIFF cut short between its pages, Pillow only warns.
            warnings.filterwarnings("error", "Corrupt EXIF|Truncated File Read", module="PIL.TiffImagePlugin")
            # A camera's JPEG may carry a preview as a second frame, and Photoshop's frames are layers.
            self.count: int = 1 if image.format in ("MPO", "PSD") else getattr(image, "n_frames", 1)
            self._check_wide_colour(image, depth)
            self._wide_tone = self._tone_of_wide_pages(image, depth)

    @cached_property
    def rate(self) -> Fraction | None:
        with self._opened() as image:
            is_timed = image.format != "TIFF"
            return typical_rate(map(_duration, self._pages(image))) if is_timed else None

    @cached_property
    def pixel_aspect(self) -> Fraction:
        with self._opened() as image:
            across, down = next((image.info[name] for name in DENSITIES if name in image.info), (1, 1))
            is_turned = image.getexif().get(ExifTags.Base.Orientation) in ON_ITS_SIDE
        return aspect_of(across, down) if is_turned else aspect_of(down, across)

    def pictures(self, step: int = 1) -> Iterator[Picture]:
        seconds = 0.0
        with self._opened() as image:
            for index, page in enumerate(self._pages(image)):
                lasts = _duration(page) or (float(1 / (self.rate or USUAL_RATE)) if self.count > 1 else None)
                if index % step == 0:
                    tone = self._wide_tone if _is_wide(page) else EIGHT_BITS
                    channels = page if page.mode in ("LA", "RGBA") else None
                    yield Picture(_pixels(page), tone, seconds=seconds, channels=channels, lasts=lasts)
                seconds += lasts or 0

    @contextmanager
    def _opened(self) -> Iterator[Image.Image]:
        with decoding(self.path), self.path.open("rb") as file:
            try:
                with warnings.catch_warnings():
                    warnings.simplefilter("ignore")  # about metadata, or a size that is refused below
                    image = Image.open(file, formats=FORMATS)
            except UnidentifiedImageError:
                raise NotAnImage(self.path, "is damaged, or is no image, clip or DICOM file.") from None
            except Image.DecompressionBombError:
                raise BadFile(self.path, f"is too large. A side may have {MAX_SIDE:,} pixels.") from None
            check_size(self.path, *image.size)
            yield image

    def _pages(self, image: Image.Image) -> Iterator[Image.Image]:
        for index in range(self.count):
            if self.count > 1:
                image.seek(index)
            check_size(self.path, *image.size)
            if image.mode == "F":
                raise BadFile(
                    self.path, "has floating-point pixels of unknown range. Save it as 8 or 16 bit."
                )
            yield ImageOps.exif_transpose(image)

    def _tone_of_wide_pages(self, image: Image.Image, depth: DepthOption) -> Tone:
        tags = dict(getattr(image, "tag_v2", {}))
        if not any(map(_is_wide, ImageSequence.Iterator(image) if tags else [image])):
            return EIGHT_BITS
        declared = 12 if tags.get(TiffImagePlugin.BITSPERSAMPLE) == (12,) else WORD
        frames = (_pixels(page) for page in self._pages(image) if _is_wide(page))
        tone = tone_of_depth(self.path, frames, declared=declared, option=depth)
        # Pillow applies this tag to 8-bit files only.
        return (
            tone.inverted() if tags.get(TiffImagePlugin.PHOTOMETRIC_INTERPRETATION) == WHITE_IS_ZERO else tone
        )

    def _check_wide_colour(self, image: Image.Image, depth: DepthOption) -> None:
        """Of 16-bit colour, Pillow gives only the upper byte."""
        layouts = [str(tile.args) for tile in getattr(image, "tile", [])]
        if _is_wide(image) or image.format == "BMP" or not any(";16" in layout for layout in layouts):
            return
        if stated_depth(self.path, depth) != WORD and tissue_peak(_pixels(image), 255) < 256 / 4:
            raise BadFile(
                self.path,
                "has 16-bit colour channels, and uses little of their range. Save it as grey, or as 8 bit.",
            )


def is_image(path: Path) -> bool:
    try:
        ImageFile(path)
    except NotAnImage:
        return False
    except BadFile:
        pass  # opening it will say what is wrong
    return True


def _duration(page: Image.Image) -> float:
    return page.info.get("duration", 0) / 1000


def _is_wide(page: Image.Image) -> bool:
    return page.mode.startswith("I")


def _pixels(page: Image.Image) -> NDArray:
    if _is_wide(page):
        levels = np.asarray(page)
        return np.where(levels == page.info.get("transparency"), 0, levels)
    if page.has_transparency_data:
        page = Image.alpha_composite(Image.new("RGBA", page.size, "black"), page.convert("RGBA"))
    if page.mode == "L":
        return np.asarray(page)
    rgb = np.asarray(page.convert("RGB"))
    return rgb[..., 0] if (rgb == rgb[..., :1]).all() else rgb
