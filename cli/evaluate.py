"""`sonoflow evaluate`: PSNR and SSIM before and after enhancement."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from sonoflow.cli.options import Build, Model, On, Range, Virtual

if TYPE_CHECKING:
    from sonoflow.model.evaluation import Evaluation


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
    seed: Annotated[int, Option(min=0, help="For degrading scans that have no partner.")] = 0,
    as_json: Annotated[bool, Option("--json", help="Print JSON, with every frame's score.")] = False,
) -> None:
    """Score a model against high-quality scans, by PSNR and SSIM."""
    from sonoflow.cli.api import open_enhancer
    from sonoflow.model.console import tell
    from sonoflow.model.evaluation import evaluate_folder
    from sonoflow.model.media.problems import Skipped

    with Skipped() as skipped:
        with open_enhancer(
            model=model, build=build, on=on, virtual=virtual, pixel_range=pixel_range
        ) as enhancer:
            tell(f"Evaluating {enhancer.description}")
            result = evaluate_folder(folder, enhancer, skipped, seed=seed)
        for name in result.unpaired:
            tell(f"Not scored: {name} has no partner in a low_quality folder.")
        tell(f"The reference is {result.reference}.")
        if as_json:
            extras = {"enhancer": enhancer.description, "skipped": skipped.messages}
            print(json.dumps(extras | asdict(result), indent=2, allow_nan=False))
        else:
            _print_table(result)


def _print_table(result: "Evaluation") -> None:
    import rich
    from rich.table import Column, Table

    before, after = result.input, result.output
    table = Table(
        f"mean of {result.images}", Column("PSNR, dB", justify="right"), Column("SSIM", justify="right")
    )
    table.add_row("input", f"{before.psnr:.2f}", f"{before.ssim:.3f}")
    table.add_row("output", f"{after.psnr:.2f}", f"{after.ssim:.3f}")
    table.add_row("change", f"{after.psnr - before.psnr:+.2f}", f"{after.ssim - before.ssim:+.3f}")
    rich.print(table)
