"""Runs a QONNX graph in QONNX's own executor, in floating point."""

from collections.abc import Callable
from functools import cache

from qonnx.core.modelwrapper import ModelWrapper
from qonnx.core.onnx_exec import execute_onnx
from qonnx.transformation.infer_shapes import InferShapes

from sonoflow.board.tiling import Frame
from sonoflow.hw.lowering.original import Planes, on_frames
from sonoflow.hw.lowering.ranges import Range
from sonoflow.hw.lowering.tidy import tidy


def qonnx_enhancer(model: ModelWrapper, pixel_range: Range = (0, 1)) -> Callable[[Frame], Frame]:
    """For frames of any size. A graph that ends in an ArgMax gives class numbers. A float one runs too."""
    source = tidy(model.model)

    @cache
    def at_size(width: int, height: int) -> ModelWrapper:
        return source.at_size((width, height)).to_qonnx().transform(InferShapes())

    def run(planes: Planes) -> Planes:
        graph = at_size(planes.shape[2], planes.shape[1])
        (result,) = execute_onnx(graph, {graph.graph.input[0].name: planes[None]}).values()
        return result[0]

    return on_frames(run, source, pixel_range)
