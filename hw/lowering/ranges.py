"""What black and white are to a network, as far as its file says."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from sonoflow.board.errors import UsageError
from sonoflow.hw.lowering.nodes import has_stored_settings, stored
from sonoflow.hw.lowering.onnx_graph import OnnxGraph
from sonoflow.hw.lowering.quantizer import Quantizer, read_quantizer
from sonoflow.hw.lowering.refusal import Refusal

Range = tuple[float, float]  # black, white

UNIT_RANGE, BYTE_RANGE, SIGNED_RANGE = (0.0, 1.0), (0.0, 255.0), (-1.0, 1.0)
USUAL_RANGES = (UNIT_RANGE, SIGNED_RANGE, BYTE_RANGE)
LARGEST_UNIT_WHITE = 8  # a quantizer that reaches further was not made for pixels of up to 1
# The values of ONNX's own metadata `Image.NominalPixelRange`.
NOMINAL_RANGES = {
    "normalized_0_1": UNIT_RANGE,
    "normalized_1_1": SIGNED_RANGE,
    "nominalrange_0_255": BYTE_RANGE,
}


class Ranges(NamedTuple):
    input: Range
    output: Range


def ranges_at_ends(bytes_at: Collection[str], pixel_range: Range) -> Ranges:
    """An end that is uint8 in the file holds the pixels themselves, whatever the other's range is."""
    return Ranges(*(BYTE_RANGE if end in bytes_at else pixel_range for end in Ranges._fields))


def declared_range(metadata: Mapping[str, str]) -> Range | None:
    metadata = {key.lower(): value.lower() for key, value in metadata.items()}
    return NOMINAL_RANGES.get(metadata.get("image.nominalpixelrange", ""))


def as_option(pixel_range: Range) -> str:
    return "--range {:g} {:g}".format(*pixel_range)


def ask_for_range(why: str, candidates: Iterable[str]) -> UsageError:
    lines = [f"{why} Say what black and white were in its training, most likely with one of:", *candidates]
    return UsageError("\n  ".join(lines))


def range_of_quantized(tidied: OnnxGraph, *, is_qonnx: bool) -> Range:
    """For a file with no --range. QONNX is written for us, to take 0 to 1, unless its quantizer objects."""
    ends = tidied.byte_ends
    has_float_end = "input" not in ends or not ("output" in ends or tidied.gives_classes)
    if (declared := declared_range(tidied.model.metadata_props)) or not has_float_end:
        return declared or UNIT_RANGE
    if not (quantizer := _first_quantizer(tidied, through_scaling="input" in ends)):
        if is_qonnx:
            return UNIT_RANGE
        raise ask_for_range("The file does not say what its numbers mean.", map(as_option, USUAL_RANGES))
    low, high = (level * float(np.max(quantizer.scale)) for level in (quantizer.low, quantizer.high))
    # It was calibrated on images, which need not have reached white. A symmetric one says nothing of black.
    fitting = [BYTE_RANGE if high > LARGEST_UNIT_WHITE else UNIT_RANGE]
    if low < -high / 16:
        signed = SIGNED_RANGE if high <= LARGEST_UNIT_WHITE else (-128.0, 127.0)
        fitting = [signed] if quantizer.has_zero_point else [*fitting, signed]
    if fitting == [UNIT_RANGE] or (is_qonnx and UNIT_RANGE in fitting):
        return UNIT_RANGE
    if len(fitting) == 1 and "input" in ends:  # the file itself turns the bytes into this range
        return fitting[0]
    raise ask_for_range(
        f"The network's input is quantized from {low:.3g} to {high:.3g}, so it may not take 0 to 1.",
        map(as_option, fitting),
    )


def _first_quantizer(tidied: OnnxGraph, *, through_scaling: bool) -> Quantizer | None:
    image = {tidied.input}
    for node in (node for node in tidied.nodes if node.inputs[0] in image):
        if through_scaling and node.op_type in ("Add", "Sub", "Mul", "Div"):
            image.update(node.outputs)
        elif node.op_type in ("Quant", "IntQuant") and has_stored_settings(node):
            with suppress(Refusal):  # which lowering reports
                return read_quantizer(node, [stored(setting) for setting in node.inputs[1:]])
    return None
