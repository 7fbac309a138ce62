"""Makes the shipped checkpoints in model/weights/ from the public scans that the model card names.

    python scripts/train_shipped_models.py SCANS WORK [MODEL...]

Each run's checkpoint stays in WORK under a digest of the recipes that led to it, so the script resumes where
it stopped. One thread and fixed seeds make the weights repeatable on one kind of processor. They are not on a
GPU, where the shipped rdc-gan was made.
"""

import argparse
import shutil
from dataclasses import dataclass, replace
from functools import partial, reduce
from pathlib import Path

import torch
from filelock import FileLock

from sonoflow.flow.runner.digests import digest
from sonoflow.model.data.training_set import load_training_set
from sonoflow.model.networks import checkpoint
from sonoflow.model.networks.architecture import DEFAULT, Architecture
from sonoflow.model.networks.inheritance import reshaped
from sonoflow.model.training.loop import train
from sonoflow.model.training.recipe import Recipe, default_recipe, fine_tuning_recipe
from sonoflow.quantize.finetune import fine_tune

# From random weights. The strictest terms come later, once the network can tell a wire from a grain.
FOUNDATION = Recipe(
    steps=64_000,
    learning_rate=4e-3,
    norm_steps=1500,
    first_lessons=0.025,
    jamming=0,
    mse=900,
    decibels=1.5,
    contrast=1.6,
    evenness=70,
    dots=0,
    peaks=0,
    hollows=0,
    shadows=200,
    emphasis=8,
    layer_emphasis=4,
    sharper_beam=0.42,
    least_texture=6.2,
    clean_share=0.32,
    plain_share=0.5,
    beam_line_share=0,
)
FINISH = Recipe(
    steps=15_000,
    seed=2,
    learning_rate=3e-3,
    norm_steps=0,
    first_lessons=0,
    jamming=0,
    hollows=0,
    twin_share=0.09,
    beam_line_share=0,
)
POLISH = replace(
    FINISH,
    steps=6000,
    seed=3,
    learning_rate=2e-3,
    mse=1000,
    contrast=4.5,
    evenness=350,
    dots=7000,
    shadows=450,
    sharper_beam=0.36,
    keep=0.24,
    least_texture=6.8,
    clean_share=0.16,
    plain_share=0.5,
    beam_line_share=0.12,
    marked_share=0.22,
)
ROUNDING = replace(
    POLISH,
    steps=5000,
    seed=4,
    learning_rate=1e-3,
    movement=120,
    contrast=5,
    evenness=450,
    dots=4000,
    hollows=400,
    shadows=1000,
    layer_emphasis=4,
    keep=0.23,
    least_texture=6.55,
    clean_share=0.2,
    beam_line_share=0.09,
)


@dataclass(frozen=True)
class Run:
    """Training, or with `quantizes` quantization-aware training."""

    start: "Run | Architecture"
    recipe: Recipe
    architecture: Architecture | None = None  # to which the start's weights are first cut or widened
    quantizes: bool = False


def _in_qat(start: Run, *recipes: Recipe) -> Run:
    return reduce(lambda run, recipe: Run(run, recipe, quantizes=True), recipes, start)


FIRST = Run(DEFAULT["ssc-unet"], FOUNDATION)
FINISHED = Run(FIRST, FINISH)
POLISHED = Run(FINISHED, POLISH)
ENLARGER = DEFAULT["rdc-gan"]
ENLARGER_ROUNDING = replace(fine_tuning_recipe(ENLARGER), steps=3000)
# The narrow network has too few channels for all the strict terms. It learns to sharpen under mild ones,
# and QAT then tightens them in turn: against false dots, changes to clean scans, and flicker.
NARROW = replace(
    POLISH,
    steps=64_000,
    seed=5,
    learning_rate=4e-3,
    mse=1500,
    flat=20,
    contrast=3.5,
    movement=55,
    evenness=220,
    beads=120,
    dots=1200,
    peaks=18_000,
    hollows=200,
    shadows=900,
    emphasis=42,
    layer_emphasis=2,
    sharper_beam=0.31,
    keep=0.2,
    least_texture=5.9,
    clean_share=0.2,
    plain_share=0.45,
    beam_line_share=0.04,
    marked_share=0.3,
)
NARROW_ROUNDING = replace(
    NARROW,
    steps=5000,
    seed=6,
    learning_rate=1e-3,
    flat=60,
    movement=130,
    dots=1700,
    shadows=1400,
    emphasis=48,
    marked_share=0.35,
)
FEWER_DOTS = replace(
    NARROW_ROUNDING,
    steps=3000,
    seed=7,
    learning_rate=6e-4,
    movement=260,
    evenness=330,
    beads=200,
    dots=3200,
    emphasis=46,
    clean_share=0.26,
)
NARROW_SETTLING = replace(
    FEWER_DOTS,
    steps=900,
    seed=8,
    batch=32,
    learning_rate=2.5e-4,
    flat=100,
    movement=330,
    dots=3600,
    hollows=300,
    shadows=2600,
    emphasis=45,
    clean_share=0.32,
    marked_share=0.45,
)
CLEAN_SCANS = replace(
    NARROW_SETTLING,
    steps=1500,
    seed=12,
    learning_rate=4e-4,
    mse=2200,
    movement=380,
    shadows=4500,
    emphasis=50,
    clean_emphasis=60,
    keep=0.17,
    least_texture=5.2,
    clean_share=0.42,
)
LESS_FLICKER = replace(
    CLEAN_SCANS, steps=700, seed=14, learning_rate=2e-4, movement=800, emphasis=53, twin_share=0.16
)
CUT = Run(POLISHED, NARROW, Architecture("ssc-unet", (8, 12, 18), gated=True))
WITHOUT_THE_SKIP = Run(
    POLISHED, replace(ROUNDING, steps=3500, learning_rate=2e-3), DEFAULT["encoder-decoder"]
)
ROUNDED = Run(POLISHED, ROUNDING, quantizes=True)
# Larger batches and a low rate settle the rounded weights.
SETTLING = replace(
    ROUNDING, steps=900, seed=8, batch=32, learning_rate=3e-4, dots=5500, emphasis=19, least_texture=6.9
)
# Small grey lettering looks like speckle, so the last steps see more of it.
LETTERING = replace(
    SETTLING,
    steps=250,
    seed=10,
    learning_rate=1.2e-4,
    marked_share=0.6,
    least_texture=6.35,
    emphasis=24,
    clean_share=0.1,
)
# An image that its scanner has already filtered would keep too little texture without these steps.
TEXTURE = replace(
    LETTERING,
    steps=300,
    seed=11,
    learning_rate=8e-5,
    contrast=7.5,
    dots=6500,
    emphasis=26,
    keep=0.21,
    least_texture=6.75,
    clean_share=0.17,
    marked_share=0.5,
)
# More texture dims that lettering again, and this gives it its brightness back.
BRIGHTNESS = replace(TEXTURE, steps=200, seed=15, learning_rate=5e-5, shadows=1600, marked_share=0.8)


def _keeping_spots(run: Run, **changes: float) -> Run:
    """The term against false dots also fades true spots. A short last run gives those their contrast back."""
    recipe = replace(run.recipe, steps=450, seed=9, batch=32, learning_rate=3e-4, contrast=9, twin_share=0.16)
    return Run(run, replace(recipe, **changes), quantizes=True)


MODELS = {
    "ssc-unet": _in_qat(ROUNDED, SETTLING, LETTERING, TEXTURE, BRIGHTNESS),
    "ssc-unet-small": _in_qat(CUT, NARROW_ROUNDING, FEWER_DOTS, NARROW_SETTLING, CLEAN_SCANS, LESS_FLICKER),
    "unet": _keeping_spots(
        Run(POLISHED, replace(ROUNDING, steps=2500, seed=5, movement=170), DEFAULT["unet"], quantizes=True),
        dots=2000,
        movement=220,
    ),
    "encoder-decoder": _keeping_spots(
        Run(WITHOUT_THE_SKIP, replace(ROUNDING, steps=2000, seed=5, movement=190), quantizes=True),
        dots=2000,
        movement=240,
        flat=60,
        marked_share=0.4,
    ),
    "rdc-gan": _in_qat(Run(ENLARGER, default_recipe(ENLARGER)), ENLARGER_ROUNDING),
}


def make(run: Run, scans: Path, work: Path) -> Path:
    out = work / f"{digest(repr(run))[:12]}.safetensors"
    with FileLock(out.with_suffix(".lock")):  # so that models that share a run can be made side by side
        if not out.exists():
            start = make(run.start, scans, work) if isinstance(run.start, Run) else run.start
            learn(run, start, scans, out)
    return out


def learn(run: Run, start: Path | Architecture, scans: Path, out: Path) -> None:
    if isinstance(start, Path) and run.architecture:
        child = reshaped(checkpoint.read(start), run.architecture)
        checkpoint.write(child, start := out.with_suffix(".start.safetensors"))
    parent = checkpoint.describe(start) if isinstance(start, Path) else checkpoint.Description(start)
    training_set = load_training_set([scans], scale=parent.scale, parent=parent)
    method = partial(fine_tune, keep_rounding=True) if run.quantizes else train
    method(start, training_set, out, workdir=out.with_suffix(".run"), recipe=run.recipe)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("scans", type=Path, help="the training scans")
    parser.add_argument("work", type=Path, help="a folder for every run's checkpoint and curves")
    parser.add_argument("models", nargs="*", help=f"of {', '.join(MODELS)}. All of them by default")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    arguments.work.mkdir(parents=True, exist_ok=True)
    for name in arguments.models or MODELS:
        made = make(MODELS[name], arguments.scans, arguments.work)
        shutil.copyfile(made, checkpoint.WEIGHTS / f"{name}.safetensors")
        print(f"Wrote {name}. If it is the default model, run scripts/export_default_model.py.")
