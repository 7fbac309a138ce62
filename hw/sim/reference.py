"""Runs a QONNX graph in QONNX's own executor, in floating point."""

from collections.abc import Callable
from functools import cache

import numpy as np
from qonnx.core.modelwrapper import ModelWrapper
from qonnx.core.onnx_exec import execute_onnx
from qonnx.transformation.infer_shapes import InferShapes

from sonoflow.board.tiling import Frame
from sonoflow.hw.lowering.original import Planes, on_frames
from sonoflow.hw.lowering.ranges import Range
from sonoflow.hw.lowering.tidy import tidy

NAME_SIZES = ("Resize", "Reshape")  # operators whose constants may hold the frame's size


def qonnx_enhancer(model: ModelWrapper, pixel_range: Range = (0, 1)) -> Callable[[Frame], Frame]:
    """A graph that ends in an ArgMax gives class numbers. A graph with no quantizers runs too."""
    source = tidy(model.model)
    tidied = source.to_qonnx()
    image = tidied.graph.input[0].name
    _, _, height, width = tidied.get_tensor_shape(image)

    @cache
    def of_shape(shape: tuple[int, ...]) -> ModelWrapper:
        return source.at_size((shape[2], shape[1])).to_qonnx().transform(InferShapes())

    def run(planes: Planes) -> Planes:
        """A video core takes a smaller frame at its own size. A graph that names sizes gets it padded."""
        _, rows, columns = planes.shape
        if (rows, columns) != (height, width) and not any(map(tidied.get_nodes_by_op_type, NAME_SIZES)):
            (result,) = execute_onnx(of_shape(planes.shape), {image: planes[None]}).values()
            return result[0]
        padded = np.pad(planes, ((0, 0), (0, height - rows), (0, width - columns)))
        (result,) = execute_onnx(tidied, {image: padded[None]}).values()
        return result[0]

    return on_frames(run, source, pixel_range)
