"""`sonoflow evaluate`: PSNR and SSIM before and after enhancement, and the harm that it does."""

import json
from contextlib import ExitStack
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from sonoflow.board.errors import UsageError
from sonoflow.cli.options import Build, Model, On, Preset, Range, Strength, Virtual

if TYPE_CHECKING:
    from sonoflow.model.evaluation.folder import Evaluation
    from sonoflow.model.evaluation.harm import Harm


def evaluate(
    folder: Annotated[
        Path,
        Argument(metavar="DIR", exists=True, file_okay=False, help="Pairs, or high-quality scans alone."),
    ],
    model: Model = None,
    build: Build = None,
    on: On = None,
    virtual: Virtual = False,
    pixel_range: Range = None,
    strength: Strength = 1.0,
    preset: Preset = None,
    seed: Annotated[int, Option(min=0, help="For degrading scans that have no partner.")] = 0,
    with_harm: Annotated[
        bool, Option("--harm/--no-harm", help="Also measure changes to brightness, lettering and findings.")
    ] = True,
    as_json: Annotated[bool, Option("--json", help="Print JSON, with every frame's score.")] = False,
) -> None:
    """Score a model against high-quality scans, and measure the harm that it does."""
    from sonoflow.cli.api import open_enhancer
    from sonoflow.model.console import tell
    from sonoflow.model.evaluation.folder import evaluate_folder
    from sonoflow.model.evaluation.harm import measure_harm
    from sonoflow.model.media.problems import Skipped

    engine = partial(
        open_enhancer, model=model, build=build, pixel_range=pixel_range, strength=strength, preset=preset
    )
    with Skipped() as skipped, ExitStack() as stack:
        enhancer = stack.enter_context(engine(on=on, virtual=virtual))
        if enhancer.classes or (enhancer.channels_in, enhancer.channels_out) != (1, 1):
            raise UsageError(
                "`evaluate` scores networks from a grey image to a grey image. "
                "For this one, a build's report gives its agreement with the float model."
            )
        tell(f"Evaluating {enhancer.description}")
        result, harm = evaluate_folder(folder, enhancer, skipped, seed=seed), None
        if with_harm:
            # The host's exact arithmetic gives the core's bytes, far sooner than a simulation does.
            quick = stack.enter_context(engine(on="int")) if on in ("rtl", "board") else enhancer
            harm = measure_harm(quick, result.clean_tiles, scale=enhancer.scale)
        _tell_of_the_reference(result)
        if as_json:
            facts = {name: value for name, value in asdict(result).items() if name != "clean_tiles"}
            extras = {"enhancer": enhancer.description, "skipped": skipped.messages}
            print(json.dumps(extras | facts | {"harm": harm and asdict(harm)}, indent=2, allow_nan=False))
        else:
            _print_tables(result, harm)


def _tell_of_the_reference(result: "Evaluation") -> None:
    from sonoflow.model.console import tell

    for name in result.unpaired:
        tell(f"Not scored: {name} has no partner in a low_quality folder.")
    tell(f"The reference is {result.reference}.")
    if misaligned := [frame.name for frame in result.frames if frame.misaligned]:
        tell(
            f"{len(misaligned)} of the {result.images} pairs do not line up, such as {misaligned[0]}. Their "
            "PSNR and SSIM reward blurring and say little of the model. Evaluate on the high_quality folder "
            "alone, or go by the figures of harm."
        )


def _print_tables(result: "Evaluation", harm: "Harm | None") -> None:
    import rich
    from rich.table import Column, Table

    from sonoflow.model.evaluation.limits import checks_of

    before, after = result.input, result.output
    table = Table(
        f"mean of {result.images}", Column("PSNR, dB", justify="right"), Column("SSIM", justify="right")
    )
    table.add_row("input", f"{before.psnr:.2f}", f"{before.ssim:.3f}")
    table.add_row("output", f"{after.psnr:.2f}", f"{after.ssim:.3f}")
    table.add_row("change", f"{after.psnr - before.psnr:+.2f}", f"{after.ssim - before.ssim:+.3f}")
    rich.print(table)
    if harm:
        table = Table("on test images made from these scans", "measured", "limit")
        for row in checks_of(harm):
            table.add_row(row.label, row.measured, row.allowed if row.passed else f"{row.allowed}: missed")
        rich.print(table)
