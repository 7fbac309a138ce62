"""`sonoflow study`: a paper's comparison and ablation, cross-validated on the user's scans."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from sonoflow.board.errors import UsageError
from sonoflow.cli.learning import Data, FormerPreset, NamedRecipe, Seed, Settings, Steps, adjusted

FORMAT = 1
PHANTOM_SEED = 2**31  # far from the seeds that people give `sonoflow phantoms` for training


def study(
    paper: Annotated[
        Literal["ssc-unet", "rdc-gan"], Argument(help="Repeat the study of this network's paper.")
    ],
    data: Data,
    out: Annotated[
        Path,
        Option(
            file_okay=False,
            metavar="DIR",
            help="Write the results to this new folder, or resume the study that is in it.",
        ),
    ],
    folds: Annotated[
        int, Option(min=2, metavar="N", help="Split the patients into this many cross-validation folds.")
    ] = 5,
    recipe_name: NamedRecipe = "default",
    steps: Steps = None,
    seed: Seed = None,
    settings: Settings = None,
    _: FormerPreset = None,
) -> None:
    """Repeat a paper's comparison and ablation on your scans.

    Each network is cross-validated over the patients. To resume an interrupted study, give the same command
    again.
    """
    runs = out / "study-runs"
    if out.exists() and any(out.iterdir()) and not runs.is_dir():
        raise UsageError(f"{out} holds other files. A study needs a new or empty folder.")

    import json
    from dataclasses import asdict

    import rich

    from sonoflow.model.data.dataset import load_folds
    from sonoflow.model.media.files import mark_output
    from sonoflow.model.media.problems import Skipped
    from sonoflow.model.simulation.phantoms.pairs import KINDS, simulate
    from sonoflow.model.study import methods, results
    from sonoflow.model.study.cross_validation import cross_validate

    recipe = adjusted(methods.study_recipe(paper, recipe_name), settings, steps=steps, seed=seed)
    enlarges, skipped = paper == "rdc-gan", Skipped()
    splits = load_folds(data, folds, seed=recipe.seed, scale=4 if enlarges else 1, skipped=skipped)
    mark_output(out, data)
    runs.mkdir(exist_ok=True)
    table, record, figure = out / "table.md", out / "results.json", out / "line-profile.png"
    for stale in (table, record, figure):
        stale.unlink(missing_ok=True)

    if enlarges:
        compared = methods.enlargement_methods(recipe, recipe_name)
        rows = cross_validate(compared, splits, scale=4, phantoms=[], workdir=runs)
    else:
        phantoms = [simulate(index, seed=PHANTOM_SEED) for index in range(2 * len(KINDS))]
        compared = methods.enhancement_methods(recipe)
        rows = cross_validate(compared, splits, scale=1, phantoms=phantoms, workdir=runs)
        results.draw_line_profile(rows, phantoms[-1], figure)

    scans = [scan for _, held_out in splits for scan in held_out]
    patients = len({scan.patient for scan in scans})
    caption = (
        f"Mean ± standard deviation of {folds} folds: {len(scans)} scans of {patients} patients, "
        f"{recipe.steps} steps of {recipe.batch} patches of side {recipe.patch}."
    )
    table.write_text(f"{results.markdown_table(rows)}\n{caption}\n", encoding="utf-8")
    plan = {"format": FORMAT, "paper": paper, "preset": recipe_name, "recipe": asdict(recipe)}
    record.write_text(json.dumps(plan | {"folds": {row.name: row.folds for row in rows}}, indent=1))
    rich.print(results.terminal_table(rows), caption)
    print(f"The results are in {out}.")
    skipped.fail_if_any()
