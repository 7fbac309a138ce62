"""Reads DICOM files a frame at a time."""

import warnings
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cached_property
from pathlib import Path

import numpy as np
import pydicom
from numpy.typing import NDArray
from pydicom import uid
from pydicom.pixels import apply_color_lut

from sonoflow.model.media.dicom import geometry
from sonoflow.model.media.dicom.pixels import DECODERS, VIDEO_SYNTAXES, decoded_frames
from sonoflow.model.media.dicom.stream import functional_groups, read_header
from sonoflow.model.media.dicom.tone import is_inverted, windowed_tone
from sonoflow.model.media.picture import EVERYWHERE, Calibration, Picture, Window
from sonoflow.model.media.problems import BadFile, check_size, decoding
from sonoflow.model.media.tone import EIGHT_BITS, WORD, CoreBits, Depth, DepthOption, Tone, tone_of_depth

# Scanners bend the standard's rules on values all the time, and that harms no pixel.
warnings.filterwarnings("ignore", module="pydicom")

DICOM_SUFFIXES = {".dcm", ".dicom"}
PREAMBLE = 128
FIRST_GROUPS = (b"\x02\x00", b"\x08\x00", b"\x00\x08")  # how a file without the preamble begins
FIRST_DELIMITER = 0xFFFE_0000
SPATIAL_2D = 1  # Region Spatial Format; the others are M-mode, spectra, waveforms and graphics
ANATOMY = (0, 1, 2)  # Region Data Type: not stated, tissue, colour flow
TISSUE = "TISSUE_INTENSITY"  # a frame's Data Type; the others are velocities, elasticity and the like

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
    header = read_header(path, ["SOPClassUID", "Rows"])
    kind = header.get("SOPClassUID") or header.file_meta.get("MediaStorageSOPClassUID")
    return bool(kind) and "Rows" not in header and "Image" not in kind.name


class DicomFile:
    """Without `every_frame`, it leaves out the frames that hold no B-mode image, such as flow velocities."""

    def __init__(self, path: Path, depth: DepthOption = None, *, every_frame: bool = False) -> None:
        self.path = path
        with decoding(path):
            self.header = header = read_header(path)
            if "Rows" not in header or "BitsStored" not in header:
                raise BadFile(path, "is cut short, or is no DICOM image.")
            del header[FIRST_DELIMITER:]  # some scanners leave a sequence's item tag among the elements
            check_size(path, header.Columns, header.Rows)
            self._total = int(header.get("NumberOfFrames") or 1)
            self._tissue = self._b_mode_frames()
            self._indices = range(self._total) if every_frame else self._tissue
            self.count, self.is_all_tissue = len(self._indices), len(self._tissue) == self._total
            self.syntax = header.file_meta.get("TransferSyntaxUID") or BARE_SYNTAXES[header.original_encoding]
            if self.syntax.is_compressed and self.syntax not in {*DECODERS, *VIDEO_SYNTAXES}:
                raise BadFile(
                    path, f"is compressed as {self.syntax.name}. Export it uncompressed or as JPEG."
                )
            self.has_palette = header.PhotometricInterpretation == "PALETTE COLOR"
            self.is_8_bit_rgb = self.has_palette or self.syntax in VIDEO_SYNTAXES  # whatever the header says
            self._regions = self._b_mode_regions()
            self._depth = depth
            self._tone = self._tone_of(self._tissue[0])

    @property
    def rate(self) -> Fraction | None:
        with decoding(self.path):
            return geometry.frame_rate(self.header, self._total)

    @property
    def pixel_aspect(self) -> Fraction:
        with decoding(self.path):
            regions = self.header.get("SequenceOfUltrasoundRegions", [])
            return geometry.pixel_aspect(self.header, list(filter(_is_b_mode, regions)))

    @property
    def calibrations(self) -> tuple[Calibration, ...]:
        with decoding(self.path):
            regions = self.header.get("SequenceOfUltrasoundRegions", [])
            return geometry.calibrations(self.header, list(filter(_is_b_mode, regions)))

    def pictures(self, step: int = 1) -> Iterator[Picture]:
        varies = "PerFrameFunctionalGroupsSequence" in self.header
        with decoding(self.path):
            times = geometry.frame_times(self.header, self._total)
            indices = self._indices[::step]
            for index, pixels in zip(indices, self._frames(indices), strict=True):
                yield Picture(
                    self._palette[pixels] if self.has_palette else pixels,
                    self._tone_of(index) if varies else self._tone,
                    self._regions if _is_tissue(self.header, index) else (),
                    seconds=times[index] if times else None,
                )

    def _frames(self, indices: Sequence[int]) -> Iterator[NDArray]:
        return decoded_frames(self.path, self.header, self.syntax, indices)

    @cached_property
    def _palette(self) -> NDArray[np.uint8]:
        colours = apply_color_lut(np.arange(2**self.header.BitsStored, dtype=np.uint16), self.header)[:, :3]
        # Some scanners put 8-bit colours in a table's 16-bit entries.
        return (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)

    def _tone_of(self, frame: int) -> Tone:
        header = self.header
        if self.is_8_bit_rgb:
            return EIGHT_BITS
        for_a_core = isinstance(self._depth, CoreBits) and header.BitsStored > 8
        if header.SamplesPerPixel > 1 or header.BitsStored > WORD or for_a_core:
            tone = self._plain_tone
        else:
            tone = self._windowed_tone(frame) or self._plain_tone
        return tone.inverted() if is_inverted(header) else tone

    def _windowed_tone(self, frame: int) -> Tone | None:
        tone, bits = windowed_tone(self.header, frame), self.header.BitsStored
        if tone is None or bits <= 8 or self.header.PixelRepresentation:
            return tone
        # Many scanners write a window over the whole range, which says no more than the depth does.
        whole = Depth.of(bits, bits)
        return whole if abs(tone.curve - whole.curve).max() < 1 else tone

    @cached_property
    def _plain_tone(self) -> Tone:
        bits = self.header.BitsStored - self.header.PixelRepresentation
        if bits < 8:
            raise BadFile(self.path, f"has {bits}-bit pixels, besides any sign. A scan has at least 8.")
        if self.header.BitsStored == 8:
            return EIGHT_BITS
        return tone_of_depth(
            self.path, self._frames(self._tissue), declared=min(bits, WORD), option=self._depth
        )

    def _b_mode_frames(self) -> Sequence[int]:
        frames: Sequence[int] = range(self._total)
        if len(self.header.get("PerFrameFunctionalGroupsSequence") or []) == self._total:
            frames = [frame for frame in frames if _is_tissue(self.header, frame)]
        if not frames or not _is_tissue(self.header, frames[0]):
            raise BadFile(self.path, f"holds no B-mode image: no frame's Data Type is {TISSUE}.")
        return frames

    def _b_mode_regions(self) -> tuple[Window, ...]:
        listed = self.header.get("SequenceOfUltrasoundRegions", [])
        # GDCM writes a region that has a calibration and no place.
        marked = [region for region in listed if region.get("RegionLocationMaxX1")]
        if not marked:
            return (EVERYWHERE,)
        regions = tuple(
            geometry.window_of(region)
            for region in marked
            if _is_b_mode(region)
            and region.RegionLocationMinY0 < min(region.RegionLocationMaxY1, self.header.Rows)
            and region.RegionLocationMinX0 < min(region.RegionLocationMaxX1, self.header.Columns)
        )
        if not regions:
            raise BadFile(self.path, "holds no B-mode image: none of its ultrasound regions is 2-D tissue.")
        return regions


def _is_b_mode(region: pydicom.Dataset) -> bool:
    is_flat = region.get("RegionSpatialFormat", SPATIAL_2D) == SPATIAL_2D
    return is_flat and region.get("RegionDataType", 0) in ANATOMY


def _is_tissue(header: pydicom.Dataset, frame: int) -> bool:
    kinds = functional_groups(header, frame, "ImageDataTypeSequence")
    return all((kind.get("DataType") or TISSUE) == TISSUE for kind in kinds)
