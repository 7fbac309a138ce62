"""From a float checkpoint to a quantized one: calibration, then quantization-aware training."""

from dataclasses import replace
from pathlib import Path

import torch

from sonoflow.model.data.training_set import TrainingSet
from sonoflow.model.networks.checkpoint import Checkpoint, check_output, describe, write
from sonoflow.model.networks.inference import enhancer, load_float, weights_of
from sonoflow.model.training.batches import Batches
from sonoflow.model.training.history import in_tone_of, record_of
from sonoflow.model.training.loop import fit, suited_to
from sonoflow.model.training.processes import is_leader
from sonoflow.model.training.recipe import Recipe, fine_tuning_recipe
from sonoflow.model.training.validation import Point
from sonoflow.quantize.calibration import calibrate
from sonoflow.quantize.inference import load_quantized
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
    keep_rounding: bool = False,
) -> list[Point]:
    """Starts from the checkpoint's float weights, and writes them to `out` beside their quantized twin's.

    With no `precision`, a quantized checkpoint keeps its bit widths, and a float one gets the default's.
    While those widths stay, `keep_rounding` trains its twin further, in place of a new one. That is also done
    for a handheld's frames alone, which are learned so slowly that newly rounded weights would never settle.
    """
    check_output(out)
    stored = describe(checkpoint)
    parent = in_tone_of(training_set, stored.in_float())
    network = load_float(checkpoint, parent.architecture)
    recipe = suited_to(training_set, recipe or fine_tuning_recipe(parent.architecture))
    bits = assign_bits(network, precision or Precision(overrides=stored.bits or {}))
    if bits == stored.bits and (keep_rounding or training_set.smoothed):
        parent, twin = stored, load_quantized(checkpoint)
    else:
        sample = Batches(training_set, replace(recipe, steps=1, batch=CALIBRATION_PATCHES))
        images = sample.batch(0, rank=0, device=torch.device("cpu")).low
        twin = quantized_twin(network, bits, calibrate(network, bits, images))
    curve = fit(
        twin,
        training_set,
        recipe=recipe,
        workdir=workdir,
        parent=parent,
        show_scans=show_scans,
        label="Fine-tuning",
    )
    if is_leader():
        description = replace(parent, bits=bits).after(
            record_of(recipe, training_set, curve[-1], enhancer(twin))
        )
        write(Checkpoint(description, weights_of(network), weights_of(twin)), out)
    return curve
