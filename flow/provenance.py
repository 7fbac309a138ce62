"""What a design review asks for: which tools, weights and training made this RTL."""

import platform
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sonoflow.flow import layout
from sonoflow.flow.results.record import Record
from sonoflow.flow.runner.digests import file_digest
from sonoflow.hw.tools import VERILATOR_VERSION
from sonoflow.model.networks import checkpoint

if TYPE_CHECKING:
    from sonoflow.flow.request import Request

LIBRARIES = ("torch", "brevitas", "qonnx", "finn-plus")


class Provenance(Record):
    """What the core was made from. It names files of the build folder alone, so that it can be shared."""

    versions: dict[str, str]
    weights_file: str
    weights_sha256: str
    rtl_sha256: str
    """The hash of rtl.sha256, which lists the hash of every file in rtl/."""
    history: list[dict[str, Any]]
    """Each run that trained the checkpoint, with its settings as the release that ran it named them."""
    accepted_harm: str | None
    """If --accept-harm let the model through, a note with the figures that missed their limits."""


def accepted_harm(request: "Request") -> str:
    """The note for all that a build hands out, which its score stage left in rtl/. Mostly there is none."""
    marked = request.out / layout.RTL / layout.ACCEPTED_HARM
    return marked.read_text(encoding="utf-8").rstrip() if marked.exists() else ""


def mark(folder: Path, note: str, name: str = layout.ACCEPTED_HARM) -> None:
    if note:
        folder.mkdir(exist_ok=True)
        (folder / name).write_text(f"{note}\n", encoding="utf-8")


def versions() -> dict[str, str]:
    return {
        "sonoflow": version("sonoflow"),
        "python": platform.python_version(),
        **{library: version(library) for library in LIBRARIES},
        "verilator": VERILATOR_VERSION,
        "yosys": version("pyosys"),
    }


def provenance(request: "Request") -> Provenance:
    build = request.out
    has_checkpoint = (build / layout.CHECKPOINT).is_file()
    weights = layout.CHECKPOINT if has_checkpoint else layout.QONNX
    runs = checkpoint.describe(build / weights).history if has_checkpoint else ()
    return Provenance(
        versions=versions(),
        weights_file=weights,
        weights_sha256=file_digest(build / weights),
        rtl_sha256=file_digest(build / layout.RTL_HASHES),
        history=[{key: value for key, value in run.to_json().items() if key != "sides"} for run in runs],
        accepted_harm=accepted_harm(request) or None,
    )
