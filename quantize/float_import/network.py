"""A float network that someone has handed over as ONNX. Needs no torch."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from math import lcm
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError
from onnx import ModelProto, helper
from onnxruntime import InferenceSession

from sonoflow.board.errors import SonoflowError, UsageError
from sonoflow.board.tiling import Frame, Geometry, round_up
from sonoflow.hw.lowering.image_input import image_input, is_channels_last, sides
from sonoflow.hw.lowering.nodes import CONVOLUTIONS, QUANTIZERS, stored
from sonoflow.hw.lowering.onnx_graph import OnnxGraph, Size
from sonoflow.hw.lowering.original import Original, Planes, probe_frame, session, to_frame, to_planes
from sonoflow.hw.lowering.passes import survey
from sonoflow.hw.lowering.ranges import UNIT_RANGE, Range, declared_range, ranges_at_ends
from sonoflow.hw.lowering.source import MAX_FILE_BYTES, check_node_count, naming, read_onnx
from sonoflow.hw.lowering.tidy import tidy
from sonoflow.quantize.float_import import rewrites
from sonoflow.quantize.float_import.placement import DEFAULT_PRECISION, with_quantizers
from sonoflow.quantize.precision import Precision

DEFAULT_OUTPUT = (640, 480)
BEAT_PIXELS = 8
TRIAL_SIZE = (768, 384)  # at which a network of any size is read. Every likely stride divides it.
CHECKED_SIZE = (64, 48)
# The metadata by which a build's copy of the file remembers its options.
RANGE_KEY, CLASSES_KEY = "sonoflow.pixel_range", "sonoflow.classes"


def is_float(path: Path) -> bool:
    """Whether the file is an ONNX network with no quantizer in it."""
    if path.suffix.lower() != ".onnx" or path.stat().st_size > MAX_FILE_BYTES:
        return False
    try:
        nodes = onnx.load(path, format="protobuf", load_external_data=False).graph.node
    except DecodeError:
        return False
    quantizers = (*QUANTIZERS, "QuantizeLinear", "DequantizeLinear")
    return bool(nodes) and not any(node.op_type in quantizers for node in nodes)


@dataclass(frozen=True)
class FloatNetwork:
    """The user's file, and our reading of it, which runs at any size that `alignment` divides."""

    original: Original
    as_read: OnnxGraph  # it computes what the file does
    with_ending: OnnxGraph  # the same, but a segmenter ends in one ArgMax
    class_ending: rewrites.ClassEnding | None
    byte_ends: list[str]
    geometry: Geometry  # with the size at which it was read
    size: Size | None  # that it was exported for, unless the export left it open
    pixel_range: Range | None  # unless neither the user nor the file has said

    @staticmethod
    def load(
        path: Path,
        pixel_range: Range | None = None,
        classes: bool = False,
        precision: Precision = DEFAULT_PRECISION,
    ) -> "FloatNetwork":
        """Lists all that keeps it from being compiled at `precision`. With `classes`, it scores classes."""
        proto = read_onnx(path)
        remembered = {entry.key: entry.value for entry in proto.metadata_props}
        with naming(path):
            sized, size = _at_one_size(proto)
            tidied = tidy(sized)
            as_read = rewrites.as_our_own(tidied)
            graph = as_read.copy()
            ending = rewrites.end_in_classes(graph, asked=classes or CLASSES_KEY in remembered)
            draft = with_quantizers(rewrites.without_aligned_corners(graph), precision)
            geometry = survey(draft.to_onnx())
        check_node_count(len(draft.nodes), path)
        if not pixel_range and RANGE_KEY in remembered:
            black, white = map(float, remembered[RANGE_KEY].split())
            pixel_range = black, white
        pixel_range = pixel_range or declared_range(remembered)
        as_read, graph, ends = as_read.at_size(None), graph.at_size(None), tidied.byte_ends
        return FloatNetwork(Original(proto), as_read, graph, ending, ends, geometry, size, pixel_range)

    @property
    def channels_in(self) -> int:
        return self.geometry.channels_in

    @property
    def scale(self) -> int:
        return self.geometry.scale

    @property
    def alignment(self) -> int:
        return self.geometry.alignment

    @property
    def weight_counts(self) -> list[int]:
        """Of each convolution."""
        return [stored(node.inputs[1]).size for node in self.as_read.nodes if node.op_type in CONVOLUTIONS]

    @property
    def default_frame(self) -> Size:
        """The size that it was exported for, or the one that gives 640×480, rounded up to suit the core."""
        width, height = self.size or (DEFAULT_OUTPUT[0] // self.scale, DEFAULT_OUTPUT[1] // self.scale)
        return round_up(width, lcm(BEAT_PIXELS, self.alignment)), round_up(height, self.alignment)

    def check_frame(self, frame: Size) -> None:
        width, height = frame
        if min(frame) < 1 or width % self.alignment or height % self.alignment:
            raise UsageError(
                f"The frame's sides must be positive multiples of {self.alignment}, not {width}×{height}."
            )

    def save(self, path: Path) -> None:
        """As one file, which `load` reads with no options."""
        onnx.save(self.with_options(), path, format="protobuf")

    def unit_graph(self) -> OnnxGraph:
        """What is to be quantized. It takes and gives pixels from 0 to 1."""
        assert self.pixel_range
        return rewrites.in_unit_range(self.with_ending, ranges_at_ends(self.byte_ends, self.pixel_range))

    def run(self, planes: Planes) -> Planes:
        """The file itself. Where its nodes hold another frame's size, our checked reading of it."""
        result = self._run_file(planes)
        return (
            self._checked.run(None, {self.as_read.input.name: planes[None]})[0][0]
            if result is None
            else result
        )

    def enhancer(self) -> Callable[[Frame], Frame]:
        assert self.pixel_range
        ranges = ranges_at_ends(self.byte_ends, self.pixel_range)

        def enhance(frame: Frame) -> Frame:
            result = self.run(to_planes(frame, ranges.input))
            return to_frame(self.class_ending.classes(result) if self.class_ending else result, ranges.output)

        return enhance

    def check_against_file(self) -> None:
        """Stops if our reading computes anything but what the file does, and names the node."""
        _ = self._checked

    @cached_property
    def _checked(self) -> InferenceSession:
        graph, channels = self.as_read, self.channels_in
        black_and_white = ranges_at_ends(self.byte_ends, self.pixel_range or UNIT_RANGE).input
        width, height = (round_up(side, 4 * self.alignment) for side in CHECKED_SIZE)
        planes = to_planes(probe_frame(channels, height, width), black_and_white)
        if self._run_file(planes) is None:
            planes = to_planes(
                probe_frame(channels, self.geometry.height, self.geometry.width), black_and_white
            )

        def tensors(names: Sequence[str]) -> list[Planes]:
            model = graph.to_onnx()
            del model.graph.output[:]
            model.graph.output.extend(map(helper.make_empty_tensor_value_info, names))
            return [batch[0] for batch in session(model).run(None, {graph.input.name: planes[None]})]

        self.original.check(planes, [node.outputs[0].name for node in graph.nodes], tensors)
        return session(graph.to_onnx())

    def _run_file(self, planes: Planes) -> Planes | None:
        with suppress(SonoflowError):
            result = self.original(planes)
            if result.shape[1:] == tuple(self.scale * side for side in planes.shape[1:]):
                return result
        return None

    def with_options(self) -> ModelProto:
        """The user's own graph, with --range and --classes in its metadata."""
        proto = deepcopy(self.original.proto)
        options = {entry.key: entry.value for entry in proto.metadata_props}
        options |= {RANGE_KEY: "{!r} {!r}".format(*map(float, self.pixel_range))} if self.pixel_range else {}
        helper.set_model_props(proto, options | ({CLASSES_KEY: "yes"} if self.class_ending else {}))
        return proto


def _at_one_size(proto: ModelProto) -> tuple[ModelProto, Size | None]:
    """A copy for one frame of a fixed size, and the size that the file itself fixes, if it does."""
    sized = deepcopy(proto)
    image = image_input(sized).type
    batch, *axes = image.tensor_type.shape.dim
    height, width = axes[:2] if is_channels_last(sides(image)) else axes[1:]
    own_size = (width.dim_value, height.dim_value) if width.dim_value and height.dim_value else None
    batch.dim_value = 1
    for side, trial in zip((width, height), TRIAL_SIZE, strict=True):
        side.dim_value = side.dim_value or trial
    return sized, own_size
