"""Gives settings that can be written in several ways one form, which holds at any frame size."""

import numpy as np
from onnx import NodeProto
from qonnx.util.basic import remove_by_name

from sonoflow.hw.lowering.nodes import option, optional_input, set_options
from sonoflow.hw.lowering.tidy.draft import Draft

WINDOWS = ("Conv", "ConvTranspose", "MaxPool", "AveragePool")


def spell_out_settings(draft: Draft) -> None:
    for node in draft.nodes:
        if node.op_type in WINDOWS:
            _pad_by_numbers(draft, node)
        elif all(name in draft.constants for name in node.input[1:] if name):
            if node.op_type == "Resize":
                _resize_by_factors(draft, node)
            elif node.op_type == "Pad":
                _pad_every_axis(draft, node)


def same_pads(mode: str, totals: list[int]) -> list[int]:
    """Shares each axis's padding between its two ends, as `auto_pad` does."""
    before = [total // 2 if mode == "SAME_UPPER" else total - total // 2 for total in totals]
    return [*before, *(total - first for total, first in zip(totals, before, strict=True))]


def _pad_by_numbers(draft: Draft, node: NodeProto) -> None:
    """`padding="same"` is exported by name, and some transposed convolutions name their output's size."""
    mode, names_size = option(node, "auto_pad", "NOTSET"), option(node, "output_shape", [])
    remove_by_name(node.attribute, "auto_pad")
    remove_by_name(node.attribute, "output_shape")
    if not (mode.startswith("SAME") or names_size):
        return
    kernel = np.array(option(node, "kernel_shape", None) or draft.shape(node.input[1])[2:])
    span, stride = (kernel - 1) * option(node, "dilations", 1) + 1, np.array(option(node, "strides", 1))
    before, after = (np.array(draft.shape(name)[2:]) for name in (node.input[0], node.output[0]))
    if node.op_type == "ConvTranspose":
        extra = np.array(option(node, "output_padding", 0))
        totals = (before - 1) * stride + span + extra - after
        set_options(node, output_padding=(extra + np.maximum(-totals, 0)).tolist())
    else:
        totals = (after - 1) * stride + span - before
    set_options(node, pads=same_pads(mode, np.maximum(totals, 0).tolist()))


def _resize_by_factors(draft: Draft, node: NodeProto) -> None:
    before, after = draft.shape(node.input[0]), draft.shape(node.output[0])
    factors, given = np.divide(after, before, dtype=np.float32), draft.constants.get(optional_input(node, 2))
    if given is not None and given.size:  # 2.02 may give the size that 2 does, but not its pixels
        factors[option(node, "axes", slice(None))] = given
    node.input[1:] = ["", draft.set_constant(f"{node.output[0]}.factors", factors)]
    remove_by_name(node.attribute, "axes")


def _pad_every_axis(draft: Draft, node: NodeProto) -> None:
    pads = np.zeros((2, len(draft.shape(node.input[0]))), np.int64)
    axes = draft.constants.get(optional_input(node, 3), slice(None))
    pads[:, axes] = draft.constants[node.input[1]].reshape(2, -1)
    node.input[1:] = [draft.set_constant(f"{node.output[0]}.margins", pads.ravel()), *node.input[2:3]]
