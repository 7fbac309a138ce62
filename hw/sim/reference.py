"""Runs a QONNX graph in QONNX's own executor, in floating point."""

from collections.abc import Callable

import numpy as np
from qonnx.core.modelwrapper import ModelWrapper
from qonnx.core.onnx_exec import execute_onnx

from sonoflow.board.tiling import Frame
from sonoflow.hw.lowering.source import image_input
from sonoflow.hw.lowering.tidy import tidy


def qonnx_enhancer(
    model: ModelWrapper, pixel_range: tuple[float, float] = (0, 1)
) -> Callable[[Frame], Frame]:
    """A graph that ends in an ArgMax gives class numbers. A graph with no quantizers runs too."""
    tidied, (black, white) = tidy(model), pixel_range
    gives_classes = any(node.op_type == "ArgMax" for node in tidied.graph.node[-1:])

    def enhance(frame: Frame) -> Frame:
        image = black + (white - black) * (np.atleast_3d(frame).transpose(2, 0, 1)[None] / 255)
        (result,) = execute_onnx(tidied, {image_input(tidied): image.astype(np.float32)}).values()
        if not gives_classes:
            result = np.round((result - black) / (white - black) * 255).clip(0, 255)
        planes = result.reshape(-1, *result.shape[-2:]).astype(np.uint8)
        return planes[0] if len(planes) == 1 else planes.transpose(1, 2, 0)

    return enhance
