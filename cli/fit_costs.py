"""`sonoflow fit-costs`: refits the solver's cost model."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sonoflow.board.errors import UsageError


def fit_costs(
    builds: Annotated[
        list[Path],
        Argument(
            metavar="BUILD...", help="Fit to these build folders, which must have reached the synth stage."
        ),
    ],
    out: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            dir_okay=False,
            help="Write the fitted costs to this file. The solver reads hw/ops/core/prices.json.",
        ),
    ] = None,
) -> None:
    """Refit the folding solver's cost model to Yosys's counts.

    Run this after you change an operator's RTL, so that the solver predicts its LUTs and flip-flops
    correctly.
    """
    from sonoflow.flow import layout
    from sonoflow.flow.results.synthesis import SynthesisResults
    from sonoflow.hw.backends.cost_fit import errors, fit_prices, samples_of
    from sonoflow.hw.ops.core.prices import PRICES, write_prices
    from sonoflow.hw.plan.design import Design

    samples = []
    for build in builds:
        if not (build / layout.SYNTHESIS_RESULTS).is_file():
            raise UsageError(
                f"{build} has no counts from Yosys. Run its build with `--until synth` or further."
            )
        counted = SynthesisResults.read(build / layout.SYNTHESIS_RESULTS).nodes
        design = Design.load(build / layout.DATAFLOW)
        samples += samples_of(design, counted)
    prices = fit_prices(samples)
    before, after = errors(samples, PRICES), errors(samples, prices)
    print(f"The error in the LUTs of {len(samples)} nodes, with the present prices and with the fitted ones:")
    for kind in before:
        print(f"  {kind:<14}{before[kind]:>7.1%}{after[kind]:>7.1%}")
    if out:
        write_prices(prices, out)
        print(f"Wrote {out}")
