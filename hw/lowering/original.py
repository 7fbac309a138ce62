"""The user's own file, in ONNX Runtime. It is the reference for all that we make of it.

Its nodes and weights run as they were given, with none of our passes and none of ONNX Runtime's.
"""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from onnx import ModelProto, TensorProto, helper
from qonnx.core.onnx_exec import execute_onnx
from qonnx.util.basic import remove_by_name

from sonoflow.board.errors import SonoflowError
from sonoflow.board.tiling import Frame
from sonoflow.hw.lowering.image_input import image_input, is_channels_last, sides
from sonoflow.hw.lowering.nodes import shape_of
from sonoflow.hw.lowering.onnx_graph import OnnxGraph
from sonoflow.hw.lowering.ranges import Range, ranges_at_ends
from sonoflow.hw.lowering.source import read_onnx
from sonoflow.hw.lowering.tidy.settings import same_pads

Planes = NDArray  # (channel, row, column)
TRACED_AT_ONCE = 8  # tensors, as a large frame's would not all fit in memory


@dataclass(frozen=True)
class Tolerance:
    error: float  # as a share of the tensor's largest value
    outliers: float = 0  # the share of the values that may be further off

    def allows(self, given: Planes, expected: Planes) -> bool:
        if given.shape != expected.shape:
            return False
        if given.dtype.kind == "i":  # classes, whose near-ties may fall either way
            return bool((given != expected).mean() <= max(2 * self.outliers, 0.005))
        limit = self.error * max(float(abs(expected).max()), 1e-3) + (expected.dtype == np.uint8)
        return bool((~(abs(given - expected.astype(np.float32)) <= limit)).mean() <= self.outliers)


FLOAT32, FLOAT16 = Tolerance(1e-3), Tolerance(2e-2, 0.005)
QUANTIZED = Tolerance(4e-2, 0.02)  # one level that rounds the other way spreads through the later layers


def session(model: ModelProto) -> onnxruntime.InferenceSession:
    onnxruntime.set_default_logger_severity(3)  # it warns of what tf2onnx writes, at every layer
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # its failures reach us as exceptions
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])


def to_planes(frame: Frame, pixel_range: Range = (0, 1)) -> NDArray[np.float32]:
    black, white = pixel_range
    return (black + (white - black) * (np.atleast_3d(frame).transpose(2, 0, 1) / 255)).astype(np.float32)


def to_frame(planes: Planes, pixel_range: Range = (0, 1)) -> Frame:
    """Whole numbers, such as classes, stay as they are."""
    black, white = pixel_range
    if planes.dtype.kind == "f":
        planes = np.round((planes.astype(np.float32) - black) / (white - black) * 255).clip(0, 255)
    return np.ascontiguousarray(planes[0] if len(planes) == 1 else planes.transpose(1, 2, 0), np.uint8)


def on_frames(
    run: Callable[[Planes], Planes], tidied: OnnxGraph, pixel_range: Range
) -> Callable[[Frame], Frame]:
    """`run` computes what `tidied` does."""
    ranges = ranges_at_ends(tidied.byte_ends, pixel_range)

    def enhance(frame: Frame) -> Frame:
        result = run(to_planes(frame, ranges.input))
        return to_frame(result.astype(int) if tidied.gives_classes else result, ranges.output)

    return enhance


class Original:
    """Takes and gives planes, whatever the file's layout and types are."""

    def __init__(self, proto: ModelProto) -> None:
        self.proto, self._image = proto, image_input(proto)
        self._channels_last = is_channels_last(sides(self._image.type))

    @staticmethod
    def of_standard_file(path: Path) -> "Original | None":
        """Nothing for QONNX, whose quantizers ONNX Runtime does not have."""
        proto = read_onnx(path)
        is_qonnx = any(
            node.domain.startswith(("qonnx", "finn", "onnx.brevitas")) for node in proto.graph.node
        )
        return None if is_qonnx else Original(proto)

    def __call__(self, planes: Planes) -> Planes:
        try:
            return self._as_planes(self._session.run(None, self._feed(planes))[0], planes)
        except Exception as error:  # ONNX Runtime's exceptions have no base of their own
            raise SonoflowError(f"ONNX Runtime cannot run the network: {error}") from None

    def enhancer(self, tidied: OnnxGraph, pixel_range: Range) -> Callable[[Frame], Frame]:
        return on_frames(self, tidied, pixel_range)

    def check_tidy(self, tidied: OnnxGraph, pixel_range: Range) -> None:
        """For a quantized file."""
        black_and_white = ranges_at_ends(tidied.byte_ends, pixel_range).input
        planes = to_planes(probe_frame(*shape_of(tidied.input)[1:]), black_and_white)
        tensors = execute_onnx(
            tidied.to_qonnx(), {tidied.input.name: planes[None]}, return_full_exec_context=True
        )
        names = [node.outputs[0].name for node in tidied.image_nodes]
        self.check(planes, names, lambda wanted: [tensors[name][0] for name in wanted])

    def check(
        self,
        planes: Planes,
        names: Sequence[str],
        rewritten: Callable[[Sequence[str]], Sequence[Planes]],
    ) -> None:
        """Stops at a rewritten graph that gives something else, and names the first node where it does.

        `names` are that graph's tensors, in order, and `rewritten` gives their values for `planes`.
        """
        tolerance = self._tolerance
        if tolerance.allows(rewritten(names[-1:])[0], self(planes)):
            return
        producers = {name: node for node in self.proto.graph.node for name in node.output}
        shared = [name for name in names if name in producers]
        culprit = producers[self.proto.graph.output[0].name]
        for start in range(0, len(shared), TRACED_AT_ONCE):
            some = shared[start : start + TRACED_AT_ONCE]
            pairs = zip(some, rewritten(some), self._tensors(planes, some), strict=True)
            if wrong := [name for name, ours, theirs in pairs if not _alike(ours, theirs, tolerance)]:
                culprit = producers[wrong[0]]
                break
        raise SonoflowError(
            f"sonoflow's reading of the network differs from ONNX Runtime's, first at its {culprit.op_type} "
            f"node {culprit.name or culprit.output[0]!r}. That is a fault in sonoflow: please report it. "
            "Writing that layer in another way, or exporting at another opset, may get round it."
        )

    @property
    def _tolerance(self) -> Tolerance:
        graph = self.proto.graph
        if any(node.op_type == "DequantizeLinear" for node in graph.node):
            return QUANTIZED
        kinds = {self._image.type.tensor_type.elem_type, *(tensor.data_type for tensor in graph.initializer)}
        return FLOAT16 if TensorProto.FLOAT16 in kinds else FLOAT32

    @cached_property
    def _session(self) -> onnxruntime.InferenceSession:
        return session(self._runnable())

    def _tensors(self, planes: Planes, names: Sequence[str]) -> list[NDArray]:
        model = self._runnable()
        outputs = {info.name for info in model.graph.output}
        model.graph.output.extend(helper.make_empty_tensor_value_info(n) for n in names if n not in outputs)
        return session(model).run(list(names), self._feed(planes))

    def _runnable(self) -> ModelProto:
        """Without the sizes that it declares, so that it runs at any size that its nodes allow."""
        model = deepcopy(self.proto)
        del model.graph.value_info[:]
        for info in (image_input(model), *model.graph.output):
            info.type.tensor_type.ClearField("shape")
        for node in model.graph.node:
            # PyTorch writes padding="same" by name, which ONNX Runtime refuses for a dilated convolution.
            given = {each.name: helper.get_attribute_value(each) for each in node.attribute}
            mode, dilations = given.get("auto_pad", b"").decode(), given.get("dilations", [1])
            if mode.startswith("SAME") and max(dilations) > 1 and max(given.get("strides", [1])) == 1:
                spans = (np.array(given.get("kernel_shape", [])) - 1) * dilations
                remove_by_name(node.attribute, "auto_pad")
                node.attribute.append(helper.make_attribute("pads", same_pads(mode, spans.tolist())))
        return model

    def _feed(self, planes: Planes) -> dict[str, NDArray]:
        kind = self._image.type.tensor_type.elem_type
        image = planes.transpose(1, 2, 0) if self._channels_last else planes
        image = image.round() if kind == TensorProto.UINT8 else image
        return {self._image.name: np.ascontiguousarray(image[None], helper.tensor_dtype_to_np_dtype(kind))}

    def _as_planes(self, result: NDArray, given: Planes) -> Planes:
        """The rows and columns are the two axes that have the input's proportions."""
        result, (_, height, width) = result.reshape((1, 1, *result.shape)[-3:]), given.shape
        may_be_last, may_be_first = (
            rows * width == columns * height for rows, columns in (result.shape[:2], result.shape[1:])
        )
        is_last = may_be_last and (self._channels_last or not may_be_first)
        return result.transpose(2, 0, 1) if is_last else result


def probe_frame(channels: int, height: int, width: int) -> Frame:
    """Noise on a ramp: no two pixels or channels can be swapped unseen, and every brightness occurs."""
    noise = np.random.default_rng(0).normal(0, 40, (height, width, channels))
    return (np.linspace(0, 255, width)[:, None] + noise).clip(0, 255).astype(np.uint8)


def _alike(ours: Planes, theirs: NDArray, tolerance: Tolerance) -> bool:
    """In any layout, as the file's tensor does not say which it has."""
    return ours.size == theirs.size and any(
        tolerance.allows(ours.transpose(order).ravel(), theirs.ravel())
        for order in ((0, 1, 2), (1, 2, 0), (2, 1, 0))
    )
