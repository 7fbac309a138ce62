"""sonoflow train, and the options that sonoflow quantize shares with it."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sonoflow.board.errors import UsageError
from sonoflow.cli.options import ShowScans
from sonoflow.model.networks.architecture import NAMES, Architecture
from sonoflow.model.training.recipe import Preset, Recipe, further_recipe
from sonoflow.model.training.recipe import preset as find_preset

if TYPE_CHECKING:
    from sonoflow.model.data.training_set import TrainingSet
    from sonoflow.model.training.validation import Point

Data = Annotated[
    list[Path],
    typer.Option(
        exists=True,
        file_okay=False,
        help="Pairs, high-quality scans, or a handheld's frames in low_quality/. Repeatable.",
    ),
]
Out = Annotated[Path, typer.Option(dir_okay=False, help="The checkpoint to write.")]
Steps = Annotated[int | None, typer.Option(help="How many batches to learn from.")]
Seed = Annotated[int | None, typer.Option(help="Decides the first weights and every batch.")]
Settings = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="NAME=VALUE", help="Any other setting of the recipe, such as patch=96. Repeatable."
    ),
]
Workdir = Annotated[
    Path | None,
    typer.Option(
        file_okay=False, help="For curves, samples and the state to resume from.", show_default="OUT.run"
    ),
]


def train(
    data: Data,
    out: Out,
    model: Annotated[
        str, typer.Option(help=f"A network to train ({', '.join(NAMES)}), or a checkpoint to train further.")
    ] = "ssc-unet",
    preset: Annotated[Preset, typer.Option(help="Ours, or the paper's layers and settings.")] = "default",
    widths: Annotated[
        str | None, typer.Option(help="The encoders' channels, as in 18-30-60. For rdc-gan, features-growth.")
    ] = None,
    pretrained: Annotated[bool, typer.Option("--pretrained", help="Start from the shipped weights.")] = False,
    steps: Steps = None,
    seed: Seed = None,
    settings: Settings = None,
    workdir: Workdir = None,
    show_scans: ShowScans = False,
) -> None:
    """Train a float network on your scans. Run the same command again to resume."""
    from sonoflow.model.networks import checkpoint

    start: Architecture | Path
    if model in checkpoint.SHIPPED and not pretrained:
        shipped = checkpoint.describe(checkpoint.locate(model)).architecture
        start, recipe = find_preset(shipped.name, preset)
        if model not in NAMES and preset == "default":  # a named size of one of the networks
            start = shipped
        if widths is not None:
            if not all(width.isdecimal() for width in widths.split("-")):
                raise UsageError(f"Give --widths as in 18-30-60, not {widths}.")
            start = replace(start, widths=tuple(map(int, widths.split("-"))))
    else:
        start = checkpoint.locate(model)
        if widths is not None or preset != "default":
            raise UsageError("Trained weights fix the network, so --widths and --preset cannot change it.")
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


def adjusted(recipe: Recipe, settings: list[str] | None, **options: int | None) -> Recipe:
    from pydantic import TypeAdapter, ValidationError

    fields = asdict(recipe)
    for setting in settings or []:
        name, _, value = setting.partition("=")
        if name not in fields:
            raise UsageError(f"A recipe has no setting {name}. It has {', '.join(fields)}.")
        fields[name] = value
    fields |= {name: value for name, value in options.items() if value is not None}
    try:
        return TypeAdapter(Recipe).validate_python(fields)
    except ValidationError as error:
        problem = error.errors()[0]
        raise UsageError(f"--set {problem['loc'][0]}={problem['input']}: {problem['msg']}.") from None


def prepare(out: Path, workdir: Path | None, data: list[Path]) -> Path:
    """Finds out now, not after the training, whether the results can be written. Returns the work folder."""
    from sonoflow.model.media.files import mark_output
    from sonoflow.model.networks.checkpoint import check_replaceable

    check_replaceable(out)
    workdir = workdir or out.with_name(f"{out.name}.run")
    try:
        mark_output(workdir, data)
        out.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"Cannot make the folder {error.filename}: {error.strerror}.") from None
    return workdir


def summarise(curve: "list[Point]", training_set: "TrainingSet", out: Path, workdir: Path) -> None:
    from sonoflow.flow.models import ModelFile
    from sonoflow.flow.verdicts import verdict_on
    from sonoflow.model.networks.checkpoint import describe
    from sonoflow.model.training.processes import is_leader

    if not is_leader():
        return
    last = curve[-1]
    print(
        f"Wrote {out}: {last.psnr:.2f} dB and SSIM {last.ssim:.3f} on held-out patients, "
        f"where the input has {last.input_psnr:.2f} dB and {last.input_ssim:.3f}."
    )
    print(f"It learned from {training_set.way}. It was scored on {training_set.reference}.")
    if likeness := describe(out).history[-1].likeness:
        before, after = likeness["input"], likeness["output"]
        print(
            f"The held-out real frames' greys were {before['greys']:.1f} levels from the cart's, and are now "
            f"{after['greys']:.1f}. Their grain was {before['grain']:.0%} off, and is now "
            f"{after['grain']:.0%}."
        )
    pictures = ["curves.png", "samples.png", *(["probe-fit.png"] if training_set.fit else [])]
    print(f"See {', '.join(pictures)} in {workdir}.")
    verdict = verdict_on(ModelFile.find(out))
    print(verdict)
    if verdict and not verdict.passed:
        print(
            "As it is, a build will not deploy it. Train it for more steps, or start from the shipped "
            "weights with `sonoflow train --pretrained`."
        )
