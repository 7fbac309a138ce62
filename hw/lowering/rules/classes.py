"""The end of a segmenter, which gives the number of each pixel's class."""

from dataclasses import replace

import onnx_ir as ir

from sonoflow.hw.lowering import values
from sonoflow.hw.lowering.context import Context, rule
from sonoflow.hw.lowering.nodes import option, shape_of
from sonoflow.hw.lowering.refusal import require, retrained
from sonoflow.hw.lowering.rules.channels import require_channel_axis
from sonoflow.hw.lowering.values import Value
from sonoflow.hw.ops.activation.argmax import ArgMax

MAX_CLASSES = 256


@rule("Softmax", "LogSoftmax")
def softmax(context: Context, node: ir.Node) -> Value:
    """It changes no pixel's best class."""
    readers = node.outputs[0].consumers()
    require_channel_axis(option(node, "axis", -1))
    require(
        readers and all(reader.op_type == "ArgMax" for reader in readers),
        "the core can give a pixel's best class, but not its probabilities",
        "return argmax(1) of it, and so the class alone",
    )
    return context.value(node.inputs[0])


@rule("ArgMax")
def argmax(context: Context, node: ir.Node) -> Value:
    classes = shape_of(node.inputs[0])[1]
    require_channel_axis(option(node, "axis", 0))
    require(
        node.outputs[0] is context.source.output,
        "it is not the last node",
        "return the class numbers themselves",
    )
    require(2 <= classes <= MAX_CLASSES, f"it has {classes} classes", retrained(f"use 2 to {MAX_CLASSES}"))
    require(
        not option(node, "select_last_index", 0),
        "it gives a tie to the last class",
        "use select_last_index=0, which changes the result only at ties",
    )
    scores = context.on_line(node.inputs[0])
    if context.options.loadable or not scores.curve.unit:
        scores = values.on_one_line(context.build, scores)
    result = replace(scores.stream, channels=1, low=0, high=MAX_CLASSES - 1)
    return Value.on_grid(context.build.emit(ArgMax, [scores.stream], result), 1)
