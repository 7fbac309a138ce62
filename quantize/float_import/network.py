"""A float network that someone has handed over as ONNX. Needs no torch."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from math import lcm
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray

from sonoflow.board.errors import SonoflowError, UsageError
from sonoflow.board.tiling import Frame, round_up
from sonoflow.quantize.float_import import rewrites
from sonoflow.quantize.float_import.graph import Graph, Size, shapes_of
from sonoflow.quantize.float_import.operators import check_operators
from sonoflow.quantize.float_import.reading import is_float, read_simplified, session

__all__ = ["FloatNetwork", "is_float"]

DEFAULT_OUTPUT = (640, 480)
BEAT_PIXELS = 8
MAX_CLASSES = 256


@dataclass(frozen=True)
class FloatNetwork:
    """Its graph has pixels from 0 to 1, and runs at any size that `alignment` divides."""

    graph: Graph
    size: Size | None  # that it was exported for, unless the export left it open
    channels_out: int
    classes: int  # or 0, where the output is an image
    scale: int
    alignment: int

    @staticmethod
    def load(path: Path, pixel_range: tuple[float, float] = (0, 1), classes: bool = False) -> "FloatNetwork":
        """`pixel_range` is what black and white are to the network. `classes` says that it scores classes."""
        model, size = read_simplified(path)
        graph, shapes = Graph.read(model), shapes_of(model)
        if not graph.nodes:
            raise SonoflowError(f"{path} computes nothing from its input.")
        rewrites.normalise(graph, shapes)
        rewrites.end_in_classes(graph, shapes, asked=classes)
        check_operators(graph, path)

        width = shapes[graph.input][3]
        result = graph.nodes[-1].inputs[0] if graph.gives_classes else graph.output
        _, channels, _, result_width = shapes[result]
        if graph.gives_classes and not 2 <= channels <= MAX_CLASSES:
            raise UsageError(
                f"A class map needs 2 to {MAX_CLASSES} scores a pixel, and {path} gives {channels}."
            )
        rewrites.build_in_range(graph, *pixel_range)
        network = FloatNetwork(
            graph,
            size,
            channels_out=1 if graph.gives_classes else channels,
            classes=channels if graph.gives_classes else 0,
            scale=max(1, round(result_width / width)),
            alignment=_alignment(graph),
        )
        network.check_frame(network.default_frame)
        return network

    @property
    def channels_in(self) -> int:
        return self.graph.channels

    @property
    def default_frame(self) -> Size:
        """The size that it was exported for, or the one that gives 640×480, rounded up to suit the core."""
        width, height = self.size or (DEFAULT_OUTPUT[0] // self.scale, DEFAULT_OUTPUT[1] // self.scale)
        return round_up(width, lcm(BEAT_PIXELS, self.alignment)), round_up(height, self.alignment)

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.graph.to_onnx(self.size).SerializeToString()).hexdigest()

    def check_frame(self, frame: Size) -> None:
        width, height = frame
        if min(frame) < 1 or width % self.alignment or height % self.alignment:
            raise UsageError(
                f"The frame's sides must be positive multiples of {self.alignment}, not {width}×{height}."
            )
        shape = shapes_of(self.graph.to_onnx(frame))[self.graph.output]
        if not shape:
            raise SonoflowError(
                f"The network's tensors do not fit together in a frame of {width}×{height}. Export it at a "
                f"size that {self.alignment} divides, and with no constant that has the image's size."
            )
        if shape[2:] != [height * self.scale, width * self.scale]:
            raise SonoflowError(
                f"The network turns {width}×{height} pixels into {shape[3]}×{shape[2]}. Its output must be "
                "as large as its input, or a whole multiple. If its convolutions have no padding, give them "
                "some: that adds the missing border, and leaves the pixels inside as they are."
            )

    def save(self, path: Path) -> None:
        """As one file, which `load` reads with no options."""
        onnx.save(self.graph.to_onnx(self.size), path, format="protobuf")

    def runner(self) -> Callable[[NDArray[np.float32]], NDArray]:
        """ONNX Runtime, on one image of shape (1, channels, height, width)."""
        runtime = session(self.graph.to_onnx())
        return lambda image: runtime.run(None, {self.graph.input: image})[0]

    def enhancer(self) -> Callable[[Frame], Frame]:
        run = self.runner()
        return lambda frame: to_frame(run(to_planes(frame)[None])[0])


def to_planes(frame: Frame) -> NDArray[np.float32]:
    return np.divide(np.atleast_3d(frame).transpose(2, 0, 1), 255, dtype=np.float32)


def to_frame(planes: NDArray) -> Frame:
    """From planes of values between 0 and 1, or from one plane of class numbers."""
    levels = np.round(planes * 255).clip(0, 255) if planes.dtype.kind == "f" else planes
    return np.ascontiguousarray(levels[0] if len(levels) == 1 else levels.transpose(1, 2, 0), np.uint8)


def _alignment(graph: Graph) -> int:
    """The least number of input pixels that is a whole number of pixels in every tensor."""
    pitch = {graph.input: Fraction(1)}  # input pixels for each of a tensor's
    for node in graph.nodes:
        stride = Fraction(max(node.attributes.get("strides", [node.attributes.get("blocksize", 1)])))
        if node.op in ("ConvTranspose", "DepthToSpace"):
            stride = 1 / stride
        elif node.op == "Resize":
            stride = 1 / Fraction(float(graph.constants[node.inputs[2]][-1])).limit_denominator(16)
        pitch[node.output] = pitch[graph.operands(node)[0]] * stride
    return lcm(*(each.numerator for each in pitch.values()))
