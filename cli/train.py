"""sonoflow train."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from sonoflow.board.errors import UsageError
from sonoflow.cli.learning import (
    Data,
    FormerPreset,
    NamedRecipe,
    Out,
    Seed,
    Settings,
    Steps,
    Workdir,
    adjusted,
    prepare,
    summarise,
)
from sonoflow.cli.options import ShowScans
from sonoflow.model.networks.architecture import NAMES, Architecture
from sonoflow.model.training.recipe import further_recipe, named_recipe


def train(
    data: Data,
    out: Out,
    model: Annotated[
        str,
        typer.Option(
            metavar="NAME|FILE",
            help=f"Train this network: {', '.join(NAMES)}. Or give a checkpoint, to train it further.",
        ),
    ] = "ssc-unet",
    recipe_name: NamedRecipe = "default",
    widths: Annotated[
        str | None,
        typer.Option(
            metavar="N-N-N",
            help="Set the encoders' channel counts, as in 12-24-36. For rdc-gan, give the features and the "
            "growth, as in 18-12.",
        ),
    ] = None,
    pretrained: Annotated[
        bool, typer.Option("--pretrained", help="Start from the shipped weights, and not from random ones.")
    ] = False,
    steps: Steps = None,
    seed: Seed = None,
    settings: Settings = None,
    workdir: Workdir = None,
    show_scans: ShowScans = False,
    _: FormerPreset = None,
) -> None:
    """Train a floating-point network on your scans.

    If DICOM headers or a scans.toml identify the patients, about a tenth of them form the validation set.
    Quantize the result with `sonoflow quantize` before you build it. To resume an interrupted run, give the
    same command again.

    \b
    Example:
      sonoflow train --data scans --pretrained --out float.safetensors
    """
    from sonoflow.model.networks import checkpoint

    start: Architecture | Path
    if model in checkpoint.SHIPPED and not pretrained:
        shipped = checkpoint.describe(checkpoint.locate(model)).architecture
        start, recipe = named_recipe(shipped.name, recipe_name)
        if model not in NAMES and recipe_name == "default":  # a named size of one of the networks
            start = shipped
        if widths is not None:
            if not all(width.isdecimal() for width in widths.split("-")):
                raise UsageError(f"Give --widths as in 12-24-36, not {widths}.")
            start = replace(start, widths=tuple(map(int, widths.split("-"))))
    else:
        start = checkpoint.locate(model)
        if widths is not None or recipe_name != "default":
            raise UsageError("Trained weights fix the network, so --widths and --recipe cannot change it.")
        recipe = further_recipe(checkpoint.describe(start).architecture)
    recipe = adjusted(recipe, settings, steps=steps, seed=seed)
    workdir = prepare(out, workdir, data)

    from sonoflow.model.data.training_set import load_training_set
    from sonoflow.model.media.problems import Skipped
    from sonoflow.model.training import loop

    parent = checkpoint.describe(start) if isinstance(start, Path) else checkpoint.Description(start)
    with Skipped() as skipped:
        training_set = load_training_set(data, scale=parent.scale, skipped=skipped, parent=parent)
        curve = loop.train(start, training_set, out, recipe=recipe, workdir=workdir, show_scans=show_scans)
        summarise(curve, training_set, out, workdir)
