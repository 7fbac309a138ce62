"""Writes pictures as a clip, a frame at a time."""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import IO

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace
from PIL import Image

from sonoflow.model.media.picture import Picture, Source
from sonoflow.model.media.signature import SIGNATURE
from sonoflow.model.media.video import EXACT

TICK = Fraction(1, 90_000)  # divides the usual frame periods
# Speckle is the first thing that a codec throws away, so each is told to keep nearly everything.
CODEC_OPTIONS = {
    "ffv1": {},
    "h264": {"crf": "10", "preset": "veryfast"},
    "libvpx-vp9": {"crf": "6", "b": "0", "cpu-used": "5"},
    "wmv2": {"qmin": "1", "qmax": "1"},
    "mpeg2video": {"qmin": "1", "qmax": "1", "strict": "experimental"},  # which allows any frame rate
}
MPEG_PADDING = b"\x00\x00\x01\xbe" + len(SIGNATURE).to_bytes(2, "big") + SIGNATURE.encode()


@dataclass(frozen=True)
class Container:
    name: str
    codec: str
    keeps_times: bool = True  # of each frame. The others count whole frames
    ending: bytes = b""  # the signature, where there is no place for a comment


CONTAINERS = {
    **dict.fromkeys((".mp4", ".m4v"), Container("mp4", "h264")),
    ".mov": Container("mov", "h264"),
    ".avi": Container("avi", "ffv1", keeps_times=False),
    ".mkv": Container("matroska", "ffv1"),
    ".webm": Container("webm", "libvpx-vp9"),
    ".wmv": Container("asf", "wmv2"),
    **dict.fromkeys(
        (".mpg", ".mpeg"), Container("vob", "mpeg2video", keeps_times=False, ending=MPEG_PADDING)
    ),
}


def write_video(file: IO[bytes], container: Container, source: Source, pictures: Iterable[Picture]) -> None:
    tick = TICK if container.keeps_times else 1 / source.rate
    with av.open(file, "w", format=container.name) as output:
        output.metadata["comment"] = SIGNATURE
        stream = output.add_stream(container.codec, source.rate, options=CODEC_OPTIONS[container.codec])
        assert isinstance(stream, av.VideoStream)
        codec, previous = stream.codec_context, -1
        for index, picture in enumerate(pictures):
            frame = _frame(picture, even=container.codec == "wmv2")
            if index == 0:
                codec.width, codec.height, codec.time_base = frame.width, frame.height, tick
                codec.sample_aspect_ratio = source.pixel_aspect
                codec.pix_fmt = _pixel_format(container.codec, frame)
                if codec.pix_fmt.startswith("yuv"):
                    codec.color_range, codec.colorspace = ColorRange.MPEG, Colorspace.ITU601
            frame = frame.reformat(format=codec.pix_fmt, interpolation=EXACT)
            seconds = index / source.rate if picture.seconds is None else picture.seconds
            frame.pts = previous = max(round(seconds / tick), previous + 1)
            frame.time_base = tick
            output.mux(stream.encode(frame))
        output.mux(stream.encode())
    file.write(container.ending)


def _frame(picture: Picture, *, even: bool) -> av.VideoFrame:
    rgb = np.asarray(Image.fromarray(picture.shown).convert("RGB"))
    if even:
        rgb = np.pad(rgb, [(0, rgb.shape[0] % 2), (0, rgb.shape[1] % 2), (0, 0)])
    return av.VideoFrame.from_ndarray(rgb, format="rgb24")


def _pixel_format(codec: str, frame: av.VideoFrame) -> str:
    if codec == "ffv1":
        return "bgr0"
    return "yuv444p" if codec == "h264" and (frame.width % 2 or frame.height % 2) else "yuv420p"
