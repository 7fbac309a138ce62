"""Gives settings that can be written in several ways one form, which holds at any frame size."""

import numpy as np
import onnx_ir as ir

from sonoflow.hw.lowering.nodes import (
    has_stored_settings,
    option,
    set_inputs,
    set_options,
    shape_of,
    stored,
    stored_input,
)
from sonoflow.hw.lowering.onnx_graph import OnnxGraph

WINDOWS = ("Conv", "ConvTranspose", "MaxPool", "AveragePool")


def spell_out_settings(graph: OnnxGraph) -> None:
    for node in graph.nodes:
        if node.op_type in WINDOWS:
            _pad_by_numbers(node)
        elif has_stored_settings(node):
            if node.op_type == "Resize":
                _resize_by_factors(graph, node)
            elif node.op_type == "Pad":
                _pad_every_axis(graph, node)


def same_pads(mode: str, totals: list[int]) -> list[int]:
    """Shares each axis's padding between its two ends, as `auto_pad` does."""
    before = [total // 2 if mode == "SAME_UPPER" else total - total // 2 for total in totals]
    return [*before, *(total - first for total, first in zip(totals, before, strict=True))]


def _pad_by_numbers(node: ir.Node) -> None:
    """`padding="same"` is exported by name, and some transposed convolutions name their output's size."""
    mode, names_size = option(node, "auto_pad", "NOTSET"), option(node, "output_shape", [])
    node.attributes.pop("auto_pad", None)
    node.attributes.pop("output_shape", None)
    if not (mode.startswith("SAME") or names_size):
        return
    kernel = np.array(option(node, "kernel_shape", None) or shape_of(node.inputs[1])[2:])
    span, stride = (kernel - 1) * option(node, "dilations", 1) + 1, np.array(option(node, "strides", 1))
    before, after = (np.array(shape_of(each)[2:]) for each in (node.inputs[0], node.outputs[0]))
    if node.op_type == "ConvTranspose":
        extra = np.array(option(node, "output_padding", 0))
        totals = (before - 1) * stride + span + extra - after
        set_options(node, output_padding=(extra + np.maximum(-totals, 0)).tolist())
    else:
        totals = (after - 1) * stride + span - before
    set_options(node, pads=same_pads(mode, np.maximum(totals, 0).tolist()))


def _resize_by_factors(graph: OnnxGraph, node: ir.Node) -> None:
    before, after = shape_of(node.inputs[0]), shape_of(node.outputs[0])
    factors, given = np.divide(after, before, dtype=np.float32), stored_input(node, 2, ())
    if len(given):  # 2.02 may give the size that 2 does, but not its pixels
        factors[option(node, "axes", slice(None))] = given
    set_inputs(node, [node.inputs[0], None, graph.constant(f"{node.outputs[0].name}.factors", factors)])
    node.attributes.pop("axes", None)


def _pad_every_axis(graph: OnnxGraph, node: ir.Node) -> None:
    pads = np.zeros((2, len(shape_of(node.inputs[0]))), np.int64)
    pads[:, stored_input(node, 3, slice(None))] = stored(node.inputs[1]).reshape(2, -1)
    margins = graph.constant(f"{node.outputs[0].name}.margins", pads.ravel(), np.int64)
    set_inputs(node, [node.inputs[0], margins, *node.inputs[2:3]])
