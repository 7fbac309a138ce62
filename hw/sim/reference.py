"""Runs a QONNX graph in QONNX's own executor, in floating point."""

from collections.abc import Callable

import numpy as np
from qonnx.core.modelwrapper import ModelWrapper
from qonnx.core.onnx_exec import execute_onnx
from qonnx.transformation.infer_shapes import InferShapes

from sonoflow.board.tiling import Frame
from sonoflow.hw.lowering.source import image_input


def qonnx_enhancer(
    model: ModelWrapper, pixel_range: tuple[float, float] = (0, 1)
) -> Callable[[Frame], Frame]:
    shaped, (black, white) = model.transform(InferShapes()), pixel_range

    def enhance(frame: Frame) -> Frame:
        image = (black + (white - black) * (frame[None, None] / 255)).astype(np.float32)
        (result,) = execute_onnx(shaped, {image_input(shaped): image}).values()
        return np.round((result[0, 0] - black) / (white - black) * 255).clip(0, 255).astype(np.uint8)

    return enhance
