"""From a float checkpoint to a quantized one: calibration, then quantization-aware training."""

from dataclasses import replace
from pathlib import Path

import torch

from sonoflow.model.data.training_set import TrainingSet
from sonoflow.model.networks.checkpoint import Checkpoint, Description, check_replaceable, describe, write
from sonoflow.model.networks.inference import enhancer, load_float, weights_of
from sonoflow.model.training.batches import Batches
from sonoflow.model.training.history import in_tone_of, record_of
from sonoflow.model.training.loop import fit
from sonoflow.model.training.processes import is_leader
from sonoflow.model.training.recipe import Recipe, fine_tuning_recipe
from sonoflow.model.training.validation import Point
from sonoflow.quantize.calibration import calibrate
from sonoflow.quantize.precision import Precision
from sonoflow.quantize.twin import assign_bits, quantized_twin

CALIBRATION_PATCHES = 96


def fine_tune(
    checkpoint: Path,
    training_set: TrainingSet,
    out: Path,
    *,
    workdir: Path,
    recipe: Recipe | None = None,
    precision: Precision | None = None,
    show_scans: bool = False,
) -> list[Point]:
    """Starts from the checkpoint's float weights, and writes them to `out` beside their quantized twin's.

    With no `precision`, a quantized checkpoint keeps its bit widths, and a float one gets the default's.
    """
    check_replaceable(out)
    parent = in_tone_of(training_set, describe(checkpoint))
    network = load_float(checkpoint, parent.architecture)
    recipe = recipe or fine_tuning_recipe(parent.architecture)
    bits = assign_bits(network, precision or Precision(overrides=parent.bits or {}))
    one_batch = replace(recipe, steps=1, batch=CALIBRATION_PATCHES)
    sample = Batches(training_set, one_batch)
    twin = quantized_twin(
        network, bits, calibrate(network, bits, sample.batch(0, rank=0, device=torch.device("cpu")).low)
    )
    curve = fit(
        twin, training_set, recipe=recipe, workdir=workdir, show_scans=show_scans, label="Fine-tuning"
    )
    if is_leader():
        history = (*parent.history, record_of(recipe, training_set, curve, enhancer(twin)))
        description = Description(parent.architecture, bits, history)
        write(Checkpoint(description, weights_of(network), weights_of(twin)), out)
    return curve
