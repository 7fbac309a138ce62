"""`sonoflow evaluate`: how much sharper a model makes an image, and what it invents and harms."""

import json
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from sonoflow.board.errors import UsageError
from sonoflow.cli.options import Build, On, Preset, Range, Strength, Virtual

if TYPE_CHECKING:
    from sonoflow.flow.engines.engine import Enhancer
    from sonoflow.model.evaluation.folder import Evaluation
    from sonoflow.model.evaluation.targets import Reading, Targets


def evaluate(
    folder: Annotated[
        Path | None,
        Argument(
            metavar="[DIR]",
            exists=True,
            file_okay=False,
            help="Also score the model on this folder of image pairs or high-quality scans.",
        ),
    ] = None,
    models: Annotated[
        list[str] | None,
        Option(
            "--model",
            metavar="NAME|FILE",
            help="Measure this shipped model, checkpoint or ONNX file. Repeat it to compare several.",
            show_default="ssc-unet",
        ),
    ] = None,
    build: Build = None,
    on: On = None,
    virtual: Virtual = False,
    pixel_range: Range = None,
    strength: Strength = 1.0,
    preset: Preset = None,
    seed: Annotated[
        int,
        Option(
            min=0,
            metavar="N",
            help="Seed the simulated degradation of scans that have no low-quality partner.",
        ),
    ] = 0,
    with_harm: Annotated[
        bool,
        Option(
            "--harm/--no-harm",
            help="Measure resolution, hallucination and harm. --no-harm only scores the folder.",
        ),
    ] = True,
    picture: Annotated[
        Path | None,
        Option(
            metavar="FILE.png",
            dir_okay=False,
            help="Draw the phantom before and after, with its profiles, in this file.",
        ),
    ] = None,
    as_json: Annotated[
        bool, Option("--json", help="Print the results as JSON, with every frame's score.")
    ] = False,
) -> None:
    """Measure a model's resolution, hallucination and harm.

    Harm is damage to what should be preserved, such as lettering and small cysts. The model runs on a
    simulated phantom and on test images, so it needs no data of yours. Given a folder of scans, the command
    also reports PSNR and SSIM on them.

    \b
    Example:
      sonoflow evaluate --model ssc-unet
    """
    from sonoflow.cli.api import open_enhancer
    from sonoflow.cli.measurements import Measurements, print_tables
    from sonoflow.flow import layout
    from sonoflow.flow.engines.models import ModelFile
    from sonoflow.flow.scoring.verdict import learned_tone_in
    from sonoflow.model.console import tell
    from sonoflow.model.evaluation.folder import evaluate_folder
    from sonoflow.model.evaluation.harm import measure_harm
    from sonoflow.model.evaluation.verdict import judge
    from sonoflow.model.media.problems import Skipped

    if not (folder or with_harm or picture):
        raise UsageError("--no-harm leaves only the score, which needs a folder of scans.")
    names = list(dict.fromkeys(models or []))
    if len(names) > 1 and picture:
        raise UsageError("--picture draws one model. Give one --model, or use `sonoflow compare`.")
    engine = partial(open_enhancer, build=build, pixel_range=pixel_range, strength=strength, preset=preset)

    def measure(model: str | None, enhancer: "Enhancer") -> Measurements:
        tell(f"Evaluating {enhancer.description}")
        found = Measurements(model or "", enhancer.description)
        weights = build / layout.QONNX if build else ModelFile.find(model, pixel_range).path
        tone = None if preset else learned_tone_in(weights)  # a preset holds nothing but weights
        if folder:
            found.scores = evaluate_folder(folder, enhancer, skipped, seed=seed, tone=tone)
            _tell_of_the_reference(found.scores)
        # The host's exact arithmetic gives the core's bytes, far sooner than a simulation does.
        quick = stack.enter_context(engine(model=model, on="int")) if on in ("rtl", "board") else enhancer
        if with_harm:
            verdict = judge(quick, scale=quick.scale, tone=tone)
            found.targets, found.harm = verdict.targets, verdict.harm
            found.verdict = verdict if tone else None
            if verdict.targets and len(names) <= 1:
                found.filters = _filters_beside(verdict.targets)
            if found.scores:
                untoned = tone.left_out_of(quick) if tone else quick
                found.harm = measure_harm(untoned, found.scores.clean_tiles, scale=quick.scale)
        if picture:
            _draw(quick, picture)
        return found

    with Skipped() as skipped, ExitStack() as stack:
        asked: Sequence[str | None] = names or [None]
        enhancers = [stack.enter_context(engine(model=model, on=on, virtual=virtual)) for model in asked]
        for enhancer in enhancers:
            _check(enhancer, picture)
        results = list(map(measure, asked, enhancers))
        if as_json:
            facts = [found.to_json(skipped.messages) for found in results]
            print(json.dumps(facts if len(facts) > 1 else facts[0], indent=2, allow_nan=False))
        else:
            print_tables(results)


def _check(enhancer: "Enhancer", picture: Path | None) -> None:
    from sonoflow.model.media.picture import works_in_grey
    from sonoflow.model.media.signature import is_enhanced_scan, is_signed

    if not works_in_grey(enhancer):
        raise UsageError(
            "`evaluate` scores networks from a grey image to a grey image. "
            "For this one, a build's report gives its agreement with the float model."
        )
    if picture is None:
        return
    if enhancer.scale > 1:
        raise UsageError("--picture draws the targets, which are for a model that keeps the image's size.")
    if picture.suffix.lower() != ".png":
        raise UsageError(f"--picture writes a PNG file, so its name must end in .png, unlike {picture}.")
    if picture.exists() and not is_signed(picture):
        raise UsageError(f"{picture} exists and sonoflow did not write it, so it stays. Choose another name.")
    if is_enhanced_scan(picture):
        raise UsageError(f"{picture} is an enhanced scan, so it stays. Choose another name.")


def _filters_beside(targets: "Targets") -> "dict[str, Reading]":
    from pydantic import TypeAdapter

    from sonoflow.flow.runner.cache import cached
    from sonoflow.model.evaluation import filters
    from sonoflow.model.evaluation.targets import Reading

    kept, readings = round(targets.output.speckle / targets.input.speckle, 2), TypeAdapter(dict[str, Reading])
    return readings.validate_json(
        cached(
            "filters",
            f"{kept}.json",
            filters.__name__,
            lambda: readings.dump_json(filters.read_filters(kept)),
        )
    )


def _draw(enhancer: "Enhancer", picture: Path) -> None:
    from sonoflow.model.console import tell
    from sonoflow.model.evaluation.target_picture import draw_targets
    from sonoflow.model.writing import replacing

    with replacing(picture) as temporary:
        draw_targets(enhancer, temporary)
    tell(f"The picture of the targets is {picture}")


def _tell_of_the_reference(result: "Evaluation") -> None:
    from sonoflow.model.console import tell

    for name in result.unpaired:
        tell(f"Not scored: {name} has no partner in a low_quality folder.")
    tell(f"The reference is {result.reference}.")
    if misaligned := [frame.name for frame in result.frames if frame.misaligned]:
        tell(
            f"{len(misaligned)} of the {result.images} pairs do not line up, such as {misaligned[0]}. Their "
            "PSNR and SSIM reward blurring and say little of the model. Evaluate on the high_quality folder "
            "alone, or go by the other figures."
        )
