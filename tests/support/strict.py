"""Compares a compiled graph with the user's, value by value and layer by layer.

Float32 and integers may round a near-tie differently, and one such level changes every pixel downstream. So
the user's graph is cut at its quantizers, and each piece is given the compiled graph's values as its inputs.
Nothing then spreads, and every value of every quantizer must be right, or the other side of its own near-tie.
The pieces run in ONNX Runtime, and the quantizers in QONNX.
"""

import numpy as np
from onnx import numpy_helper
from qonnx.custom_op.registry import getCustomOp
from support.graphs import as_tensor, runtime

from sonoflow.hw.lowering.context import Context, Options
from sonoflow.hw.lowering.passes import lower_in
from sonoflow.hw.lowering.tidy import tidy
from sonoflow.hw.sim.integer import IntegerModel

TIE = 2e-3  # of a quantizer's step: as far as float32 sums of a few hundred terms can stray


class StrictComparison:
    def __init__(self, qonnx, **options):
        context = Context(tidy(qonnx.model), Options(**options))
        self.lowered = lower_in(context)
        self._image, self._output = context.source.input.name, context.source.output.name
        self._constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in qonnx.graph.initializer}
        self._quantizers, self._nodes, self._opsets = [], [], qonnx.model.opset_import
        for node in _needed_for(self._output, qonnx.graph.node):
            if not node.domain and node.op_type != "Round":
                self._nodes.append(node)
            elif node.input[0] in self._constants:
                getCustomOp(node).execute_node(self._constants, None)
            else:
                self._quantizers.append(node)
        streams = {tensor.name: value.stream.name for tensor, value in context.values.items()}
        self.streams = {node.output[0]: streams[node.output[0]] for node in self._quantizers}
        if self.lowered.classes:
            self._output = context.source.output.producer().inputs[0].name  # the scores
        self._pieces = None

    def faults(self, frame, streams=None):
        """A line for each tensor with a wrong value. `streams` are by default the lowered graph's own."""
        streams = streams or IntegerModel(self.lowered).streams(frame)
        tensors, faults = self._tensors(frame, streams), []
        for node in self._quantizers:
            reals, step = tensors[node.input[0]], self._step(node)
            least, most = (self._levels(node, reals + side * TIE * step) for side in (-1, 1))
            faults += _outside(node.name, _planes(streams[self.streams[node.output[0]]]), least, most)
        result, given = tensors[self._output].astype(float), _planes(streams[self.lowered.output])
        if self.lowered.classes:
            chosen = np.take_along_axis(result, given.astype(int), axis=1)
            best = result.max(axis=1, keepdims=True)
            return faults + _outside("the classes", chosen, best - 1e-4 * abs(result).max(), best)
        least, most = (np.round(255 * result + side * TIE).clip(0, 255) for side in (-1, 1))
        return faults + _outside("the output", given, least, most)

    def _tensors(self, frame, streams):
        given = {self._image: as_tensor(frame)}
        for node in self._quantizers:
            name = node.output[0]
            given[name] = _planes(streams[self.streams[name]]).astype(np.float32) * self._step(node)
        wanted = sorted({self._output, *(node.input[0] for node in self._quantizers)} - given.keys())
        self._pieces = self._pieces or runtime(self._nodes, self._constants, given, wanted, self._opsets)
        return given | dict(zip(wanted, self._pieces.run(None, given), strict=True))

    def _step(self, quantizer):
        if quantizer.op_type == "Round":
            return np.float32(1)
        return self._constants[quantizer.input[4 if quantizer.op_type == "Trunc" else 1]]

    def _levels(self, quantizer, reals):
        if quantizer.op_type == "Round":
            return np.round(reals)
        tensors = self._constants | {quantizer.input[0]: reals}
        getCustomOp(quantizer).execute_node(tensors, None)
        return np.round(tensors[quantizer.output[0]] / self._step(quantizer))


def _needed_for(tensor, nodes):
    needed, kept = {tensor}, []
    for node in reversed(nodes):
        if needed.intersection(node.output):
            needed.update(node.input)
            kept.append(node)
    return kept[::-1]


def _planes(values):
    return values.reshape(*values.shape[:2], -1).transpose(2, 0, 1)[None]


def _outside(name, values, least, most):
    assert values.shape == least.shape, name
    wrong = np.argwhere((values < least) | (values > most))
    if not len(wrong):
        return []
    first = tuple(wrong[0])
    return [f"{name}: {len(wrong)} wrong. {wrong[0]} is {values[first]}, not {least[first]} to {most[first]}"]
