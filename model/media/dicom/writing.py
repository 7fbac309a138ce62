"""Writes enhanced frames as a derived DICOM image whose calibration and timing are still true."""

import copy
import io
import re
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np
import pydicom
from pydicom import uid
from pydicom.dataelem import DataElement
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.pixels import pack_bits
from pydicom.valuerep import DSfloat

from sonoflow.model.media.dicom.pixels import LOSSY_JPEG, VIDEO_SYNTAXES
from sonoflow.model.media.dicom.reading import DicomFile
from sonoflow.model.media.picture import Enhancer, Picture, works_in_grey
from sonoflow.model.media.problems import BadFile, decoding

MAX_PIXEL_BYTES = 2**32 - 2  # the element's length has 32 bits
LOSSY_SYNTAXES = (*LOSSY_JPEG, uid.JPEGLSNearLossless, *VIDEO_SYNTAXES)
# These describe the source's pixels, or their encoding, and would be false of ours.
STALE = (
    "IconImageSequence",
    "SmallestImagePixelValue",
    "LargestImagePixelValue",
    "SmallestPixelValueInSeries",
    "LargestPixelValueInSeries",
    "ExtendedOffsetTable",
    "ExtendedOffsetTableLengths",
    "EncapsulatedPixelDataValueTotalLength",
    "InstanceCreatorUID",
    "DigitalSignaturesSequence",
    "RealWorldValueMappingSequence",
)
# A region's pixel-value calibration must go when the values change (PS3.3 C.8.5.5.1.4).
VALUE_CALIBRATION = (*range(0x0018_6044, 0x0018_605B), 0x0040_9098)
# These tell a viewer how to show grey values, and do not apply to RGB.
GREY_DISPLAY = re.compile(
    r"Window|Rescale|VOILUT|ModalityLUT|PresentationLUT|PixelPadding|PixelValueTransformation|PaletteColor"
)
SERIES_OFFSET = 1000  # scanners count their own series from 1
LONG_STRING = 64
SPACINGS = ("PixelSpacing", "ImagerPixelSpacing", "NominalScannedPixelSpacing")
# Elements that begin so count pixels from a region's reference pixel.
REGION_OFFSETS = ("DopplerSampleVolume", "TMLinePosition")
OVERLAY_GROUPS = range(0x6000, 0x6020, 2)
OVERLAY_ROWS, OVERLAY_COLUMNS, OVERLAY_ORIGIN, OVERLAY_DATA = 0x0010, 0x0011, 0x0050, 0x3000
# These count pixels from 1. An edge on the far side moves to the last of the pixels that replace it.
SHUTTER_STARTS = ("ShutterLeftVerticalEdge", "ShutterUpperHorizontalEdge")
SHUTTER_POINTS = ("CenterOfCircularShutter", "VerticesOfThePolygonalShutter")
SHUTTER_ENDS = ("ShutterRightVerticalEdge", "ShutterLowerHorizontalEdge", "RadiusOfCircularShutter")


def write_dicom(
    path: Path,
    source: DicomFile,
    pictures: Iterable[Picture],
    enhancer: Enhancer,
    *,
    series: str,
    signature: str,
) -> None:
    """Files of one source series that are given the same `series` text stay in one series."""
    if (as_rgb := not works_in_grey(enhancer)) and not source.is_all_tissue:
        raise BadFile(source.path, "has frames of measurements, which RGB would falsify. Write it as .tif.")
    with decoding(source.path):
        image = _derived_header(source, series)
        image.DerivationDescription = signature
        _describe_pixels(image, source, as_rgb=as_rgb or source.is_8_bit_rgb)
        if enhancer.scale != 1:
            _enlarge(image, enhancer.scale)
        # A header that cannot be written is the source's fault, and better found before the frames.
        pydicom.dcmwrite(io.BytesIO(), image, enforce_file_format=True)
    size = source.count * image.Rows * image.Columns * image.SamplesPerPixel * image.BitsAllocated // 8
    if size > MAX_PIXEL_BYTES:
        raise BadFile(
            source.path, f"would give {size / 2**30:.1f} GiB of pixels, and DICOM holds 4. Split it."
        )

    # pydicom copies from a file in chunks. The system's temporary folder may be in memory.
    with TemporaryFile(dir=path.parent) as pixels:
        for picture in pictures:
            pixels.write(picture.pixels.tobytes())
        pixels.write(bytes(size % 2))
        pixels.seek(0)
        image.add_new("PixelData", "OB" if image.BitsAllocated == 8 else "OW", pixels)
        pydicom.dcmwrite(path, image, enforce_file_format=True)


def _derived_header(source: DicomFile, series: str) -> Dataset:
    image = Dataset()
    header = copy.deepcopy(source.header)
    for tag in list(header.keys()):
        # Private elements may hold a vendor's own copy of the pixels or of the calibration.
        if not tag.is_private and tag.group > 2 and header[tag].keyword not in STALE:
            image.add(header[tag])
    image.remove_private_tags()
    image.file_meta = FileMetaDataset()
    image.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    for region in image.get("SequenceOfUltrasoundRegions", []):
        for calibration in VALUE_CALIBRATION:
            region.pop(calibration, None)

    if not image.get("SOPClassUID"):
        image.SOPClassUID = (
            uid.UltrasoundMultiFrameImageStorage if source.count > 1 else uid.UltrasoundImageStorage
        )
    if image.get("SOPInstanceUID"):
        reference = Dataset()
        reference.ReferencedSOPClassUID = image.SOPClassUID
        reference.ReferencedSOPInstanceUID = image.SOPInstanceUID
        image.SourceImageSequence = [reference]
    image.SOPInstanceUID = uid.generate_uid(prefix=None)
    old_series = str(image.get("SeriesInstanceUID") or image.SOPInstanceUID)
    image.SeriesInstanceUID = uid.generate_uid(entropy_srcs=[series, old_series])
    details = image.ImageType[2:] if "ImageType" in image and image["ImageType"].VM > 2 else []
    image.ImageType = ["DERIVED", "SECONDARY", *details]
    image.SeriesNumber = (int(image.get("SeriesNumber") or 0) + SERIES_OFFSET) % 2**31
    description = f"sonoflow enhanced {image.get('SeriesDescription') or ''}"
    image.SeriesDescription = description[:LONG_STRING].strip()
    now = datetime.now()
    image.InstanceCreationDate, image.InstanceCreationTime = f"{now:%Y%m%d}", f"{now:%H%M%S}"
    return image


def _describe_pixels(image: Dataset, source: DicomFile, *, as_rgb: bool) -> None:
    """As the pictures have them: uncompressed, little-endian, and any colour as RGB."""
    if source.syntax in LOSSY_SYNTAXES:
        image.LossyImageCompression = "01"
    if as_rgb:
        image.walk(_drop_grey_display)
        image.SamplesPerPixel, image.BitsAllocated, image.BitsStored, image.HighBit = 3, 8, 8, 7
        image.PixelRepresentation = 0
    if image.SamplesPerPixel == 3:
        image.PhotometricInterpretation, image.PlanarConfiguration = "RGB", 0
    if not source.syntax.is_little_endian:
        for element in image.iterall():
            if element.VR == "OW" and element.value:
                element.value = np.frombuffer(element.value, np.uint16).byteswap().tobytes()


def _drop_grey_display(holder: Dataset, element: DataElement) -> None:
    if GREY_DISPLAY.search(element.keyword):
        del holder[element.tag]


def _enlarge(image: Dataset, scale: int) -> None:
    image.Rows *= scale
    image.Columns *= scale
    for element in image.iterall():
        if element.keyword in SPACINGS and element.VM == 2:
            element.value = [DSfloat(spacing / scale, auto_format=True) for spacing in element.value]
        elif element.keyword in SHUTTER_STARTS + SHUTTER_POINTS and element.VM:
            element.value = ((np.array(element.value, int) - 1) * scale + 1).tolist()
        elif element.keyword.startswith(SHUTTER_ENDS + REGION_OFFSETS) and element.VM:
            element.value *= scale
    for region in image.get("SequenceOfUltrasoundRegions", []):
        _enlarge_region(region, "X", scale)
        _enlarge_region(region, "Y", scale)
    for group in OVERLAY_GROUPS:
        if (group, OVERLAY_DATA) in image:
            _enlarge_overlay(image, group, scale)


def _enlarge_region(region: Dataset, axis: str, scale: int) -> None:
    if last := region.get(f"RegionLocationMax{axis}1"):
        region[f"RegionLocationMin{axis}0"].value *= scale
        region[f"RegionLocationMax{axis}1"].value = (last + 1) * scale - 1
    delta = region.get(f"PhysicalDelta{axis}")
    if delta:
        region[f"PhysicalDelta{axis}"].value = delta / scale
    if region.get(f"ReferencePixel{axis}0") is not None:
        region[f"ReferencePixel{axis}0"].value *= scale
    if delta and region.get(f"ReferencePixelPhysicalValue{axis}") is not None:
        # The reference is now the first of `scale` pixels, whose centre is not the old pixel's.
        region[f"ReferencePixelPhysicalValue{axis}"].value -= delta / scale * (scale - 1) / 2


def _enlarge_overlay(image: Dataset, group: int, scale: int) -> None:
    marks = image.overlay_array(group).repeat(scale, axis=-2).repeat(scale, axis=-1)
    image[group, OVERLAY_DATA].value = pack_bits(marks.ravel())
    image[group, OVERLAY_ROWS].value, image[group, OVERLAY_COLUMNS].value = marks.shape[-2:]
    origin = image[group, OVERLAY_ORIGIN]
    origin.value = [(position - 1) * scale + 1 for position in origin.value]
