"""What `--model` names, and the frame that it is built for."""

from dataclasses import dataclass
from functools import cached_property
from math import lcm
from pathlib import Path

from sonoflow.board.errors import UsageError
from sonoflow.board.tiling import round_up
from sonoflow.flow.digests import file_digest
from sonoflow.model import checkpoint
from sonoflow.model.checkpoint import Description

DEFAULT_MODEL = "ssc-unet"
DEFAULT_OUTPUT = (640, 480)
UNIT_RANGE = (0.0, 1.0)
BEAT_PIXELS = 8
MAX_OUTPUT_SIDE = 4096

Size = tuple[int, int]  # width, height


@dataclass(frozen=True)
class ModelFile:
    name: str
    path: Path
    description: Description | None  # None for a QONNX file
    is_named: bool = False  # a shipped model by its name. By its path, it is a checkpoint like any other.

    @staticmethod
    def find(name_or_path: str | Path | None) -> "ModelFile":
        wanted = str(name_or_path or DEFAULT_MODEL)
        path = checkpoint.locate(wanted)
        if wanted in checkpoint.SHIPPED:
            return ModelFile(wanted, path, checkpoint.describe(path), is_named=True)
        return ModelFile(
            path.name, path, None if path.suffix.lower() == ".onnx" else checkpoint.describe(path)
        )

    @cached_property
    def digest(self) -> str:
        return file_digest(self.path)

    def frame(self, asked: Size | None = None) -> Size:
        """A QONNX file has its own size. For a checkpoint, the default gives a 640×480 output."""
        if self.description is None:
            from sonoflow.hw.lowering.source import frame_size, load_qonnx

            own = frame_size(load_qonnx(self.path))
            if asked not in (None, own):
                raise UsageError(
                    f"{self.path} was exported for {own[0]}×{own[1]}. Export it again for another frame."
                )
            if own[0] % BEAT_PIXELS:
                raise UsageError(
                    _nearest_frames(own, (BEAT_PIXELS, 1), 1) + " Export it again at one of those."
                )
            return own
        scale, alignment = self.description.scale, self.description.alignment
        width, height = asked or (DEFAULT_OUTPUT[0] // scale, DEFAULT_OUTPUT[1] // scale)
        steps, least = (lcm(BEAT_PIXELS, alignment), alignment), max(BEAT_PIXELS, 2 * alignment)
        if max(width, height) * scale > MAX_OUTPUT_SIDE:
            raise UsageError(
                f"A frame's side can be at most {MAX_OUTPUT_SIDE // scale:,}. Larger images are tiled."
            )
        if width % steps[0] or height % steps[1] or min(width, height) < least:
            raise UsageError(_nearest_frames((width, height), steps, least))
        return width, height


def _nearest_frames(size: Size, steps: Size, least: int) -> str:
    below = [max(least, side // step * step or step) for side, step in zip(size, steps, strict=True)]
    above = [max(least, round_up(side, step)) for side, step in zip(size, steps, strict=True)]
    nearest = " and ".join(dict.fromkeys(f"{width}x{height}" for width, height in (below, above)))
    return (
        f"A frame of {size[0]}×{size[1]} does not suit the network and the eight-pixel beat: "
        f"its width must be a multiple of {steps[0]} and its height of {steps[1]}, both at least {least}. "
        f"The nearest are {nearest}."
    )


def check_range(model: ModelFile, pixel_range: tuple[float, float] | None) -> tuple[float, float]:
    if pixel_range is None:
        return UNIT_RANGE
    if model.description:
        raise UsageError("--range is for QONNX files: a checkpoint knows its own.")
    if not -1e9 < pixel_range[0] < pixel_range[1] < 1e9:
        raise UsageError("Give --range as the value of black, then the larger value of white, such as -1 1.")
    return pixel_range
