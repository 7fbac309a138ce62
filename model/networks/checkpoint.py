"""Checkpoints: safetensors files that describe themselves. Reading one runs no code and needs no torch."""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from sonoflow.board.errors import SonoflowError, UsageError
from sonoflow.model.networks.architecture import NAMES, Architecture
from sonoflow.model.networks.migration import migrated
from sonoflow.model.networks.runs import Run
from sonoflow.model.networks.tone_curve import ToneCurve
from sonoflow.model.writing import check_replaceable, replacing

FORMAT = 3
SHIPPED = (*NAMES, "ssc-unet-small")  # the last is an ssc-unet, narrow enough for 1080p on a PYNQ-Z2
WEIGHTS = Path(__file__).parents[1] / "weights"

Weights = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Description:
    architecture: Architecture
    bits: dict[str, int] | None = None  # of each layer's weights and each stream; None in a float checkpoint
    history: tuple[Run, ...] = ()  # the runs that made the weights, oldest first

    @property
    def name(self) -> str:
        return self.architecture.name

    @property
    def scale(self) -> int:
        return self.architecture.scale

    @property
    def alignment(self) -> int:
        return self.architecture.alignment

    @property
    def halo(self) -> int:
        return self.architecture.halo

    @property
    def quantized(self) -> bool:
        return self.bits is not None

    def in_float(self) -> "Description":
        """Of the float weights alone. A fine-tuning stays on record, so its patients keep their sides."""
        if not self.quantized:
            return self
        fine_tuning = [replace(run, discarded=True) for run in self.history[-1:]]
        return Description(self.architecture, None, (*self.history[:-1], *fine_tuning))

    def after(self, run: Run) -> "Description":
        return replace(self, history=(*self.history, run))


@dataclass(frozen=True)
class Checkpoint:
    """A quantized checkpoint keeps the float weights that it came from."""

    description: Description
    float_weights: Weights
    quantized_weights: Weights


def locate(name_or_path: str | Path) -> Path:
    """A shipped model's name gives that model. Path drops the ./ that would tell a file from a name."""
    is_own_file = isinstance(name_or_path, Path) and name_or_path.is_file()
    if str(name_or_path) in SHIPPED and not is_own_file:
        return WEIGHTS / f"{name_or_path}.safetensors"
    if not Path(name_or_path).is_file():
        raise UsageError(f"{name_or_path} is neither a file nor a shipped model ({', '.join(SHIPPED)}).")
    return Path(name_or_path)


def describe(path: Path) -> Description:
    return read(path).description


def read(path: Path) -> Checkpoint:
    try:
        with safe_open(path, "numpy") as file:
            header = (file.metadata() or {}).get("sonoflow")
            if header is None:
                raise SonoflowError(f"{path} is a safetensors file, but not a sonoflow checkpoint.")
            description = _parse(header, path)
            tensors = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118 (not a dict)
    except SafetensorError:
        raise SonoflowError(f"{path} {_why_unreadable(path)}") from None
    except OSError as error:
        raise SonoflowError(f"Cannot read {path}: {error}") from None
    for key, tensor in tensors.items():
        if not np.isfinite(tensor).all():
            raise SonoflowError(f"{path} has NaN or infinite values in {key}. Train it again.")

    def under(prefix: str) -> Weights:
        return {key.removeprefix(prefix): tensor for key, tensor in tensors.items() if key.startswith(prefix)}

    return Checkpoint(description, under("float."), under("quantized."))


def _parse(header: str, path: Path) -> Description:
    try:
        fields = json.loads(header)
        if fields["format"] > FORMAT:
            raise SonoflowError(
                f"{path} has checkpoint format {fields['format']}, and this sonoflow reads format {FORMAT}. "
                "Upgrade sonoflow."
            )
        fields = migrated(fields)
        shape = fields["architecture"] | {"widths": tuple(fields["architecture"]["widths"])}
        if shape.get("tone"):
            shape["tone"] = ToneCurve(tuple(shape["tone"]["levels"]))
        return Description(
            Architecture(**shape), fields["bits"], tuple(map(Run.from_json, fields["history"]))
        )
    except (ValueError, KeyError, TypeError, UsageError) as error:
        raise SonoflowError(f"{path} has a damaged description: {error}") from None


def _why_unreadable(path: Path) -> str:
    with path.open("rb") as file:
        start = file.read(9)
    if not start:
        return "is empty."
    if start[8:] == b"{":  # safetensors: a length, then a JSON header
        return "is truncated or damaged. Copy it again."
    if start.startswith((b"PK", b"\x80")):
        return "is a pickle, which could run code. sonoflow loads only the safetensors that it writes."
    return "is not a checkpoint. `sonoflow train` writes them, as safetensors."


def check_output(path: Path) -> None:
    """Refuses a path that holds anything but one of our checkpoints, or is named as another format."""
    if path.suffix.lower() == ".onnx":
        raise UsageError(
            f"A checkpoint is not ONNX, so name it {path.stem}.safetensors. `sonoflow build` exports it."
        )
    check_replaceable(path, read, "checkpoint")


def write(checkpoint: Checkpoint, path: Path) -> None:
    check_output(path)
    tensors = {f"float.{key}": tensor for key, tensor in checkpoint.float_weights.items()}
    tensors |= {f"quantized.{key}": tensor for key, tensor in checkpoint.quantized_weights.items()}
    history = [run.to_json() for run in checkpoint.description.history]
    header = json.dumps({"format": FORMAT, **asdict(checkpoint.description), "history": history})
    with replacing(path) as temporary:
        temporary.write_bytes(safetensors.numpy.save(tensors, {"sonoflow": header}))
