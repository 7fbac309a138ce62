"""Writes pictures as a clip, a frame at a time."""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace
from PIL import Image

from sonoflow.model.media.picture import Picture, Source, telling_of_depth
from sonoflow.model.media.timing import USUAL_RATE, timed
from sonoflow.model.media.tone import WORD, Depth
from sonoflow.model.media.video.reading import DEEP_GREYS, EXACT

# Speckle is the first thing that a codec throws away, so each is told to keep nearly everything.
CODEC_OPTIONS = {
    "ffv1": {},
    "libx264rgb": {"qp": "0", "preset": "veryfast", "bf": "0"},  # which loses nothing either
    "h264": {"crf": "10", "preset": "veryfast", "bf": "0"},  # frames out of order would lose their lengths
    "libvpx-vp9": {"crf": "6", "b": "0", "cpu-used": "5"},
    "wmv2": {"qmin": "1", "qmax": "1"},
    "mpeg2video": {"qmin": "1", "qmax": "1", "strict": "experimental"},  # which allows any frame rate
}
MPEG_PADDING = b"\x00\x00\x01\xbe"  # begins a packet that players skip


@dataclass(frozen=True)
class Container:
    name: str
    codec: str
    fastest: int = 1000  # in frames a second, which is also the rate of its clock
    keeps_times: bool = True  # of each frame. The others count whole frames
    holds_last: bool = True  # it can show the last frame for longer than the others
    has_comment: bool = True


CONTAINERS = {
    **dict.fromkeys((".mp4", ".m4v"), Container("mp4", "h264", 90_000)),
    ".mov": Container("mov", "h264", 90_000),
    ".avi": Container("avi", "ffv1", keeps_times=False, holds_last=False),
    ".mkv": Container("matroska", "ffv1"),
    ".webm": Container("webm", "libvpx-vp9"),
    ".wmv": Container("asf", "wmv2", holds_last=False),
    **dict.fromkeys(
        (".mpg", ".mpeg"),
        Container("vob", "mpeg2video", 240, keeps_times=False, holds_last=False, has_comment=False),
    ),
}


def write_video(
    path: Path, container: Container, source: Source, pictures: Iterable[Picture], signature: str
) -> None:
    rate = min(source.rate or USUAL_RATE, Fraction(container.fastest))
    tick = Fraction(1, container.fastest) if container.keeps_times else 1 / rate
    # PyAV cannot give a container the pixels' aspect, so the codec must carry it, and FFV1 does not.
    name = "libx264rgb" if container.codec == "ffv1" and source.pixel_aspect != 1 else container.codec

    def word(depth: Depth) -> int:
        return 8 if name != "ffv1" else depth.declared if depth.declared in DEEP_GREYS else WORD

    pictures = telling_of_depth(source, pictures, word)
    lengths: dict[int | None, int] = {}  # of the frames that the encoder still holds, by their start
    with av.open(path, "w", format=container.name) as output:
        output.metadata["comment"] = signature
        stream = output.add_stream(name, rate, options=CODEC_OPTIONS[name])
        assert isinstance(stream, av.VideoStream)
        codec = stream.codec_context

        def encode(frame: av.VideoFrame | None) -> None:
            for packet in stream.encode(frame):
                packet.duration = lengths.pop(packet.pts, packet.duration)
                output.mux(packet)

        for picture, start, length in timed(source, pictures, tick, holds_last=container.holds_last):
            if picture.depth and (layout := DEEP_GREYS.get(word(picture.depth))):
                frame = av.VideoFrame.from_ndarray(picture.depth.black_at_zero(picture.pixels), layout)
            else:
                frame = _frame(picture, even=container.codec == "wmv2")
            if start == 0:
                codec.width, codec.height, codec.time_base = frame.width, frame.height, tick
                codec.sample_aspect_ratio = source.pixel_aspect
                codec.pix_fmt = _pixel_format(container.codec, frame)
                if codec.pix_fmt.startswith("yuv"):
                    codec.color_range, codec.colorspace = ColorRange.MPEG, Colorspace.ITU601
            frame = frame.reformat(format=codec.pix_fmt, interpolation=EXACT)
            frame.pts, frame.time_base, lengths[start] = start, tick, length
            encode(frame)
        encode(None)
    if not container.has_comment:
        with path.open("ab") as file:
            file.write(MPEG_PADDING + len(signature).to_bytes(2, "big") + signature.encode())


def _frame(picture: Picture, *, even: bool) -> av.VideoFrame:
    rgb = np.asarray(Image.fromarray(picture.shown).convert("RGB"))
    if even:
        rgb = np.pad(rgb, [(0, rgb.shape[0] % 2), (0, rgb.shape[1] % 2), (0, 0)])
    return av.VideoFrame.from_ndarray(rgb, format="rgb24")


def _pixel_format(codec: str, frame: av.VideoFrame) -> str:
    if codec == "ffv1":
        return frame.format.name if frame.format.name in DEEP_GREYS.values() else "bgr0"
    return "yuv444p" if codec == "h264" and (frame.width % 2 or frame.height % 2) else "yuv420p"
