"""The verdict on a model's file. It is measured from the weights, and only their background is read."""

import tempfile
from pathlib import Path

import onnx

from sonoflow.board.errors import SonoflowError
from sonoflow.flow import layout
from sonoflow.flow.engines.exports import export_quickly
from sonoflow.flow.engines.models import ModelFile
from sonoflow.hw.lowering.passes import lower
from sonoflow.hw.lowering.source import load_qonnx
from sonoflow.hw.sim.integer import IntegerModel
from sonoflow.model.evaluation.background import EXPORT_KEY, Background
from sonoflow.model.evaluation.verdict import Verdict, judge
from sonoflow.model.networks import checkpoint

EARLIER_EXPORTS_KEY = "sonoflow.grid_bits"  # all that marks an export from before they had a background


def background_in(path: Path) -> Background | None:
    """Of a checkpoint or an ONNX file. None for a network that sonoflow did not train."""
    if path.suffix.lower() != ".onnx":
        return Background.of(checkpoint.describe(path))
    graph = onnx.load(path, format="protobuf", load_external_data=False)
    metadata = {entry.key: entry.value for entry in graph.metadata_props}
    if EXPORT_KEY not in metadata:
        return Background() if EARLIER_EXPORTS_KEY in metadata else None
    try:
        return Background.from_json(metadata[EXPORT_KEY])
    except (ValueError, KeyError, TypeError):
        raise SonoflowError(f"{path} has a damaged {EXPORT_KEY}. Export its checkpoint again.") from None


def verdict_on(model: ModelFile) -> Verdict | None:
    """In the accelerator's arithmetic if it is quantized. None if sonoflow did not train it."""
    background = None if model.float_network else background_in(model.path)
    if background is None:
        return None
    if model.description and not model.is_quantized:
        from sonoflow.model.networks.inference import float_enhancer

        return judge(float_enhancer(model.path), scale=model.description.scale, background=background)
    with tempfile.TemporaryDirectory() as scratch:
        qonnx = model.path
        if model.description:
            qonnx, (width, height) = Path(scratch, layout.QONNX), model.frame()
            export_quickly(model.path, qonnx, width=width, height=height)
        graph = lower(load_qonnx(qonnx), model.pixel_range)
    return judge(IntegerModel(graph), scale=graph.geometry.scale, background=background)


def failure_of(model: ModelFile) -> str:
    """The failed verdict in words, or nothing."""
    verdict = verdict_on(model)
    return verdict.failure if verdict else ""
