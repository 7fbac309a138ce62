"""What the commands that train a network share: their options, and how they begin and end."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sonoflow.board.errors import UsageError
from sonoflow.model.training.recipe import Recipe, RecipeName

if TYPE_CHECKING:
    from sonoflow.model.data.training_set import TrainingSet
    from sonoflow.model.training.validation import Point

Data = Annotated[
    list[Path],
    typer.Option(
        exists=True,
        file_okay=False,
        metavar="DIR",
        help="Learn from the scans in this folder. It may hold pairs in low_quality/ and "
        "high_quality/, high-quality scans alone, or a handheld's frames in low_quality/. Repeat "
        "the option for more folders.",
    ),
]
Out = Annotated[
    Path, typer.Option(dir_okay=False, metavar="FILE", help="Write the checkpoint to this .safetensors file.")
]
Steps = Annotated[
    int | None,
    typer.Option(metavar="N", help="Train for this many batches, in place of the recipe's number."),
]
Seed = Annotated[
    int | None, typer.Option(metavar="N", help="Seed the random initial weights and the choice of batches.")
]
Settings = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="NAME=VALUE",
        help="Change one setting of the training recipe, such as patch=96. Repeat the option for more.",
    ),
]
Workdir = Annotated[
    Path | None,
    typer.Option(
        file_okay=False,
        metavar="DIR",
        help="Keep the training curves, the sample pictures and the state for resuming in this folder.",
        show_default="OUT.run",
    ),
]
NamedRecipe = Annotated[
    RecipeName,
    typer.Option("--recipe", help="Train with sonoflow's layers and settings, or with the paper's."),
]


def refuse_preset(name: str | None) -> None:
    if name is not None:
        raise UsageError(f"Training's --preset is now called --recipe. Give --recipe {name}.")


FormerPreset = Annotated[str | None, typer.Option("--preset", hidden=True, callback=refuse_preset)]


def adjusted(recipe: Recipe, settings: list[str] | None, **options: int | None) -> Recipe:
    """With the user's `--set NAME=VALUE`, and with those of the other options that were given."""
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
    from sonoflow.model.networks.checkpoint import check_output

    check_output(out)
    workdir = workdir or out.with_name(f"{out.name}.run")
    try:
        mark_output(workdir, data)
        out.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"Cannot make the folder {error.filename}: {error.strerror}.") from None
    return workdir


def summarise(curve: "list[Point]", training_set: "TrainingSet", out: Path, workdir: Path) -> None:
    from sonoflow.flow.engines.models import ModelFile
    from sonoflow.flow.scoring.verdict import verdict_on
    from sonoflow.model.networks.checkpoint import describe
    from sonoflow.model.training.processes import is_leader

    if not is_leader():
        return
    if training_set.holds_out:
        last = curve[-1]
        print(
            f"Wrote {out}: {last.psnr:.2f} dB and SSIM {last.ssim:.3f} on held-out patients, "
            f"where the input has {last.input_psnr:.2f} dB and {last.input_ssim:.3f}."
        )
        print(f"It learned from {training_set.way}. It was scored on {training_set.reference}.")
    else:
        print(f"Wrote {out}. It has no held-out score, for the reason given before the training began.")
        print(f"It learned from {training_set.way}.")
    if likeness := describe(out).history[-1].likeness:
        before, after = likeness["input"], likeness["output"]
        print(
            f"The held-out real frames' greys were {before['greys']:.1f} levels from the cart's, and are now "
            f"{after['greys']:.1f}. Their speckle texture was {before['grain']:.0%} off, and is now "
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
