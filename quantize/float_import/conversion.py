"""The whole way from a float network and some images to a QONNX file."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import torch
from google.protobuf.message import DecodeError
from torch import Tensor

from sonoflow.board.errors import SonoflowError, UsageError
from sonoflow.board.metrics import agreement, psnr
from sonoflow.board.tiling import Frame, round_up
from sonoflow.hw.lowering.onnx_graph import OnnxGraph, Size
from sonoflow.hw.lowering.original import to_frame, to_planes
from sonoflow.model.console import tell
from sonoflow.model.writing import replacing
from sonoflow.quantize.float_import.distillation import fine_tune
from sonoflow.quantize.float_import.execution import constants_of, run
from sonoflow.quantize.float_import.images import Images, window
from sonoflow.quantize.float_import.network import FloatNetwork, is_float
from sonoflow.quantize.float_import.pixel_range import check_range, with_range
from sonoflow.quantize.float_import.placement import DEFAULT_PRECISION, with_quantizers
from sonoflow.quantize.float_import.rewrites import PRODUCER, aligns_corners, without_aligned_corners
from sonoflow.quantize.float_import.scales import calibrate
from sonoflow.quantize.precision import Precision

DEFAULT_STEPS = 400
BATCH, PATCH = 4, 64
CALIBRATION_BATCHES, REVIEW_BATCHES = 24, 6
SCORED_SIDE = 256
GOOD_DB, GOOD_SHARE = 40, 0.99
LEAST_DB, LEAST_SHARE = 30, 0.95  # below these it is visibly another network


@dataclass(frozen=True)
class Agreement:
    """Of the quantized network with the float file."""

    value: float  # the share of pixels in the same class, or else the PSNR in dB
    of_classes: bool
    held_out: bool  # false where there was only one image

    @property
    def good(self) -> bool:
        return self.value >= (GOOD_SHARE if self.of_classes else GOOD_DB)

    @property
    def usable(self) -> bool:
        return self.value >= (LEAST_SHARE if self.of_classes else LEAST_DB)

    @property
    def figure(self) -> str:
        return f"on {self.value:.2%} of the pixels' classes" if self.of_classes else f"to {self.value:.1f} dB"

    def __str__(self) -> str:
        images = "images left out of the fine-tuning" if self.held_out else "the image that it was tuned on"
        advice = "" if self.good else " More --steps, more varied images or more bits may bring it closer."
        return f"The quantized network agrees with the float file {self.figure}, over {images}.{advice}"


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
) -> Agreement:
    """Writes QONNX that takes pixels from 0 to 1. `check` may refuse a draft, before the fine-tuning.

    A result far from the float network is refused, unless the user chose fewer bits or accepts the harm.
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
    teacher = _without_aligned_corners(network, images)
    graph = with_quantizers(teacher, precision)
    rng, side = np.random.default_rng(seed or 0), round_up(PATCH, 2 * network.alignment)

    def draw() -> Tensor:
        chosen = (images.training[index] for index in rng.integers(len(images.training), size=BATCH))
        return torch.from_numpy(np.stack([to_planes(window(image, side, side, rng)) for image in chosen]))

    batches = [draw() for _ in range(CALIBRATION_BATCHES)]
    calibrate(graph, batches)
    if check:
        with tempfile.TemporaryDirectory() as scratch:
            onnx.save(graph.to_onnx(frame), draft := Path(scratch, "draft.onnx"))
            check(draft)
    fine_tune(graph, teacher, draw, batches[:REVIEW_BATCHES], steps=steps)
    result = _measure(graph, network, images)
    if not (result.usable or accept_harm or precision != DEFAULT_PRECISION):
        raise SonoflowError(
            f"{result} That is too far to pass for your network. --accept-harm takes it anyway."
        )
    with replacing(out) as temporary:
        onnx.save(graph.to_onnx(frame), temporary, format="protobuf")
    return result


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


def _without_aligned_corners(network: FloatNetwork, images: Images) -> OnnxGraph:
    graph = network.unit_graph()
    if not aligns_corners(graph):
        return graph
    graph = without_aligned_corners(graph)
    kept = _measure(graph, network, images)
    finding = (
        "The hardware enlarges as align_corners=False does, and this network has align_corners=True. "
        f"With the one in place of the other, it agrees with itself {kept.figure}"
    )
    if not kept.good:
        raise SonoflowError(f"{finding}, which is too little. Train it again with align_corners=False.")
    tell(f"{finding}, so it is imported that way.")
    return graph


@torch.no_grad()
def _measure(graph: OnnxGraph, network: FloatNetwork, images: Images) -> Agreement:
    """Against the user's own file, so that the figure does not rest on our reading of it."""
    constants, floating = constants_of(graph), network.enhancer()
    outputs: list[Frame] = []
    targets: list[Frame] = []
    for image in images.held_out or images.training:
        height, width = (round_up(min(side, SCORED_SIDE), 2 * network.alignment) for side in image.shape[:2])
        middle = window(image, height, width)
        output = run(graph, constants, torch.from_numpy(to_planes(middle))[None])[graph.output]
        outputs.append(to_frame(output[0].numpy()).reshape(1, -1))
        targets.append(floating(middle).reshape(1, -1))
    score = agreement if graph.gives_classes else psnr
    return Agreement(
        score(np.hstack(outputs), np.hstack(targets)), graph.gives_classes, bool(images.held_out)
    )
