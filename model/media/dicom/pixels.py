"""Decodes a DICOM file's frames one at a time, and gives any colour as RGB, however the file is labelled."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pydicom
from numpy.typing import NDArray
from PIL import Image
from pydicom import uid
from pydicom.dataelem import RawDataElement
from pydicom.dataset import Dataset
from pydicom.encaps import get_frame
from pydicom.filereader import data_element_generator
from pydicom.pixels import as_pixel_options, convert_color_space, get_decoder
from pydicom.pixels.utils import get_expected_length

from sonoflow.model.media.dicom import lossless_jpeg
from sonoflow.model.media.dicom.stream import opened
from sonoflow.model.media.problems import BadFile
from sonoflow.model.media.tint import CHROMA_NOISE, spread

PIXEL_DATA = 0x7FE0_0010
LOSSY_JPEG = (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit)
# Named, so that the pixels do not depend on which other plug-ins happen to be installed.
DECODERS = {
    **dict.fromkeys((*LOSSY_JPEG, uid.JPEG2000Lossless, uid.JPEG2000), "pillow"),
    **dict.fromkeys((uid.JPEGLSLossless, uid.JPEGLSNearLossless), "pyjpegls"),
    **dict.fromkeys(lossless_jpeg.SYNTAXES, "ffmpeg"),
    uid.RLELossless: "pydicom",
}
IS_YBR = {"RGB": False, "YBR_FULL": True, "YBR_FULL_422": True}
# So much of a frame, and so many times more than the other way, must be grey to show how it is stored.
LEAST_GREY_SHARE, LEAST_GREY_RATIO = 0.2, 10


def decoded_frames(path: Path, header: Dataset, syntax: uid.UID, indices: range) -> Iterator[NDArray]:
    with opened(path) as pixels:
        length, options = _seek_pixels(path, pixels, header)
        # Half the colour of a YBR_FULL_422 frame is left out, so a file that has it all is mislabelled.
        mislabelled = False
        if not syntax.is_encapsulated:
            needed = get_expected_length(header)
            if length < needed:
                raise BadFile(path, f"has {length:,} bytes of pixels, and its header describes {needed:,}.")
            if mislabelled := header.PhotometricInterpretation == "YBR_FULL_422" and 2 * length >= 3 * needed:
                options["photometric_interpretation"] = "YBR_FULL"
        is_ybr = (
            _jpeg_is_ybr(pixels, options) if syntax in LOSSY_JPEG and header.SamplesPerPixel > 1 else None
        )
        frames = get_decoder(syntax).iter_array(
            pixels,
            # Without an offset table, finding a frame by its index means reading all before it.
            indices=indices if indices.step > 1 else None,
            raw=True,
            decoding_plugin=DECODERS.get(syntax, ""),
            **options,
        )
        for index in indices:
            frame, properties = next(frames, (None, {}))
            if frame is None:
                raise BadFile(path, f"is cut short: it has no frame {index + 1} of {indices.stop}.")
            if frame.ndim == 3 and index == 0:
                label = str(properties["photometric_interpretation"])
                if label not in IS_YBR or frame.shape[2] != 3:
                    raise BadFile(path, f"has its colours as {label}. Export it as RGB or YBR_FULL.")
                is_ybr = next(
                    each for each in (_greys_are_ybr(frame), is_ybr, IS_YBR[label]) if each is not None
                )
                if mislabelled and _greys_are_ybr(frame) is None:
                    raise BadFile(
                        path,
                        "is labelled YBR_FULL_422 but has three bytes a pixel, and too little grey to show "
                        "whether they are RGB or YBR_FULL. Correct its Photometric Interpretation.",
                    )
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


def _jpeg_is_ybr(pixels: BinaryIO, options: dict[str, Any]) -> bool | None:
    """What the decoder will give, where the JPEG stream itself settles that."""
    first = get_frame(pixels, 0, number_of_frames=options["number_of_frames"])
    with Image.open(io.BytesIO(first), formats=["JPEG"]) as jpeg:
        if "adobe_transform" in jpeg.info:
            return False  # Pillow obeys this marker, and gives RGB
        samplings = {component[1:3] for component in getattr(jpeg, "layer", [])}
    return True if len(samplings) > 1 else None  # only colour differences are kept at a lower resolution


def _greys_are_ybr(frame: NDArray) -> bool | None:
    """Much of any scan is grey or black, which is three equal values in RGB, and ends in 128, 128 in YBR."""
    values = frame.astype(np.int16)
    as_rgb = spread(values) <= CHROMA_NOISE
    as_ybr = (abs(values[..., 1:] - 128) <= CHROMA_NOISE // 2).all(axis=-1)
    only_rgb, only_ybr = (as_rgb & ~as_ybr).mean(), (as_ybr & ~as_rgb).mean()
    least, most = sorted((only_rgb, only_ybr))
    is_clear = frame.itemsize == 1 and most > max(LEAST_GREY_SHARE, LEAST_GREY_RATIO * least)
    return bool(only_ybr > only_rgb) if is_clear else None
