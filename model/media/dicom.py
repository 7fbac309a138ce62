"""Reads DICOM files a frame at a time."""

import warnings
from collections.abc import Iterator
from fractions import Fraction
from functools import cached_property
from pathlib import Path

import numpy as np
import pydicom
from numpy.typing import NDArray
from pydicom import uid
from pydicom.pixels import apply_color_lut, iter_pixels

from sonoflow.model.media import lossless_jpeg
from sonoflow.model.media.dicom_tone import is_inverted, windowed_tone
from sonoflow.model.media.picture import EVERYWHERE, USUAL_RATE, Picture, Window
from sonoflow.model.media.problems import BadFile, check_size, decoding
from sonoflow.model.media.tone import EIGHT_BITS, WORD, Tone, tone_of_depth

# Scanners bend the standard's rules on values all the time, and that harms no pixel.
warnings.filterwarnings("ignore", module="pydicom")

SUFFIXES = {".dcm", ".dicom"}
PREAMBLE = 128
FIRST_GROUPS = (b"\x02\x00", b"\x08\x00", b"\x00\x08")  # how a file without the preamble begins
SPATIAL_2D = 1  # Region Spatial Format; the others are M-mode, spectra, waveforms and graphics
ANATOMY = (0, 1, 2)  # Region Data Type: not stated, tissue, colour flow

# Named, so that the pixels do not depend on which other plug-ins happen to be installed.
DECODERS = {
    uid.JPEGBaseline8Bit: "pillow",
    uid.JPEGExtended12Bit: "pillow",
    uid.JPEGLSLossless: "pyjpegls",
    uid.JPEGLSNearLossless: "pyjpegls",
    uid.JPEG2000Lossless: "pillow",
    uid.JPEG2000: "pillow",
    uid.RLELossless: "pydicom",
    **dict.fromkeys(lossless_jpeg.SYNTAXES, "ffmpeg"),
}
BARE_SYNTAXES: dict[tuple[bool | None, bool | None], uid.UID] = {  # by (implicit VR, little endian)
    (True, True): uid.ImplicitVRLittleEndian,
    (False, True): uid.ExplicitVRLittleEndian,
    (False, False): uid.ExplicitVRBigEndian,
}


def begins_as_dicom(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(PREAMBLE + 4)
    return start[PREAMBLE:] == b"DICM" or (start[:2] in FIRST_GROUPS and start[2] < 0x20 and start[3] < 0x20)


def is_other_object(path: Path) -> bool:
    """A DICOMDIR, a structured report or the like, as opposed to an image, whole or damaged."""
    header = pydicom.dcmread(path, force=True, stop_before_pixels=True, specific_tags=["SOPClassUID", "Rows"])
    kind = header.get("SOPClassUID") or header.file_meta.get("MediaStorageSOPClassUID")
    return bool(kind) and "Rows" not in header and "Image" not in kind.name


class DicomFile:
    def __init__(self, path: Path, depth: int | None = None) -> None:
        self.path = path
        with decoding(path):
            self.header = header = pydicom.dcmread(path, force=True, stop_before_pixels=True)
            if "Rows" not in header or "BitsStored" not in header:
                raise BadFile(path, "is cut short, or is no DICOM image.")
            implicit = header.get_item("Rows").is_implicit_VR  # type: ignore[attr-defined]
            check_size(path, header.Columns, header.Rows)
            self.count = int(header.get("NumberOfFrames") or 1)
            self.syntax = header.file_meta.get("TransferSyntaxUID") or BARE_SYNTAXES[header.original_encoding]
            if self.syntax.is_compressed and self.syntax not in DECODERS:
                raise BadFile(
                    path, f"is compressed as {self.syntax.name}. Export it uncompressed or as JPEG."
                )
            # pydicom streams neither a deflated file nor one that misstates its encoding.
            self._streams = not self.syntax.is_deflated and implicit == self.syntax.is_implicit_VR
            self.has_palette = header.PhotometricInterpretation == "PALETTE COLOR"
            self._regions = self._b_mode_regions()
            self._depth = depth
            self._tone = self._tone_of(0)

    @property
    def rate(self) -> Fraction:
        with decoding(self.path):
            milliseconds = float(self.header.get("FrameTime") or 0)
            return Fraction(1000 / milliseconds).limit_denominator(1001) if milliseconds > 0 else USUAL_RATE

    @property
    def pixel_aspect(self) -> Fraction:
        with decoding(self.path):
            height, width = self.header.get("PixelAspectRatio") or (1, 1)
            return Fraction(int(width) or 1, int(height) or 1)

    def pictures(self, step: int = 1) -> Iterator[Picture]:
        varies = "PerFrameFunctionalGroupsSequence" in self.header
        with decoding(self.path):
            for index, pixels in enumerate(self._frames(step)):
                if self.has_palette:
                    pixels = self._palette[pixels]
                yield Picture(pixels, self._tone_of(index * step) if varies else self._tone, self._regions)

    def _frames(self, step: int) -> Iterator[NDArray]:
        """Stored values, with every YBR variant as RGB."""
        indices = range(0, self.count, step)
        frames = iter_pixels(
            self.path if self._streams else pydicom.dcmread(self.path, force=True),
            # Without an offset table, finding a frame by its index means reading all before it.
            indices=indices if step > 1 else None,
            decoding_plugin=DECODERS.get(self.syntax, ""),
            transfer_syntax_uid=self.syntax,
        )
        for index in indices:
            pixels = next(frames, None)
            if pixels is None:
                raise BadFile(self.path, f"is cut short: it has no frame {index + 1} of {self.count}.")
            yield pixels.astype(pixels.dtype.newbyteorder("<"), copy=False)

    @cached_property
    def _palette(self) -> NDArray[np.uint8]:
        colours = apply_color_lut(np.arange(2**self.header.BitsStored, dtype=np.uint16), self.header)[:, :3]
        # Some scanners put 8-bit colours in a table's 16-bit entries.
        return (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)

    def _tone_of(self, frame: int) -> Tone:
        header = self.header
        if self.has_palette:
            return EIGHT_BITS
        if header.SamplesPerPixel > 1 or header.BitsStored > WORD:
            tone = self._plain_tone
        else:
            tone = windowed_tone(header, frame) or self._plain_tone
        return tone.inverted() if is_inverted(header) else tone

    @cached_property
    def _plain_tone(self) -> Tone:
        bits = self.header.BitsStored - self.header.PixelRepresentation
        if bits < 8:
            raise BadFile(self.path, f"has {bits}-bit pixels, besides any sign. A scan has at least 8.")
        if self.header.BitsStored == 8:
            return EIGHT_BITS
        return tone_of_depth(self.path, self._frames(1), declared=min(bits, WORD), option=self._depth)

    def _b_mode_regions(self) -> tuple[Window, ...]:
        listed = self.header.get("SequenceOfUltrasoundRegions", [])
        # GDCM writes a region that has a calibration and no place.
        marked = [region for region in listed if region.get("RegionLocationMaxX1")]
        if not marked:
            return (EVERYWHERE,)
        regions = tuple(
            (
                slice(region.RegionLocationMinY0, region.RegionLocationMaxY1 + 1),
                slice(region.RegionLocationMinX0, region.RegionLocationMaxX1 + 1),
            )
            for region in marked
            if region.get("RegionSpatialFormat", SPATIAL_2D) == SPATIAL_2D
            and region.get("RegionDataType", 0) in ANATOMY
            and region.RegionLocationMinY0 < min(region.RegionLocationMaxY1, self.header.Rows)
            and region.RegionLocationMinX0 < min(region.RegionLocationMaxX1, self.header.Columns)
        )
        if not regions:
            raise BadFile(self.path, "holds no B-mode image: none of its ultrasound regions is 2-D tissue.")
        return regions
