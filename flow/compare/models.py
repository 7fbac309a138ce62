"""The models on a page."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from sonoflow.board.errors import UsageError
from sonoflow.flow.engines.engine import Enhancer, on_model
from sonoflow.flow.engines.models import DEFAULT_MODEL, ModelFile
from sonoflow.flow.scoring.verdict import failure_of
from sonoflow.model.console import printable
from sonoflow.model.media.picture import works_in_grey

MOST_MODELS = 5  # each has a colour on the page


class Mixing(str, Enum):
    """What the strength slider mixes."""

    GREY = "grey"
    COLOUR = "colour"
    NONE = "none"  # the output has another size or other channels, or is a map of classes


@dataclass(frozen=True)
class Model:
    name: str
    enhancer: Enhancer
    is_quantized: bool
    failure: str  # its failed verdict in words, or nothing

    @property
    def mixing(self) -> Mixing:
        enhancer = self.enhancer
        if enhancer.scale > 1:
            return Mixing.NONE
        if works_in_grey(enhancer):
            return Mixing.GREY
        return Mixing.COLOUR if enhancer.channels_in == enhancer.channels_out >= 3 else Mixing.NONE


@contextmanager
def open_models(names: Sequence[str], pixel_range: tuple[float, float] | None) -> Iterator[list[Model]]:
    """`pixel_range` is for the ONNX files among them."""
    names = list(dict.fromkeys(names)) or [DEFAULT_MODEL]
    if len(names) > MOST_MODELS:
        raise UsageError(f"A page compares at most {MOST_MODELS} models, not {len(names)}.")
    onnx_files = [name for name in names if name.lower().endswith(".onnx")]
    if pixel_range and not onnx_files:
        raise UsageError("--range is for ONNX files, and no --model is one.")
    files = [ModelFile.find(name, pixel_range if name in onnx_files else None) for name in names]
    with ExitStack() as stack:
        yield [
            Model(
                printable(_label(file, files)),
                stack.enter_context(on_model(file, on=None, strength=1)),
                file.is_quantized,
                failure_of(file),
            )
            for file in files
        ]


def _label(file: ModelFile, files: list[ModelFile]) -> str:
    """Every build calls its weights model.safetensors, so namesakes are told apart by their folders."""
    is_unique = sum(other.name == file.name for other in files) == 1
    return file.name if is_unique or file.is_named else str(Path(*file.path.parts[-2:]))
