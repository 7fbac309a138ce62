"""Writes QONNX, the only thing that passes from torch to the hardware side."""

import warnings
from pathlib import Path

import onnx
import torch
from brevitas.export import export_qonnx

from sonoflow.board.errors import UsageError
from sonoflow.model.evaluation.tone import EXPORT_KEY, LearnedTone
from sonoflow.model.networks.checkpoint import describe
from sonoflow.model.writing import replacing
from sonoflow.quantize.inference import load_quantized


def export(checkpoint: Path, out: Path, *, width: int, height: int) -> None:
    """The graph takes pixels / 255 of shape (1, 1, height, width), and gives pixels / 255."""
    network = load_quantized(checkpoint)
    alignment = network.architecture.alignment
    if min(width, height) < 1 or width % alignment or height % alignment:
        raise UsageError(
            f"The frame's sides must be positive multiples of {alignment}, not {width}×{height}."
        )
    with replacing(out) as temporary, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # torch's notes on tracing are nothing that a user can act on
        export_qonnx(
            network,
            torch.zeros(1, 1, height, width),
            str(temporary),
            opset_version=13,
            dynamo=False,
            input_names=["image"],
            output_names=["enhanced"],
        )
        # A stored checkpoint must always give the same bytes, and its sums were first made on this grid.
        model = onnx.load(temporary)
        model.metadata_props.add(key="sonoflow.grid_bits", value="22")
        model.metadata_props.add(key=EXPORT_KEY, value=LearnedTone.of(describe(checkpoint)).to_json())
        onnx.save(model, temporary)
