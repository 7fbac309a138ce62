"""Lowers a graph node by node, and lists every node that cannot be lowered."""

from collections import defaultdict
from dataclasses import replace
from fractions import Fraction

import numpy as np
import onnx_ir as ir

from sonoflow.board.errors import SonoflowError
from sonoflow.hw.lowering.context import RULES, Context
from sonoflow.hw.lowering.image_input import MAX_IMAGE_CHANNELS
from sonoflow.hw.lowering.nodes import kind_of, layer_name, operands, option, producer, shape_of
from sonoflow.hw.lowering.onnx_graph import OnnxGraph
from sonoflow.hw.lowering.quantizer import Quantizer
from sonoflow.hw.lowering.refusal import Refusal, RefusedUpstream, require, retrained
from sonoflow.hw.lowering.rules.gate import fuse_gate
from sonoflow.hw.lowering.rules.unsupported import unsupported
from sonoflow.hw.lowering.streams import Stream
from sonoflow.hw.ops.core.graph import Graph

# In reports, any other node with one input counts to the layer before it.
LAYERS = ("Conv", "ConvTranspose", "MaxPool", "AveragePool", "ArgMax")


def walk(context: Context) -> Graph:
    source, sizes_hold = context.source, True
    problems: dict[tuple[str, str], list[str]] = defaultdict(list)  # the nodes, by their kind and its fault
    fuse_gate(context)
    for node in source.image_nodes:
        images = operands(node)
        if node.op_type in LAYERS or len(images) > 1:
            context.build.layer = layer_name(node)
        if problems and _follows_from_a_refusal(node):
            continue
        try:
            context.values[node.outputs[0]] = RULES.get(node.op_type, unsupported)(context, node)
        except Refusal as refusal:
            problems[kind_of(node), str(refusal)].append(f" {node.name!r}")
            sizes_hold &= shape_of(images[0])[2:] == shape_of(node.outputs[0])[2:]
        except RefusedUpstream:
            pass
    try:
        # Otherwise the output's size may come right with the remedies.
        if sizes_hold and len(shape_of(source.output)) == 4:
            _check_output(source)
        if not problems:
            return _finish(context)
    except Refusal as refusal:
        problems["The output", str(refusal)] = []
    lines = [
        f"  {kind}{','.join(dict.fromkeys(names))}: {fault}" for (kind, fault), names in problems.items()
    ]
    raise SonoflowError("\n".join(["The graph cannot be compiled:", *lines]))


def _follows_from_a_refusal(node: ir.Node) -> bool:
    """No rule can judge what comes after a Flatten or a global pool, as in a classifier."""
    shapes = map(shape_of, operands(node))
    has_rule = node.op_type in RULES or option(node, "reason", "")
    return bool(has_rule) and any(len(shape) != 4 or shape[2:] == [1, 1] for shape in shapes)


def _check_output(source: OnnxGraph) -> None:
    (_, channels, height, width), (rows, columns) = (
        shape_of(source.output),
        shape_of(source.input)[2:],
    )
    require(
        height >= rows * 2 / 3,
        f"it is {width}×{height}, which is no whole multiple of the input",
        "enlarge it at the end, with Upsample",
    )
    scale = round(height / rows)
    require(
        (height, width) == (scale * rows, scale * columns),
        f"it is {width}×{height}, not {scale * columns}×{scale * rows}",
        "pad so that every layer keeps or multiplies the size. That changes the result near the border",
    )
    require(
        channels <= MAX_IMAGE_CHANNELS,
        f"it has {channels} channels, and an image has 1 to {MAX_IMAGE_CHANNELS}",
        "if they are the scores of classes, return their argmax(1)",
    )


def _finish(context: Context) -> Graph:
    source = context.source
    if argmax := producer(source.output, "ArgMax"):
        classes, output = shape_of(argmax.inputs[0])[1], context.value(source.output).stream
    else:
        classes, output = 0, _pixels(context)
    require(
        output.rows.step == output.columns.step == Fraction(context.build.input.height, output.height),
        "it has its size only through padding",
        retrained("enlarge it with Upsample instead"),
    )
    return replace(context.build.finish(output), classes=classes, pixel_range=context.options.pixel_range)


def _pixels(context: Context) -> Stream:
    value, (black, white) = context.value(context.source.output), context.ranges.output
    above_black = value.plus(np.full(value.channels, -black))
    stream = context.quantized(above_black, Quantizer.rounding((white - black) / 255, 0, 255)).stream
    if stream.high < 128 or stream == context.build.input:  # the bus takes bytes, from a node
        thresholds = np.minimum(np.arange(1, 256), stream.high + 1)
        stream = context.build.threshold(stream, np.tile(thresholds, (stream.channels, 1)), 0, 255)
    return stream
