"""What black and white are to a network, as far as its file says."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from onnx import ModelProto, numpy_helper

from sonoflow.board.errors import UsageError
from sonoflow.hw.lowering.nodes import BYTE_ENDS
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


def byte_ends(tidied: ModelProto) -> list[str]:
    return next((entry.value.split() for entry in tidied.metadata_props if entry.key == BYTE_ENDS), [])


def ranges_at_ends(bytes_at: Collection[str], pixel_range: Range) -> Ranges:
    """An end that is uint8 in the file holds the pixels themselves, whatever the other's range is."""
    return Ranges(*(BYTE_RANGE if end in bytes_at else pixel_range for end in Ranges._fields))


def declared_range(model: ModelProto) -> Range | None:
    metadata = {entry.key.lower(): entry.value.lower() for entry in model.metadata_props}
    return NOMINAL_RANGES.get(metadata.get("image.nominalpixelrange", ""))


def as_option(pixel_range: Range) -> str:
    return "--range {:g} {:g}".format(*pixel_range)


def ask_for_range(why: str, candidates: Iterable[str]) -> UsageError:
    lines = [f"{why} Say what black and white were in its training, most likely with one of:", *candidates]
    return UsageError("\n  ".join(lines))


def range_of_quantized(tidied: ModelProto, *, is_qonnx: bool) -> Range:
    """For a file with no --range. QONNX is written for us, to take 0 to 1, unless its quantizer objects."""
    ends = byte_ends(tidied)
    has_float_end = "input" not in ends or not ("output" in ends or tidied.graph.node[-1].op_type == "ArgMax")
    if (declared := declared_range(tidied)) or not has_float_end:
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


def _first_quantizer(tidied: ModelProto, *, through_scaling: bool) -> Quantizer | None:
    constants = {tensor.name: tensor for tensor in tidied.graph.initializer}
    image = {tidied.graph.input[0].name}
    for node in (node for node in tidied.graph.node if node.input[0] in image):
        if through_scaling and node.op_type in ("Add", "Sub", "Mul", "Div"):
            image.update(node.output)
        elif node.op_type in ("Quant", "IntQuant") and constants.keys() >= set(node.input[1:]):
            with suppress(Refusal):  # which lowering reports
                return read_quantizer(
                    node, [numpy_helper.to_array(constants[name]) for name in node.input[1:]]
                )
    return None
