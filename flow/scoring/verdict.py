"""The verdict on a model's file, and the rule for every way out: one that failed is refused, or marked."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import onnx

from sonoflow.board.errors import SonoflowError
from sonoflow.flow import layout
from sonoflow.flow.engines.models import ModelFile
from sonoflow.flow.runner.cache import cached
from sonoflow.flow.runner.digests import digest
from sonoflow.hw.lowering.passes import lower_file
from sonoflow.hw.sim.integer import IntegerModel
from sonoflow.model.networks import checkpoint
from sonoflow.model.networks.migration import migrated_export

if TYPE_CHECKING:  # they import SciPy's filters, which `enhance` should not wait for
    from sonoflow.model.evaluation.tone import LearnedTone
    from sonoflow.model.evaluation.verdict import Verdict

ACCEPTED = "This model was let through with --accept-harm."
REMEDY = (
    "Train it for more steps, or start from the shipped weights with `sonoflow train --pretrained`. "
    "--accept-harm lets it through as it is, and marks all that is made from it."
)


class VerdictFailed(SonoflowError):
    """A model failed its verdict, and its harm was not accepted."""


def admit(failure: str, *, accept_harm: bool) -> str:
    """`failure` is a failed verdict in words, or nothing. Returns the note that must go with the model."""
    if failure and not accept_harm:
        raise VerdictFailed(f"{failure}\n{REMEDY}")
    return failure and f"{ACCEPTED}\n{failure}"


def failure_of_build(folder: Path) -> str:
    """As its score stage recorded it. The typed results would make `enhance` wait for SciPy's filters."""
    results = folder / layout.SCORE_RESULTS
    try:
        stored = json.loads(results.read_bytes())["verdict"] if results.exists() else None
        return stored["text"] if stored and not stored["passed"] else ""
    except (ValueError, KeyError, TypeError):
        raise SonoflowError(f"{results} is damaged. Run its build again.") from None


def failure_of(model: ModelFile) -> str:
    """Its failed verdict in words, or nothing."""
    if model.is_named or model.float_network:  # the first passes, and the second has no verdict
        return ""

    def measure() -> bytes:
        verdict = verdict_on(model)
        return verdict.failure.encode() if verdict else b""

    name = f"{digest([model.digest, model.pixel_range])[:16]}.txt"
    return cached("verdicts", name, __name__, measure).decode()


def verdict_on(model: ModelFile) -> "Verdict | None":
    """In the accelerator's arithmetic if it is quantized. None if sonoflow did not train it."""
    from sonoflow.model.evaluation.verdict import judge

    tone = None if model.float_network else learned_tone_in(model.path)
    if tone is None:
        return None
    if model.description and not model.is_quantized:
        from sonoflow.model.networks.inference import float_enhancer

        return judge(float_enhancer(model.path), scale=model.description.scale, tone=tone)
    with model.as_qonnx() as qonnx:
        graph = lower_file(qonnx, model.pixel_range)
    return judge(IntegerModel(graph), scale=graph.geometry.scale, tone=tone)


def learned_tone_in(path: Path) -> "LearnedTone | None":
    """Of a checkpoint or an ONNX file. None for a network that sonoflow did not train."""
    from sonoflow.model.evaluation.tone import EXPORT_KEY, LearnedTone

    if path.suffix.lower() != ".onnx":
        return LearnedTone.of(checkpoint.describe(path))
    graph = onnx.load(path, format="protobuf", load_external_data=False)
    metadata = migrated_export({entry.key: entry.value for entry in graph.metadata_props})
    try:
        return LearnedTone.from_json(metadata[EXPORT_KEY]) if EXPORT_KEY in metadata else None
    except ValueError:
        raise SonoflowError(f"{path} has a damaged {EXPORT_KEY}. Export its checkpoint again.") from None
