"""What `--model` names, and the frames that it can be built for."""

import hashlib
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from math import lcm
from pathlib import Path

from sonoflow.board.errors import UsageError
from sonoflow.board.tiling import round_up
from sonoflow.flow import layout
from sonoflow.flow.engines.exports import export_quickly
from sonoflow.flow.runner.digests import file_digest
from sonoflow.hw.lowering.passes import range_of_file
from sonoflow.hw.lowering.ranges import UNIT_RANGE
from sonoflow.hw.lowering.source import frame_size, has_second_file, load_qonnx, read_onnx
from sonoflow.hw.ops.core.graph import LEAST_SIDE
from sonoflow.model.networks import checkpoint
from sonoflow.model.networks.checkpoint import Description
from sonoflow.quantize.float_import.network import FloatNetwork, is_float

DEFAULT_MODEL = "ssc-unet"
DEFAULT_OUTPUT = (640, 480)
BEAT_PIXELS = 8  # of a DMA
MAX_OUTPUT_SIDE = 4096

Size = tuple[int, int]  # width, height


@dataclass(frozen=True)
class ModelFile:
    """A checkpoint, which has a `description`; a float ONNX file, which has a `float_network`; or QONNX."""

    name: str
    path: Path
    description: Description | None = None
    float_network: FloatNetwork | None = None
    pixel_range: tuple[float, float] = UNIT_RANGE  # black and white, to the QONNX graph that it is or becomes
    is_named: bool = False  # a shipped model by its name. By its path, it is a checkpoint like any other.

    @staticmethod
    def find(
        name_or_path: str | Path | None, pixel_range: tuple[float, float] | None = None, classes: bool = False
    ) -> "ModelFile":
        wanted = name_or_path or DEFAULT_MODEL
        path = checkpoint.locate(wanted)
        if pixel_range and not -1e9 < pixel_range[0] < pixel_range[1] < 1e9:
            raise UsageError(
                "Give --range as the value of black, then the larger value of white, such as -1 1."
            )
        if is_float(path):
            return ModelFile(path.name, path, None, FloatNetwork.load(path, pixel_range, classes))
        if classes:
            raise UsageError(
                "--classes is for float ONNX files. A QONNX file gives classes by ending in ArgMax."
            )
        if path.suffix.lower() == ".onnx":
            return ModelFile(path.name, path, pixel_range=pixel_range or range_of_file(path))
        if pixel_range:
            raise UsageError("--range is for ONNX files: a checkpoint knows its own.")
        is_named = path != Path(wanted)
        return ModelFile(
            path.stem if is_named else path.name, path, checkpoint.describe(path), is_named=is_named
        )

    @cached_property
    def digest(self) -> str:
        """An ONNX file may keep its weights in a second file."""
        if self.description or not (self.float_network or has_second_file(self.path)):
            return file_digest(self.path)
        model = self.float_network.with_options() if self.float_network else read_onnx(self.path)
        return hashlib.sha256(model.SerializeToString()).hexdigest()

    @property
    def is_quantized(self) -> bool:
        return self.description.quantized if self.description else self.float_network is None

    def check_quantized(self) -> None:
        if not self.is_quantized:
            raise UsageError(f"{self.path} has only float weights. Run `sonoflow quantize` on it first.")

    @contextmanager
    def as_qonnx(self, frame: Size | None = None) -> Iterator[Path]:
        """A QONNX file itself, or a checkpoint's temporary export, by default for its default frame."""
        if self.description is None:
            yield self.path
            return
        with tempfile.TemporaryDirectory() as scratch:
            qonnx, (width, height) = Path(scratch, layout.QONNX), frame or self.frame()
            export_quickly(self.path, qonnx, width=width, height=height)
            yield qonnx

    def frame(self, asked: Size | None = None) -> Size:
        """For a DMA, which sends the network's own frames. The default is a file's own, or gives 640×480."""
        frame, shape = asked or self._default_frame, self._shape
        if shape is None:
            if frame != self._default_frame:
                raise self._exported_for_another()
            if frame[0] % BEAT_PIXELS:
                raise UsageError(
                    _nearest_frames(frame, (BEAT_PIXELS, 1), 1) + " Export it again at one of those."
                )
            return frame
        _check_sides(frame, shape.scale)
        steps, least = (
            (lcm(BEAT_PIXELS, shape.alignment), shape.alignment),
            max(BEAT_PIXELS, shape.alignment, self._least_side),
        )
        if frame[0] % steps[0] or frame[1] % steps[1] or min(frame) < least:
            raise UsageError(_nearest_frames(frame, steps, least))
        return frame

    def video_frames(self, asked: Size | None, pixels_per_beat: int) -> tuple[Size, Size]:
        """The frame at the video ports, and the network's, up to which the core pads it."""
        frame, shape = asked or self._default_frame, self._shape
        _check_sides(frame, shape.scale if shape else 1)
        if shape is None:
            if any(side > most for side, most in zip(frame, self._default_frame, strict=True)):
                raise self._exported_for_another()
            return frame, self._default_frame
        width, height = (max(side, self._least_side, LEAST_SIDE) for side in frame)
        return frame, (
            round_up(width, lcm(pixels_per_beat, shape.alignment)),
            round_up(height, shape.alignment),
        )

    @property
    def _shape(self) -> Description | FloatNetwork | None:
        """What knows the scale and the alignment of a model that can take any frame."""
        return self.description or self.float_network

    @property
    def _least_side(self) -> int:
        """Our own networks keep two pixels at their deepest level. Others may be made to go down to one."""
        return 2 * self.description.alignment if self.description else 1

    @cached_property
    def _default_frame(self) -> Size:
        if self.description:
            return DEFAULT_OUTPUT[0] // self.description.scale, DEFAULT_OUTPUT[1] // self.description.scale
        return self.float_network.default_frame if self.float_network else frame_size(load_qonnx(self.path))

    def _exported_for_another(self) -> UsageError:
        width, height = self._default_frame
        return UsageError(
            f"{self.path} was exported for {width}×{height}. Export it again for another frame."
        )


def _check_sides(frame: Size, scale: int) -> None:
    if max(frame) * scale > MAX_OUTPUT_SIDE:
        raise UsageError(
            f"A frame's side can be at most {MAX_OUTPUT_SIDE // scale:,}. Larger images are tiled."
        )
    if min(frame) < 1:
        raise UsageError(f"A frame of {frame[0]}×{frame[1]} has no pixels.")


def _nearest_frames(size: Size, steps: Size, least: int) -> str:
    below = [max(least, side // step * step or step) for side, step in zip(size, steps, strict=True)]
    above = [max(least, round_up(side, step)) for side, step in zip(size, steps, strict=True)]
    nearest = " and ".join(dict.fromkeys(f"{width}x{height}" for width, height in (below, above)))
    return (
        f"A frame of {size[0]}×{size[1]} does not suit the network and the DMA's eight-pixel beat: "
        f"its width must be a multiple of {steps[0]} and its height of {steps[1]}, both at least {least}. "
        f"The nearest are {nearest}."
    )
