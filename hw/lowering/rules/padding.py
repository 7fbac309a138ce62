"""Explicit padding: with zeros, with a mirror image, or with the edge."""

from functools import partial

import numpy as np
import onnx_ir as ir

from sonoflow.hw.lowering.context import Context, rule
from sonoflow.hw.lowering.nodes import QUANTIZERS, option, optional_input, producer, shape_of
from sonoflow.hw.lowering.parameters import numbers_of
from sonoflow.hw.lowering.refusal import require, retrained
from sonoflow.hw.lowering.rules.quantizers import activation_quantizer
from sonoflow.hw.lowering.streams import Stream, StreamBuilder
from sonoflow.hw.lowering.values import Value, in_shape
from sonoflow.hw.ops.window.border import Border
from sonoflow.hw.ops.window.window_shape import WindowShape

Pads = tuple[int, int, int, int]  # top, left, bottom, right


def with_border(build: StreamBuilder, x: Stream, *, pads: Pads, reflect: bool) -> Stream:
    result = x.covering(WindowShape(kernel=(1, 1), pads=pads))
    return build.emit(Border, [x], result, pads=pads, reflect=reflect)


def without_zero_padding(context: Context, tensor: ir.Value, pads: Pads) -> tuple[ir.Value, Pads]:
    """What a window should read, and its whole padding, so that it does the work of a Pad before it."""
    node = producer(tensor, "Pad")
    if not node or option(node, "mode", "constant") != "constant" or tensor not in context.values:
        return tensor, pads
    top, left, bottom, right = (own + more for own, more in zip(pads, _pads(node), strict=True))
    return node.inputs[0], (top, left, bottom, right)


@rule("Pad")
def pad(context: Context, node: ir.Node) -> Value:
    mode, pads = option(node, "mode", "constant"), _pads(node)
    require(
        mode in ("constant", "reflect", "edge"),
        "it wraps round, and so needs the frame's last rows before its first",
        "use zero, reflect or replicate padding. That changes the result near the border",
    )
    if not any(pads):
        return context.value(node.inputs[0])
    if mode == "constant":
        return _with_zeros(context, node, pads)
    height, width = shape_of(node.inputs[0])[2:]
    require(
        mode == "edge" or (max(pads[::2]) < height and max(pads[1::2]) < width),
        f"its input is only {width}×{height}",
        "export it with a larger frame",
    )
    return context.value(node.inputs[0]).then(
        partial(with_border, context.build, pads=pads, reflect=mode == "reflect")
    )


def _pads(node: ir.Node) -> Pads:
    pads = np.array(numbers_of(node.inputs[1]), int).reshape(2, 4)
    require(
        not pads[:, :2].any(),
        "it pads the channels",
        "give the layer before it those channels, with zero weights",
    )
    require(pads.min() >= 0, "it crops", "pad less earlier on. That changes the result near the border")
    top, left, bottom, right = pads[:, 2:].ravel().tolist()
    return top, left, bottom, right


def _with_zeros(context: Context, node: ir.Node, pads: Pads) -> Value:
    require(
        not any(numbers_of(optional_input(node, 2))),
        "it pads with a constant other than 0",
        "use zero, reflect or replicate padding. That changes the result near the border",
    )
    value, readers = context.value(node.inputs[0]), node.outputs[0].consumers()
    if len(readers) == 1 and readers[0].op_type in QUANTIZERS:
        # A level is its own level, so the quantizer may act here too, where the stream is still narrow.
        quantizer = activation_quantizer(context, readers[0])
        if not quantizer.levels(np.zeros(1)).any():
            value = context.quantized(value, quantizer)
    value = in_shape(context.build, value)
    require(
        not value.curve(np.zeros(1, np.int64)).any(),
        f"its input {node.inputs[0].name!r} is not quantized",
        retrained("put a QuantIdentity before it"),
    )
    return Value.of(context.build.windows(value.stream, WindowShape(kernel=(1, 1), pads=pads)), value.curve)
