"""Lowers a graph node by node, and lists every node that cannot be lowered."""

from dataclasses import replace

import numpy as np
from onnx import NodeProto

from sonoflow.board.errors import SonoflowError
from sonoflow.hw.lowering.context import RULES, Context
from sonoflow.hw.lowering.nodes import layer_name
from sonoflow.hw.lowering.quantizer import Quantizer
from sonoflow.hw.lowering.refusal import Refusal, RefusedUpstream, require
from sonoflow.hw.lowering.rules.gate import with_gate_fused
from sonoflow.hw.lowering.rules.unsupported import unsupported
from sonoflow.hw.lowering.streams import Stream
from sonoflow.hw.lowering.tidy.draft import MAX_IMAGE_CHANNELS
from sonoflow.hw.lowering.values import Value
from sonoflow.hw.ops.graph import Graph

# In reports, any other node with one input counts to the layer before it.
LAYERS = ("Conv", "ConvTranspose", "MaxPool", "AveragePool", "ArgMax")


def walk(context: Context) -> Graph:
    source, problems = context.source, list[str]()
    for node in with_gate_fused(context):
        images = [name for name in node.input if not source.is_constant(name)]
        if node.op_type in LAYERS or len(images) > 1:
            context.build.layer = layer_name(node)
        if problems and node.op_type in RULES and any(len(source.shape(name)) != 4 for name in images):
            continue  # no rule can judge what follows a Flatten, as in a classifier
        try:
            _lower_node(context, node)
        except Refusal as refusal:
            problems.append(f"  {node.op_type} {node.name or node.output[0]!r}: {refusal}")
        except RefusedUpstream:
            pass
    if not problems:
        try:
            return _finish(context)
        except Refusal as refusal:
            problems.append(f"  The output: {refusal}")
    raise SonoflowError("\n".join(["The graph cannot be compiled:", *problems]))


def _lower_node(context: Context, node: NodeProto) -> None:
    results = RULES.get(node.op_type, unsupported)(context, node)
    context.values.update(
        zip(node.output, [results] if isinstance(results, Value) else results, strict=False)
    )


def _finish(context: Context) -> Graph:
    source, image = context.source, context.build.input
    if argmax := source.producer(source.output, "ArgMax"):
        classes, output = source.shape(argmax.input[0])[1], context.value(source.output).stream
    else:
        classes, output = 0, _pixels(context)
    scale = 1 / output.rows.step
    require(
        scale.denominator == 1,
        f"it is {output.width}×{output.height}, which is no whole multiple of the input",
        "enlarge it at the end, with Upsample",
    )
    require(
        (output.height, output.width) == (scale * image.height, scale * image.width),
        f"it is {output.width}×{output.height}, not {scale * image.width}×{scale * image.height}",
        "pad so that every layer keeps or multiplies the size. That changes the result near the border",
    )
    return replace(context.build.finish(output), classes=classes, pixel_range=context.options.pixel_range)


def _pixels(context: Context) -> Stream:
    value = context.value(context.source.output)
    require(
        value.channels <= MAX_IMAGE_CHANNELS,
        f"it has {value.channels} channels, and an image has 1 to {MAX_IMAGE_CHANNELS}",
        "if they are the scores of classes, return their argmax(1)",
    )
    above_black = value.plus(np.full(value.channels, -context.black))
    stream = context.quantized(above_black, Quantizer.rounding(context.pixel_step, 0, 255)).stream
    if stream.high < 128 or stream == context.build.input:  # the bus takes bytes, from a node
        thresholds = np.minimum(np.arange(1, 256), stream.high + 1)
        stream = context.build.threshold(stream, np.tile(thresholds, (stream.channels, 1)), 0, 255)
    return stream
