"""`sonoflow evaluate`: how much sharper a model makes an image, and what it invents and harms."""

import json
from contextlib import ExitStack
from dataclasses import asdict, dataclass, fields, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from sonoflow.board.errors import UsageError
from sonoflow.cli.options import Build, Model, On, Preset, Range, Strength, Virtual

if TYPE_CHECKING:
    from sonoflow.flow.engines.engine import Enhancer
    from sonoflow.model.evaluation.folder import Evaluation
    from sonoflow.model.evaluation.harm import Harm
    from sonoflow.model.evaluation.targets import Reading, Targets
    from sonoflow.model.evaluation.verdict import Verdict


@dataclass
class Measurements:
    """Each is None if it was not asked for, or does not apply to the model."""

    scores: "Evaluation | None" = None
    targets: "Targets | None" = None
    filters: "dict[str, Reading] | None" = None
    harm: "Harm | None" = None
    verdict: "Verdict | None" = None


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
    model: Model = None,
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

    The model runs on a simulated phantom and on test images, so it needs no data of yours. Given a folder
    of scans, the command also reports PSNR and SSIM on them.

    \b
    Example:
      sonoflow evaluate --model ssc-unet
    """
    from sonoflow.cli.api import open_enhancer
    from sonoflow.flow import layout
    from sonoflow.flow.engines.models import ModelFile
    from sonoflow.flow.scoring.verdicts import background_in
    from sonoflow.model.console import tell
    from sonoflow.model.evaluation.folder import evaluate_folder
    from sonoflow.model.evaluation.verdict import harm_of, judge
    from sonoflow.model.media.problems import Skipped

    if not (folder or with_harm or picture):
        raise UsageError("--no-harm leaves only the score, which needs a folder of scans.")
    engine = partial(
        open_enhancer, model=model, build=build, pixel_range=pixel_range, strength=strength, preset=preset
    )
    with Skipped() as skipped, ExitStack() as stack:
        enhancer, found = stack.enter_context(engine(on=on, virtual=virtual)), Measurements()
        _check(enhancer, picture)
        tell(f"Evaluating {enhancer.description}")
        weights = build / layout.QONNX if build else ModelFile.find(model, pixel_range).path
        background = None if preset else background_in(weights)  # a preset holds nothing but weights
        if folder:
            found.scores = evaluate_folder(folder, enhancer, skipped, seed=seed, background=background)
            _tell_of_the_reference(found.scores)
        # The host's exact arithmetic gives the core's bytes, far sooner than a simulation does.
        quick = stack.enter_context(engine(on="int")) if on in ("rtl", "board") else enhancer
        if with_harm:
            verdict = judge(quick, scale=quick.scale, background=background)
            found.targets, found.harm = verdict.targets, verdict.harm
            found.verdict = verdict if background else None
            found.filters = _filters_beside(verdict.targets) if verdict.targets else None
            if found.scores:
                found.harm = harm_of(quick, quick.scale, background, found.scores.clean_tiles)
        if picture:
            _draw(quick, picture)
        if as_json:
            extras = {"enhancer": enhancer.description, "skipped": skipped.messages}
            print(json.dumps(extras | _facts(found), indent=2, allow_nan=False))
        else:
            _print_tables(found)


def _check(enhancer: "Enhancer", picture: Path | None) -> None:
    from sonoflow.model.media.signature import is_enhanced_scan, is_signed

    if enhancer.classes or (enhancer.channels_in, enhancer.channels_out) != (1, 1):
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


def _facts(found: Measurements) -> dict[str, Any]:
    from sonoflow.model.evaluation.folder import Evaluation

    scores = asdict(found.scores) if found.scores else {field.name: None for field in fields(Evaluation)}
    del scores["clean_tiles"]
    return {
        "targets": found.targets and asdict(found.targets),
        "filters": found.filters and {name: asdict(reading) for name, reading in found.filters.items()},
        "harm": found.harm and asdict(found.harm),
        "verdict": found.verdict and found.verdict.summary(),
        **scores,
    }


def _print_tables(found: Measurements) -> None:
    import rich
    from rich.table import Column, Table

    from sonoflow.model.evaluation.limits import Check, checks_of

    def print_table(title: str, headings: list[str], rows: list[list[str]]) -> None:
        table = Table(title, *(Column(heading, justify="right") for heading in headings))
        for row in rows:
            table.add_row(*row)
        rich.print(table)

    def print_checks(title: str, checks: list[Check]) -> None:
        rows = [[c.label, c.measured, c.allowed if c.passed else f"{c.allowed}: missed"] for c in checks]
        print_table(title, ["measured", "limit"], rows)

    if targets := found.targets:
        rows = [
            [f"{each.label}, {each.unit}", f"{each.input:.1f}", f"{each.output:.1f}", f"{each.ratio:.2f}"]
            for each in targets.changes()
        ]
        for reading in (filters := found.filters or {}).values():
            for row, each in zip(rows, replace(targets, output=reading).changes(), strict=True):
                row.append(f"{each.output:.1f}")
        print_table("Sharpness, on simulated targets", ["input", "output", "ratio", *filters], rows)
        if filters:
            print("The classical filters are set to leave as much speckle as the model does.")
        print_checks("Invention, on simulated tissue", checks_of(targets.invention))
    if found.harm:
        print_checks(f"Harm, on {'these' if found.scores else 'the example'} scans", checks_of(found.harm))
    if found.scores:
        before, after = found.scores.input, found.scores.output
        rows = [
            ["input", f"{before.psnr:.2f}", f"{before.ssim:.3f}"],
            ["output", f"{after.psnr:.2f}", f"{after.ssim:.3f}"],
            ["change", f"{after.psnr - before.psnr:+.2f}", f"{after.ssim - before.ssim:+.3f}"],
        ]
        print_table(f"Score, the mean of {found.scores.images}", ["PSNR, dB", "SSIM"], rows)
    if found.verdict:
        print(found.verdict)
