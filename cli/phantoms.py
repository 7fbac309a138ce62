"""`sonoflow phantoms`: simulated pairs to train on, and an enhancer's score on them."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sonoflow.board.errors import UsageError
from sonoflow.cli.options import Build, Model, On


def phantoms(
    folder: Annotated[
        Path,
        Argument(metavar="DIR", help="Write the pairs to this new folder. With --score, read them from it."),
    ],
    count: Annotated[
        int,
        Option(
            min=5, metavar="N", help="Simulate this many pairs. Every five cover all the kinds of phantom."
        ),
    ] = 50,
    seed: Annotated[
        int,
        Option(min=0, metavar="N", help="Seed the phantoms. Use different seeds for training and testing."),
    ] = 0,
    score: Annotated[
        bool,
        Option(
            "--score", help="Measure the cysts and point targets in the folder, before and after enhancement."
        ),
    ] = False,
    model: Model = None,
    build: Build = None,
    on: On = None,
    as_json: Annotated[bool, Option("--json", help="Print the score as JSON.")] = False,
) -> None:
    """Simulate image pairs of phantoms, or score a model on them.

    The phantoms have cysts, point targets or fetus-like shapes. Each pair has a low-quality and a
    high-quality image, which `sonoflow train --data` can learn from.

    \b
    Example:
      sonoflow phantoms pairs --count 200
    """
    if not score and (model or build or on or as_json):
        raise UsageError("--model, --build, --on and --json need --score.")
    if score:
        print_score(folder, model=model, build=build, on=on, as_json=as_json)
        return

    from tqdm import trange

    from sonoflow.model.simulation.phantoms.pairs import save_phantoms, simulate

    save_phantoms(
        (simulate(index, seed=seed) for index in trange(count, desc="Simulating", disable=None)), folder
    )
    print(f"Wrote {count} pairs and their targets' positions to {folder}.")


def print_score(
    folder: Path, *, model: str | None, build: Path | None, on: str | None, as_json: bool
) -> None:
    import json
    from dataclasses import asdict, astuple

    import rich
    from rich.table import Table
    from tqdm import tqdm

    from sonoflow.cli.api import open_enhancer
    from sonoflow.model.simulation.phantoms.pairs import load_phantoms
    from sonoflow.model.simulation.phantoms.score import score

    pairs = load_phantoms(folder)
    with open_enhancer(model=model, build=build, on=on) as enhance:
        if enhance.scale != 1:
            raise UsageError(
                f"Phantoms score models that keep the size. This one upsamples {enhance.scale}×."
            )
        outputs = [enhance(pair.low) for pair in tqdm(pairs, desc="Enhancing", disable=None)]
    scores = {
        "input": score(pairs, [pair.low for pair in pairs]),
        "output": score(pairs, outputs),
        "reference": score(pairs, [pair.high for pair in pairs]),
    }
    if as_json:
        print(json.dumps({"images": len(pairs), **scores}, default=asdict, indent=2))
        return
    table = Table("", "cyst gCNR", "contrast resolution", "point width at -6 dB, mm", "point FWHM, mm")
    for name, figures in scores.items():
        table.add_row(name, *(f"{figure:.3f}" for figure in astuple(figures)))
    print(f"{len(pairs)} phantoms, enhanced by {enhance.description}")
    rich.print(table)
