"""`sonoflow bench`: our design beside the same network in stock FINN nodes, and the host's speed."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from sonoflow.cli.options import Board, Model


def bench(
    board: Board = "pynq-z2",
    model: Model = None,
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="Write the build to this folder.", show_default="build/BOARD-bench"),
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the results as JSON.")] = False,
) -> None:
    """Benchmark the default design against stock FINN.

    This builds and simulates the default design, and compares its frame rate with FINN's estimates for the
    same network and board. It also times the integer model and the simulator on this machine.
    """
    from sonoflow.cli import api
    from sonoflow.flow.engines.bench import compare, time_host

    out = out or Path(f"{api.default_out(board)}-bench")
    report = api.build_accelerator(board, model=model, out=out, until="simulate")
    assert report
    designs = compare(report, board, out)
    results = {
        **{key: report[key] for key in ("board", "model", "frame", "clock_mhz", "useful_macs_per_frame")},
        "designs": designs,
        "speedup_over_best_baseline": designs[0]["fps"] / max(design["fps"] for design in designs[2:]),
        "host": time_host(out),
    }
    if as_json:
        print(json.dumps(results, indent=2))
    else:
        _print_table(results)


def _print_table(results: dict[str, Any]) -> None:
    from rich.console import Console
    from rich.table import Column, Table

    console, host = Console(markup=False, highlight=False), results["host"]
    title = "{} on {}, {}×{} at {:g} MHz".format(
        results["model"], results["board"], *results["frame"], results["clock_mhz"]
    )
    table = Table(
        "", *(Column(name, justify="right") for name in ("cycles", "fps", "DSPs")), "cycles are", title=title
    )
    for row in results["designs"]:
        table.add_row(
            row["name"], f"{row['cycles_per_frame']:,}", f"{row['fps']:.1f}", str(row["dsp"]), row["basis"]
        )
    console.print(table)
    console.print(f"sonoflow makes {results['speedup_over_best_baseline']:.2f} times stock FINN's best rate.")
    console.print(
        "DSP counts are calculated. Stock FINN's designs were not built, and may not fit the part's LUTs. "
        "Nothing ran on a board."
    )
    console.print(
        f"Timed on this machine: --on int {host['int_fps']:.1f} fps, "
        f"--on rtl {host['rtl_seconds_per_frame']:.3g} s a frame."
    )
