"""Stand-in enhancers, and writers for the kinds of file that users have."""

from dataclasses import dataclass
from fractions import Fraction

import av
import numpy as np
from PIL import Image
from pydicom import uid
from pydicom.dataset import Dataset, FileMetaDataset

from sonoflow.model.data.demo import demo_frames
from sonoflow.model.media.files import open_source

# Real tissue, stretched to reach both black and white.
SCAN = (demo_frames(64, 48, 1)[0].astype(int) * 3 - 60).clip(0, 255).astype(np.uint8)
NEARLY_LOSSLESS = {
    "h264": {"crf": "1"},
    "libvpx-vp9": {"lossless": "1"},
    **{codec: {"qmin": "1", "qmax": "1"} for codec in ("wmv2", "mpeg2video")},
}


@dataclass(frozen=True)
class Negative:
    """Changes every pixel, in a way that a test can predict."""

    scale: int = 1
    description: str = "a negative"

    def __call__(self, image):
        assert image.dtype == np.uint8 and image.ndim == 2
        return enlarged(255 - image, self.scale)


def enlarged(pixels, scale):
    return pixels.repeat(scale, axis=0).repeat(scale, axis=1)


def read(path):
    return np.array([picture.shown for picture in open_source(path).pictures()])


def save_image(path, pixels=SCAN, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(path, **options)
    return path


def dataset(**elements):
    result = Dataset()
    result.update(elements)
    return result


def region(left, top, right, bottom, **elements):
    return dataset(
        **{"RegionSpatialFormat": 1, "RegionDataType": 1} | elements,
        RegionLocationMinX0=left,
        RegionLocationMinY0=top,
        RegionLocationMaxX1=right,
        RegionLocationMaxY1=bottom,
    )


def dicom(pixels=SCAN, photometric="MONOCHROME2", bits=8, **elements):
    image = dataset(SOPClassUID=uid.UltrasoundImageStorage, Modality="US", **elements)
    image.file_meta = FileMetaDataset()
    image.set_pixel_data(pixels, photometric, bits)
    return image


def save_dicom(path, image):
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save_as(path, enforce_file_format=True)
    return path


def save_video(
    path, frames, *, codec="h264", pixel_format="yuv420p", times=None, rotation=0, mirrored=False, **options
):
    """At 20 fps, or at the given times in milliseconds."""
    with av.open(path, "w", options=options) as container:
        stream = container.add_stream(codec, 20, options=NEARLY_LOSSLESS.get(codec, {}))
        stream.height, stream.width = frames[0].shape
        stream.pix_fmt = pixel_format
        stream.codec_context.time_base = tick = Fraction(1, 1000 if times else 20)
        if rotation or mirrored:
            stream.set_display_rotation(rotation, hflip=mirrored)
        for index, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.dstack([pixels] * 3), format="rgb24")
            frame.pts, frame.time_base = times[index] if times else index, tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path
