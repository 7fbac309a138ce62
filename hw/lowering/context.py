"""What a lowering rule works with, and how it is registered."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import onnx_ir as ir

from sonoflow.hw.lowering import values
from sonoflow.hw.lowering.curve import Curve
from sonoflow.hw.lowering.nodes import is_constant, shape_of
from sonoflow.hw.lowering.onnx_graph import OnnxGraph
from sonoflow.hw.lowering.quantizer import Quantizer
from sonoflow.hw.lowering.ranges import ranges_at_ends
from sonoflow.hw.lowering.refusal import RefusedUpstream, require, retrained
from sonoflow.hw.lowering.streams import StreamBuilder
from sonoflow.hw.lowering.values import Value

MAX_OPERAND_BITS = 12  # of what is multiplied: room for a few sums of 8-bit tensors


@dataclass(frozen=True)
class Options:
    pixel_range: tuple[float, float] = (0, 1)
    loadable: bool = False


class Context:
    """The user's graph, the dataflow graph so far, and the value of each tensor that has been lowered."""

    def __init__(self, source: OnnxGraph, options: Options) -> None:
        self.source, self.options = source, options
        # An exported checkpoint asks for the coarser grid, so that its bytes stay the same in every release.
        grid_bits = 22 if source.model.metadata_props.get("sonoflow.grid_bits") == "22" else 23
        self.build = StreamBuilder(
            *shape_of(source.input)[1:], loadable=options.loadable, grid_bits=grid_bits
        )
        self.ranges = ranges_at_ends(source.byte_ends, options.pixel_range)
        black, white = self.ranges.input
        self.pixel_step = (white - black) / 255
        image = Value.of(self.build.input, Curve.line(self.pixel_step, black, self.build.input.channels))
        self.values = {source.input: image}
        self._in_shape: dict[ir.Value, Value] = {}

    def value(self, tensor: ir.Value) -> Value:
        require(
            not is_constant(tensor),
            f"its input {tensor.name!r} is a constant",
            retrained("compute it from the image, or use a bias"),
        )
        if tensor not in self.values:
            raise RefusedUpstream
        return self._in_shape.get(tensor, self.values[tensor])

    def in_shape(self, tensor: ir.Value) -> Value:
        """With a stream of the tensor's own shape, which all its later readers share."""
        self._in_shape[tensor] = values.in_shape(self.build, self.value(tensor))
        return self._in_shape[tensor]

    def forms(self, tensor: ir.Value) -> list[Value]:
        """As its rule gave it and, if a reader has needed that, in shape."""
        return [known[tensor] for known in (self.values, self._in_shape) if tensor in known]

    def on_line(self, tensor: ir.Value) -> Value:
        """In shape, and with no activation function left to apply."""
        value = self.in_shape(tensor)
        require(
            value.curve.is_line,
            f"its input {tensor.name!r} is an activation with no quantizer",
            retrained("put a QuantIdentity after the activation"),
        )
        return value

    def quantized(self, value: Value, quantizer: Quantizer) -> Value:
        """Even a loadable graph leaves out a quantizer from pixels to pixels, whose scale is fixed."""
        on_pixels = (
            np.allclose(value.curve.gain, self.pixel_step, rtol=1e-6, atol=0) and not value.curve.may_fall
        )
        if (
            on_pixels
            and quantizer.is_grid(self.pixel_step, 0, 255)
            and values.changes_nothing(value, quantizer.take(value.channel_of))
        ):
            return Value.on_grid(value.moved(value.stream), quantizer.scale)
        return values.quantized(self.build, value, quantizer)


class Survey(Context):
    """Finds no thresholds, which is most of the work. Its graph has the right shapes, and no right values."""

    def quantized(self, value: Value, quantizer: Quantizer) -> Value:
        blank = np.zeros((value.stream.channels, 1), np.int64)
        stream = self.build.threshold(value.stream, blank, quantizer.low, quantizer.high)
        return Value.on_grid(value.moved(stream), quantizer.scale)


# A rule gives the value of its node's output. It checks the node's own attributes before it touches the
# inputs, so that a refusal further up does not hide the next one.
Rule = Callable[[Context, ir.Node], Value]

RULES: dict[str, Rule] = {}


def rule(*op_types: str) -> Callable[[Rule], Rule]:
    def register(lower_node: Rule) -> Rule:
        RULES.update(dict.fromkeys(op_types, lower_node))
        return lower_node

    return register
