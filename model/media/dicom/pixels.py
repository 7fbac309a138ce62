"""Decodes a DICOM file's frames one at a time, and gives any colour as RGB, however the file is labelled."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, BinaryIO

import pydicom
from numpy.typing import NDArray
from pydicom import uid
from pydicom.dataelem import RawDataElement
from pydicom.dataset import Dataset
from pydicom.encaps import generate_fragments, get_frame, parse_basic_offsets, parse_fragments
from pydicom.filereader import data_element_generator
from pydicom.pixels import as_pixel_options, convert_color_space, get_decoder
from pydicom.pixels.utils import get_expected_length

from sonoflow.model.media.dicom import lossless_jpeg
from sonoflow.model.media.dicom.colour import greys_are_ybr, in_true_order, jpeg_is_ybr
from sonoflow.model.media.dicom.stream import opened
from sonoflow.model.media.problems import BadFile
from sonoflow.model.media.video.reading import VideoFile

PIXEL_DATA = 0x7FE0_0010
LOSSY_JPEG = (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit)
# Named, so that the pixels do not depend on which other plug-ins happen to be installed.
DECODERS = {
    **dict.fromkeys((*LOSSY_JPEG, uid.JPEG2000Lossless, uid.JPEG2000), "pillow"),
    **dict.fromkeys((uid.JPEGLSLossless, uid.JPEGLSNearLossless), "pyjpegls"),
    **dict.fromkeys(lossless_jpeg.SYNTAXES, "ffmpeg"),
    uid.RLELossless: "pydicom",
}
# MPEG-2, H.264 and HEVC. Of a stereo pair, FFmpeg would drop one view.
VIDEO_SYNTAXES = set(uid.MPEGTransferSyntaxes) - {uid.MPEG4HP42STEREO, uid.MPEG4HP42STEREOF}
FRAME_STARTS = (b"\xff\xd8\xff", b"\xff\x4f\xff")  # of every kind of JPEG, and of JPEG 2000
ITEM_HEADER = 8
MOST_PADDING = 2**16  # some writers fill their last block with one byte, repeated
IS_YBR = {"RGB": False, "YBR_FULL": True, "YBR_FULL_422": True}


def decoded_frames(path: Path, header: Dataset, syntax: uid.UID, indices: Sequence[int]) -> Iterator[NDArray]:
    """`indices` rise. A file that holds more than its header describes is refused, so that none is lost."""
    with opened(path) as pixels:
        length, options = _seek_pixels(path, pixels, header)
        count, in_colour = options["number_of_frames"], header.SamplesPerPixel > 1
        if syntax in VIDEO_SYNTAXES:
            yield from _video_frames(path, pixels, options, set(indices))
            return
        is_ybr, mislabelled = None, False
        if syntax.is_encapsulated:
            _check_count(path, max(count, _frames_begun(pixels, syntax)), count)
            if in_colour and syntax in LOSSY_JPEG:
                is_ybr = jpeg_is_ybr(get_frame(pixels, 0, number_of_frames=count))
        else:
            # Half the colour of a YBR_FULL_422 frame is left out, so a file that has it all is mislabelled.
            needed = get_expected_length(header)
            if mislabelled := header.PhotometricInterpretation == "YBR_FULL_422" and 2 * length >= 3 * needed:
                options["photometric_interpretation"], needed = "YBR_FULL", 3 * needed // 2
            _check_length(path, pixels, length, needed)
        may_be_planes = not syntax.is_encapsulated and options["photometric_interpretation"] != "YBR_FULL_422"
        options["planar_configuration"] = 0  # a codec has its own order, and plain pixels show theirs
        frames = get_decoder(syntax).iter_array(
            pixels,
            # Without an offset table, finding a frame by its index means reading all before it.
            indices=indices if len(indices) < count else None,
            raw=True,
            decoding_plugin=DECODERS.get(syntax, ""),
            **options,
        )
        for index in indices:
            frame, properties = next(frames, (None, {}))
            if frame is None:
                raise BadFile(path, f"is cut short: it has no frame {index + 1} of {count}.")
            if in_colour:
                label = str(properties["photometric_interpretation"])
                if label not in IS_YBR or frame.shape[2] != 3:
                    raise BadFile(path, f"has its colours as {label}. Export it as RGB or YBR_FULL.")
                if may_be_planes:
                    frame = in_true_order(frame, labelled_by_plane=header.get("PlanarConfiguration") == 1)
                if index == indices[0]:
                    by_greys = greys_are_ybr(frame)
                    if mislabelled and by_greys is None:
                        raise BadFile(
                            path,
                            "is labelled YBR_FULL_422 but has three bytes a pixel, and too little grey to "
                            "show whether they are RGB or YBR_FULL. Correct its Photometric Interpretation.",
                        )
                    is_ybr = next(each for each in (by_greys, is_ybr, IS_YBR[label]) if each is not None)
            frame = convert_color_space(frame, "YBR_FULL", "RGB") if is_ybr else frame
            yield frame.astype(frame.dtype.newbyteorder("<"), copy=False)


def _seek_pixels(path: Path, file: BinaryIO, header: Dataset) -> tuple[int, dict[str, Any]]:
    """Moves to the first byte of the pixels, and returns their length and the options to decode them."""
    options = as_pixel_options(header, pixel_keyword="PixelData")
    # The encoding that was found, as files may misstate theirs.
    rows = pydicom.dcmread(file, force=True, stop_before_pixels=True, specific_tags=["Rows"]).get_item("Rows")
    assert isinstance(rows, RawDataElement)
    element = next(
        data_element_generator(file, rows.is_implicit_VR, rows.is_little_endian, defer_size=0), None
    )
    if not isinstance(element, RawDataElement) or element.tag != PIXEL_DATA:
        raise BadFile(path, "is cut short, or has no whole numbers for pixels.")
    file.seek(element.value_tell)
    return element.length, options | ({"pixel_vr": element.VR} if element.VR else {})


def _check_length(path: Path, pixels: BinaryIO, length: int, needed: int) -> None:
    start = pixels.tell()
    pixels.seek(start + needed)
    is_padded = 0 <= length - needed <= MOST_PADDING and len(set(pixels.read(length - needed))) <= 1
    if not is_padded:
        remedy = " If it is a Philips 4-D volume, save it as NIfTI with ITK-SNAP." if length > needed else ""
        raise BadFile(path, f"has {length:,} bytes of pixels, and its header describes {needed:,}.{remedy}")
    pixels.seek(start)


def _check_count(path: Path, held: int, stated: int) -> None:
    if held != stated:
        raise BadFile(path, f"holds {held} frames, and its Number of Frames is {stated}.")


def _frames_begun(pixels: BinaryIO, syntax: uid.UID) -> int:
    """A compressed frame may go on in further fragments, but in RLE it has only one."""
    start, count = pixels.tell(), 0
    parse_basic_offsets(pixels)
    for offset in parse_fragments(pixels)[1]:
        pixels.seek(offset + ITEM_HEADER)
        count += syntax == uid.RLELossless or pixels.read(3) in FRAME_STARTS
    pixels.seek(start)
    return count


def _video_frames(
    path: Path, pixels: BinaryIO, options: dict[str, Any], wanted: set[int]
) -> Iterator[NDArray]:
    """The fragments, joined, are one ordinary clip (PS3.5 8.2.5 to 8.2.11)."""
    with TemporaryFile() as contents:
        parse_basic_offsets(pixels)
        contents.writelines(generate_fragments(pixels))
        clip = VideoFile(path, contents=contents)
        _check_count(path, clip.count, options["number_of_frames"])
        for index, picture in enumerate(clip.pictures()):
            if picture.pixels.shape != (options["rows"], options["columns"], 3):
                raise BadFile(path, "holds a video of another size than its Rows and Columns say.")
            if index in wanted:
                yield picture.pixels
