"""The whole way from a float network and some images to a QONNX file."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError
from torch import Tensor

from sonoflow.board.errors import SonoflowError, UsageError
from sonoflow.hw.lowering.nodes import operands, stored
from sonoflow.hw.lowering.onnx_graph import OnnxGraph, Size
from sonoflow.model.console import tell
from sonoflow.model.writing import replacing
from sonoflow.quantize.float_import.agreement import LEAST_DB, Agreement, measure_agreement
from sonoflow.quantize.float_import.distillation import fine_tune, review_error
from sonoflow.quantize.float_import.examples import Example, Examples
from sonoflow.quantize.float_import.images import Images
from sonoflow.quantize.float_import.least_squares import refit
from sonoflow.quantize.float_import.network import FloatNetwork, is_float
from sonoflow.quantize.float_import.pixel_range import check_range, with_range
from sonoflow.quantize.float_import.placement import DEFAULT_PRECISION, with_quantizers
from sonoflow.quantize.float_import.rewrites import PRODUCER, aligns_corners, without_aligned_corners
from sonoflow.quantize.float_import.scales import calibrate
from sonoflow.quantize.float_import.splitting import with_brighter_copies, with_split_channels
from sonoflow.quantize.precision import Precision

DEFAULT_STEPS = 400
CALIBRATION_BATCHES, REVIEW_BATCHES = 24, 6
# Weights that are rounded by least squares can take more of the channels' unevenness.
PLAIN_MIGRATION, REFIT_MIGRATION = 0.5, 0.75


@dataclass(frozen=True)
class Imported:
    agreement: Agreement
    finding: str  # in words, for the user


def quantize_float(
    network: FloatNetwork,
    images: Images,
    out: Path,
    *,
    frame: Size | None = None,
    precision: Precision | None = None,
    steps: int | None = None,
    seed: int | None = None,
    check: Callable[[Path], object] | None = None,
    accept_harm: bool = False,
) -> Imported:
    """Writes QONNX that takes pixels from 0 to 1. `check` may refuse a draft, before the fine-tuning.

    A result far from the float network is refused, unless the user accepts the harm, or chose fewer
    bits and keeps every class.
    """
    precision = precision or DEFAULT_PRECISION
    frame, steps = frame or network.default_frame, DEFAULT_STEPS if steps is None else steps
    if min(steps, seed or 0) < 0:
        raise UsageError("--steps and --seed cannot be negative.")
    network.check_frame(frame)
    check_replaceable(out)
    network = with_range(network, images.training)
    network.check_against_file()
    check_range(network, images.training)
    examples = Examples(network, images, frame, seed or 0)
    teacher = _without_aligned_corners(network.unit_graph(), examples)
    batches = [examples.batch() for _ in range(CALIBRATION_BATCHES)]
    graph = _calibrated(teacher, precision, batches, examples.for_review(REVIEW_BATCHES))
    if check:
        with tempfile.TemporaryDirectory() as scratch:
            onnx.save(graph.to_onnx(frame), draft := Path(scratch, "draft.onnx"))
            check(draft)
    result = measure_agreement(graph, examples.for_judging)
    if steps:
        # What little is left to gain after least squares may hold for the training images alone.
        tuned = graph.copy()
        fine_tune(tuned, teacher, examples.batch, batches[:REVIEW_BATCHES], steps=steps)
        if (after := measure_agreement(tuned, examples.for_judging)).rank > result.rank:
            graph, result = tuned, after
        else:
            tell("Fine-tuning brought the network no closer to the float file, so its result was discarded.")
    finding = f"Over {examples.judged_on}, the quantized network agrees with the float file {result}"
    if not result.good:
        finding += "\nMore --steps, more varied images or more bits may bring it closer."
    if not (result.usable or accept_harm or (_has_fewer_bits(precision) and not result.lost_classes)):
        raise SonoflowError(
            f"{finding} It is too far to pass for your network. --accept-harm takes it anyway."
        )
    with replacing(out) as temporary:
        onnx.save(graph.to_onnx(frame), temporary, format="protobuf")
    return Imported(result, finding)


def check_replaceable(out: Path) -> None:
    """Refuses a path that holds anything but QONNX that we wrote."""
    try:
        if not out.exists() or (
            onnx.load(out, "protobuf", False).producer_name == PRODUCER and not is_float(out)
        ):
            return
    except DecodeError:
        pass
    raise UsageError(
        f"{out} exists and `sonoflow quantize` did not write it, so it stays. Choose another --out."
    )


def _without_aligned_corners(graph: OnnxGraph, examples: Examples) -> OnnxGraph:
    if not aligns_corners(graph):
        return graph
    graph = without_aligned_corners(graph)
    kept = measure_agreement(graph, examples.for_judging)
    finding = (
        "The hardware enlarges as align_corners=False does, and this network has align_corners=True. "
        f"With the one in place of the other, it agrees with itself {kept}"
    )
    if not kept.good:
        raise SonoflowError(f"{finding}\nThat is too little. Train it again with align_corners=False.")
    tell(f"{finding}\nSo it is imported that way.")
    return graph


def _calibrated(
    teacher: OnnxGraph, precision: Precision, batches: list[Tensor], review: list[Example]
) -> OnnxGraph:
    """Plain rounding stays truest to the network on images unlike these, so only a poor result gets more."""
    plain = with_quantizers(teacher, precision)
    calibrate(plain, batches, migration=PLAIN_MIGRATION)
    rounded = measure_agreement(plain, review)
    if rounded.good:
        return plain
    splits = not teacher.gives_classes and rounded.value < LEAST_DB and not _has_fewer_bits(precision)
    seen = with_brighter_copies(batches) if splits else batches
    fitted = with_quantizers(with_split_channels(teacher, seen) if splits else teacher, precision)
    calibrate(fitted, seen, migration=REFIT_MIGRATION)
    refit(fitted, seen)
    best = min(plain, fitted, key=lambda graph: review_error(graph, teacher, batches[:REVIEW_BATCHES]))
    if growth := _weight_count(best) / _weight_count(plain) - 1:
        tell(
            f"Channels that 8 bits cannot follow were split in pieces, which takes {growth:.0%} more weights."
        )
    return best


def _has_fewer_bits(precision: Precision) -> bool:
    return min(precision.weights, precision.activations, *precision.overrides.values()) < 8


def _weight_count(graph: OnnxGraph) -> int:
    """At least 1."""
    weights = (node.inputs[0] for node in graph.nodes if node.op_type == "Quant" and not operands(node))
    return max(1, sum(stored(each).size for each in weights))
