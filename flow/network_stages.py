"""The stages that make a QONNX file. Each imports what it needs, so that skipping it costs nothing."""

import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

from sonoflow.flow import layout
from sonoflow.flow.request import Request
from sonoflow.model.recipe import default_recipe, fine_tuning_recipe

FINE_TUNING_SHARE = 3  # a step for every three of training


def check_before_training(request: Request) -> None:
    """The trained network will have the starting one's shape, so a design out of reach shows now."""
    from sonoflow.flow.hardware_stages import design_for
    from sonoflow.quantize.export import export

    if request.reaches("compile") and request.model.description and request.model.description.quantized:
        with tempfile.TemporaryDirectory() as scratch:
            qonnx = Path(scratch, layout.QONNX)
            export(request.model.path, qonnx, width=request.frame[0], height=request.frame[1])
            design_for(request, qonnx)


def keep_pictures(workdir: Path, folder: Path, prefix: str) -> None:
    folder.mkdir(exist_ok=True)
    for name in ("curves.png", "samples.png"):
        shutil.copy(workdir / name, folder / f"{prefix}-{name}")


def train(request: Request, workdir: Path, scratch: Path) -> None:
    from sonoflow.model import training

    assert request.model.description
    check_before_training(request)
    architecture = request.model.description.architecture
    recipe = default_recipe(architecture)
    recipe = replace(recipe, steps=request.steps or recipe.steps)
    training.train(
        architecture, *request.split, scratch / layout.FLOAT_CHECKPOINT, workdir=workdir, recipe=recipe
    )
    keep_pictures(workdir, scratch / layout.TRAINING, "train")


def quantize(request: Request, workdir: Path, scratch: Path) -> None:
    if not request.fine_tunes:
        shutil.copyfile(request.model.path, scratch / layout.CHECKPOINT)
        return

    from sonoflow.quantize.finetune import fine_tune

    assert request.model.description
    if not request.trains:
        check_before_training(request)
    start = request.out / layout.FLOAT_CHECKPOINT if request.trains else request.model.path
    recipe = fine_tuning_recipe(request.model.description.architecture)
    recipe = replace(recipe, steps=-(-request.steps // FINE_TUNING_SHARE) if request.steps else recipe.steps)
    fine_tune(start, *request.split, scratch / layout.CHECKPOINT, workdir=workdir, recipe=recipe)
    keep_pictures(workdir, scratch / layout.TRAINING, "quantize")


def export(request: Request, scratch: Path) -> None:
    if request.model.description is None:
        shutil.copyfile(request.model.path, scratch / layout.QONNX)
        return

    from sonoflow.quantize.export import export

    export(
        request.out / layout.CHECKPOINT,
        scratch / layout.QONNX,
        width=request.frame[0],
        height=request.frame[1],
    )
