"""Lowers a graph node by node, and lists every node that cannot be lowered."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
from onnx import NodeProto

from sonoflow.board.errors import SonoflowError
from sonoflow.hw.lowering.context import RULES, Context
from sonoflow.hw.lowering.nodes import kind_of, layer_name, option
from sonoflow.hw.lowering.quantizer import Quantizer
from sonoflow.hw.lowering.refusal import Refusal, RefusedUpstream, require, retrained
from sonoflow.hw.lowering.rules.gate import with_gate_fused
from sonoflow.hw.lowering.rules.unsupported import unsupported
from sonoflow.hw.lowering.source import Source
from sonoflow.hw.lowering.streams import Stream
from sonoflow.hw.lowering.tidy.draft import MAX_IMAGE_CHANNELS
from sonoflow.hw.ops.core.graph import Graph

# In reports, any other node with one input counts to the layer before it.
LAYERS = ("Conv", "ConvTranspose", "MaxPool", "AveragePool", "ArgMax")


def walk(context: Context) -> Graph:
    source, sizes_hold = context.source, True
    problems: dict[tuple[str, str], list[str]] = defaultdict(list)  # the nodes, by their kind and its fault
    for node in with_gate_fused(context):
        images = [name for name in node.input if not source.is_constant(name)]
        if node.op_type in LAYERS or len(images) > 1:
            context.build.layer = layer_name(node)
        if problems and _follows_from_a_refusal(context, node, images):
            continue
        try:
            context.values[node.output[0]] = RULES.get(node.op_type, unsupported)(context, node)
        except Refusal as refusal:
            problems[kind_of(node), str(refusal)].append(f" {node.name or node.output[0]!r}")
            sizes_hold &= source.shape(images[0])[2:] == source.shape(node.output[0])[2:]
        except RefusedUpstream:
            pass
    try:
        # Otherwise the output's size may come right with the remedies.
        if sizes_hold and len(source.shape(source.output)) == 4:
            _check_output(source)
        if not problems:
            return _finish(context)
    except Refusal as refusal:
        problems["The output", str(refusal)] = []
    lines = [
        f"  {kind}{','.join(dict.fromkeys(names))}: {fault}" for (kind, fault), names in problems.items()
    ]
    raise SonoflowError("\n".join(["The graph cannot be compiled:", *lines]))


def _follows_from_a_refusal(context: Context, node: NodeProto, images: list[str]) -> bool:
    """No rule can judge what comes after a Flatten or a global pool, as in a classifier."""
    shapes = [context.source.shape(name) for name in images]
    has_rule = node.op_type in RULES or option(node, "reason", "")
    return bool(has_rule) and any(len(shape) != 4 or shape[2:] == [1, 1] for shape in shapes)


def _check_output(source: Source) -> None:
    (_, channels, height, width), (rows, columns) = (
        source.shape(source.output),
        source.shape(source.input)[2:],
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
    if argmax := source.producer(source.output, "ArgMax"):
        classes, output = source.shape(argmax.input[0])[1], context.value(source.output).stream
    else:
        classes, output = 0, _pixels(context)
    require(
        output.rows.step * output.height == context.build.input.height,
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
