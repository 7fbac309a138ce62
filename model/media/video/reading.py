"""The clips that FFmpeg reads, a frame at a time."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from fractions import Fraction
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from av.video.reformatter import Interpolation
from numpy.typing import NDArray

from sonoflow.model.media.picture import Picture
from sonoflow.model.media.problems import BadFile, check_size, decoding
from sonoflow.model.media.timing import USUAL_RATE
from sonoflow.model.media.tone import EIGHT_BITS, WORD, DepthOption, tone_of_depth

# A file with one of these is a clip or a damaged one. Under any other, a clip is known by its contents.
VIDEO_SUFFIXES = {
    *(".mp4", ".m4v", ".mov", ".3gp", ".avi", ".mkv", ".webm", ".wmv", ".asf", ".flv", ".ogv", ".mxf"),
    *(".mpg", ".mpeg", ".vob", ".m2v", ".mts", ".m2ts", ".y4m", ".mjpg", ".mjpeg"),
}
# FFmpeg goes by content, and would follow a playlist named clip.mp4 to other files and hosts, or draw a
# text file as a terminal would.
PLAYLISTS = {"concat", "dash", "hls", "image2", "imf", "rtp", "rtsp", "sap", "sdp", "vobsub"}
TEXT = {"adf", "bin", "idf", "tty", "xbin"}
READ_OPTIONS = {
    "format_whitelist": ",".join(sorted(av.formats_available - PLAYLISTS - TEXT)),
    "protocol_whitelist": "none",
    "flv_full_metadata": "1",  # which has the file's size
}
DEEP_GREYS = {bits: f"gray{bits}le" for bits in (10, 12, 14, WORD)}
# The fast default conversion darkens every pixel by a level or two.
EXACT = Interpolation.BILINEAR | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT


class VideoFile:
    calibrations = ()

    def __init__(self, path: Path, depth: DepthOption = None, *, contents: BinaryIO | None = None) -> None:
        """`contents` is the clip, where the file at `path` only wraps it."""
        self.path, self._contents = path, contents
        with _opened(path, contents) as container:
            stream = container.streams.video[0]
            check_size(path, stream.width, stream.height)
            self.rate = stream.guessed_rate or USUAL_RATE
            aspect = stream.sample_aspect_ratio or Fraction(1)
            # AVI has no time stamps. A player shows a frame when the chunk that releases it is due.
            self._stamp = "dts" if container.format.name == "avi" else "pts"
            layout = stream.codec_context.pix_fmt or ""
            self._bits = next((bits for bits in DEEP_GREYS if layout.startswith(f"gray{bits}")), 8)
            self.count = self._count_frames(container)
        transposed, *_ = _orientation(next(self._frames()))
        self.pixel_aspect = 1 / aspect if transposed else aspect
        frames = map(self._pixels, self._frames())
        self._tone = (
            tone_of_depth(path, frames, declared=self._bits, option=depth) if self._bits > 8 else EIGHT_BITS
        )

    def pictures(self, step: int = 1) -> Iterator[Picture]:
        start, time = None, Fraction(0)
        for index, frame in enumerate(self._frames()):
            stamp, tick = getattr(frame, self._stamp), frame.time_base or 0
            time = stamp * tick if tick and stamp is not None else time + 1 / self.rate
            start = time if start is None else start
            if index % step == 0:
                seconds, lasts = float(time - start), float(frame.duration * tick)
                yield Picture(self._pixels(frame), self._tone, seconds=seconds, lasts=lasts)

    def _pixels(self, frame: av.VideoFrame) -> NDArray:
        converted = frame.reformat(format=DEEP_GREYS.get(self._bits, "rgb24"), interpolation=EXACT)
        pixels, (transposed, down, across) = converted.to_ndarray(), _orientation(frame)
        return (pixels.swapaxes(0, 1) if transposed else pixels)[::down, ::across]

    def _frames(self) -> Iterator[av.VideoFrame]:
        with _opened(self.path, self._contents) as container:
            # FFmpeg would otherwise paint over the damage that it finds.
            container.streams.video[0].codec_context.options = {"err_detect": "explode"}
            count = 0
            for count, frame in enumerate(container.decode(video=0), 1):
                if frame.is_corrupt:
                    raise BadFile(self.path, f"is damaged in frame {count}.")
                check_size(self.path, frame.width, frame.height)
                yield frame
            if not count:
                raise BadFile(self.path, "holds no frame that can be decoded.")

    def _count_frames(self, container: InputContainer) -> int:
        stream = container.streams.video[0]
        count, end, damaged, seconds = 0, 0, False, Fraction(0)
        for packet in container.demux():
            if packet.size:
                packet_end = (packet.pts or packet.dts or 0) + (packet.duration or 0)
                seconds = max(seconds, packet_end * packet.time_base)
                if packet.stream is stream:
                    count += not packet.is_discard
                    end = max(end, packet_end)
                    damaged |= packet.is_corrupt
        # A whole clip may lack frames too, dropped or trimmed, but it lasts as long as its header says.
        declared = stream.frames if container.format.name == "avi" else stream.duration or 0
        damaged |= count < stream.frames and end * (count + 1) < declared * count
        if container.format.name == "matroska,webm":  # which declares no number of frames
            damaged |= seconds + 2 / self.rate < (container.duration or 0) / av.time_base
        damaged |= (container.size or 0) < self._declared_size(container)
        if damaged or not count:
            raise BadFile(self.path, f"is cut short or damaged after {count} frames.")
        return count

    def _declared_size(self, container: InputContainer) -> float:
        """WMV and FLV do not say how long their last frame lasts, so their duration proves nothing."""
        if container.format.name != "asf":
            return float(container.metadata.get("filesize", 0)) if container.format.name == "flv" else 0
        size = 0
        with self.path.open("rb") as file:
            for _ in ("header", "data"):  # each object has its length after a 16-byte name
                file.seek(size + 16)
                size += int.from_bytes(file.read(8), "little")
        return size


def _orientation(frame: av.VideoFrame) -> tuple[bool, int, int]:
    """Whether a player swaps a frame's axes, and its steps of 1 or -1 down and across after that."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return False, 1, 1
    # It takes the pixel at (x, y) to (a·x + c·y, b·x + d·y).
    (a, b), (c, d) = np.frombuffer(bytes(matrix), np.int32).reshape(3, 3)[:2, :2].tolist()
    down, across = (b, c) if (transposed := abs(b) > abs(a)) else (d, a)
    return transposed, -1 if down < 0 else 1, -1 if across < 0 else 1


def is_video(path: Path) -> bool:
    try:
        with _opened(path) as container:
            # FFmpeg takes any document with JPEG pictures in it for a stream of them.
            return container.format.name != "mjpeg" and next(container.decode(video=0), None) is not None
    except BadFile:
        return False


@contextmanager
def _opened(path: Path, contents: BinaryIO | None = None) -> Iterator[InputContainer]:
    if contents:
        contents.seek(0)
    with (
        decoding(path),
        nullcontext(contents) if contents else path.open("rb") as file,
        av.open(file, "r", container_options=READ_OPTIONS, metadata_errors="ignore") as container,
    ):
        videos = container.streams.video
        if not videos or Disposition.attached_pic in videos[0].disposition:  # a sound file's cover
            raise BadFile(path, "holds no video.")
        yield container
