"""Runs a QONNX graph in QONNX's own executor, in floating point."""

from collections.abc import Callable

from qonnx.core.modelwrapper import ModelWrapper
from qonnx.core.onnx_exec import execute_onnx

from sonoflow.board.tiling import Frame
from sonoflow.hw.lowering.original import Planes, on_frames
from sonoflow.hw.lowering.ranges import Range
from sonoflow.hw.lowering.tidy import tidy


def qonnx_enhancer(model: ModelWrapper, pixel_range: Range = (0, 1)) -> Callable[[Frame], Frame]:
    """A graph that ends in an ArgMax gives class numbers. A graph with no quantizers runs too."""
    tidied = tidy(model)

    def run(planes: Planes) -> Planes:
        (result,) = execute_onnx(tidied, {tidied.graph.input[0].name: planes[None]}).values()
        return result[0]

    return on_frames(run, tidied, pixel_range)
