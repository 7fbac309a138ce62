"""The SSC U-Net at any widths, with no training."""

import tempfile
from functools import cache
from pathlib import Path

from sonoflow.flow.search.candidates import Candidate
from sonoflow.flow.search.costing import untrained
from sonoflow.hw.lowering.passes import lower_file
from sonoflow.model.networks import checkpoint
from sonoflow.quantize.export import export


@cache
def lowered_unet(widths, width, height, loadable=False):
    with tempfile.TemporaryDirectory() as scratch:
        weights, qonnx = Path(scratch, "unet.safetensors"), Path(scratch, "unet.onnx")
        checkpoint.write(untrained(Candidate(widths, "W5A6")), weights)
        export(weights, qonnx, width=width, height=height)
        return lower_file(qonnx, (0, 1), loadable=loadable)
