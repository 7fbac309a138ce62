"""The accelerator's exact arithmetic, computed fast on the host.

Sums stay below 2**24, so float32 matrix products are exact whatever order BLAS adds them in.
"""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from onnx import NodeProto
from qonnx.core.modelwrapper import ModelWrapper
from qonnx.custom_op.registry import getCustomOp

from sonoflow.board.tiling import Frame
from sonoflow.hw.ops import graph
from sonoflow.hw.ops.own import Values

Step = Callable[..., Values]

MAX_TABLE_ENTRIES = 1 << 24
BAND_VALUES = 1 << 16  # work on this many values at a time, so that they stay in the cache


def bands(values: Values) -> Iterator[slice]:
    rows = max(1, BAND_VALUES * len(values) // values.size)
    return (slice(top, top + rows) for top in range(0, len(values), rows))


def pad(settings: graph.Attributes) -> Step:
    top, left, bottom, right = settings["Padding"]
    return lambda values: np.pad(values, ((top, bottom), (left, right), (0, 0)))


def insert_zeros(values: Values) -> Values:
    spread = np.zeros((2 * values.shape[0] - 1, 2 * values.shape[1] - 1, values.shape[2]), values.dtype)
    spread[::2, ::2] = values
    return spread


def windows(settings: graph.Attributes) -> Step:
    """A view shaped (row, column, kernel row, the rest), since a copy would be most of the work."""
    kernel, stride, channels = settings["ConvKernelDim"][0], settings["Stride"][0], settings["IFMChannels"]

    def step(values: Values) -> Values:
        rows = values.reshape(len(values), -1)
        return sliding_window_view(rows, (kernel, kernel * channels))[::stride, :: stride * channels]

    return step


def matrix(weights: Values) -> Step:
    def step(values: Values) -> Values:
        sums = np.empty((*values.shape[:2], weights.shape[1]), np.float32)
        for band in bands(values):
            operand = np.ascontiguousarray(values[band], np.float32).reshape(-1, len(weights))
            np.matmul(operand, weights, out=sums[band].reshape(len(operand), -1))
        return sums

    return step


def threshold(thresholds: Values, least: int) -> Step:
    low, high = int(thresholds.min()) - 1, int(thresholds.max())
    channels, span, dtype = len(thresholds), high - low + 1, np.int8 if least < 0 else np.uint8

    def search(values: Values) -> Values:
        counts = [np.searchsorted(row, values[..., n], side="right") for n, row in enumerate(thresholds)]
        return (np.stack(counts, axis=-1) + least).astype(dtype)

    if channels * span > MAX_TABLE_ENTRIES:
        return search
    table = search(np.broadcast_to(np.arange(low, high + 1)[:, None], (span, channels))).T.ravel()
    starts = np.arange(channels) * span - low

    def look_up(values: Values) -> Values:
        levels, row_starts = np.empty(values.shape, dtype), np.tile(starts, values.shape[1])
        for band in bands(values):
            places = values[band].astype(np.intp).clip(low, high).reshape(-1, len(row_starts))
            places += row_starts
            table.take(places, out=levels[band].reshape(places.shape), mode="wrap")
        return levels

    return look_up


def make_step(model: ModelWrapper, node: NodeProto) -> Step:
    match node.op_type:
        case graph.PAD:
            return pad(graph.attributes(node))
        case graph.ZERO_INSERTION:
            return insert_zeros
        case graph.WINDOW:
            return windows(graph.attributes(node))
        case graph.MATRIX:
            return matrix(model.get_initializer(node.input[1]))
        case graph.THRESHOLD:
            return threshold(model.get_initializer(node.input[1]), graph.attributes(node)["ActVal"])
        case graph.FIFO | graph.CONVERTER:
            return lambda values: values
    compute = getCustomOp(node).compute
    return lambda *inputs: compute(*(values.reshape(*values.shape[:2], -1) for values in inputs))


class IntegerModel:
    """Runs a dataflow graph, folded or not, on a frame of any size that the network divides."""

    def __init__(self, model: ModelWrapper) -> None:
        self._input, self._output = model.graph.input[0].name, model.graph.output[0].name
        self._steps = [
            (graph.stream_inputs(node), node.output, make_step(model, node)) for node in model.graph.node
        ]

    def streams(self, frame: Frame) -> dict[str, Values]:
        """All that each stream carries."""
        carried: dict[str, Values] = {self._input: frame[..., None]}
        for inputs, outputs, step in self._steps:
            carried.update(dict.fromkeys(outputs, step(*(carried[name] for name in inputs))))
        return carried

    def __call__(self, frame: Frame) -> Frame:
        return self.streams(frame)[self._output][..., 0].astype(np.uint8)
