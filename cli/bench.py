"""`sonoflow bench`: our design beside the DSP roof and FINN's own lowering, and the host's speed."""

import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from sonoflow.cli.options import Board, Model

HOST_FRAMES = 20


def bench(
    board: Board = "pynq-z2",
    model: Model = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="For the design.", show_default="build/BOARD-bench")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Compare the fastest design with the DSP roof and with two baselines that insert zeros."""
    from sonoflow.cli import api

    out = out or Path(f"{api.default_out(board)}-bench")
    report = api.build_accelerator(board, model=model, out=out, until="simulate")
    assert report
    designs = _compare(report, board, out)
    results = {
        **{key: report[key] for key in ("board", "model", "frame", "clock_mhz", "useful_macs_per_frame")},
        "designs": designs,
        "speedup_over_best_baseline": designs[0]["fps"] / max(design["fps"] for design in designs[2:]),
        "host": _time_host(out),
    }
    if as_json:
        print(json.dumps(results, indent=2))
    else:
        _print_table(results)


def _compare(report: dict[str, Any], board_name: str, out: Path) -> list[dict[str, Any]]:
    from sonoflow.flow import layout
    from sonoflow.hw.boards import load_board
    from sonoflow.hw.lowering.passes import lower
    from sonoflow.hw.lowering.source import load_qonnx
    from sonoflow.hw.plan import baselines

    board, qonnx = load_board(board_name), load_qonnx(out / layout.QONNX)
    zero_inserted = lower(qonnx, insert_zeros=True)
    ours = baselines.Estimate(report["rtl"]["cycles_per_frame"], report["predicted"]["resources"]["dsp"])
    rows = [
        ("sonoflow", ours, "simulated"),
        ("DSP roof", baselines.dsp_roof(lower(qonnx), board), "calculated"),
        ("zero insertion, FINN's SetFolding", baselines.folded_by_finn(zero_inserted, board), "calculated"),
        ("zero insertion, our solver", baselines.folded_by_solver(zero_inserted, board), "calculated"),
    ]
    hertz = report["clock_mhz"] * 1e6
    return [
        {
            "name": name,
            "cycles_per_frame": row.cycles,
            "fps": hertz / row.cycles,
            "dsp": row.dsps,
            "basis": basis,
        }
        for name, row, basis in rows
    ]


def _time_host(out: Path) -> dict[str, float]:
    from sonoflow.flow.engines import BuildFolder
    from sonoflow.flow.frames import demo_inputs

    built = BuildFolder(out)
    frames = demo_inputs(built.geometry, HOST_FRAMES)

    def seconds_a_frame(enhance: Callable[..., object], count: int) -> float:
        started = time.perf_counter()
        for frame in frames[:count]:
            enhance(frame)
        return (time.perf_counter() - started) / count

    with built.simulated() as simulator:
        return {
            "int_fps": 1 / seconds_a_frame(built.integer(), HOST_FRAMES),
            "rtl_seconds_per_frame": seconds_a_frame(simulator, 1),
        }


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
    console.print(
        f"sonoflow makes {results['speedup_over_best_baseline']:.2f} times the better baseline's rate."
    )
    console.print(
        "DSP counts are calculated. The baselines' cycles are FINN's own estimates. Nothing ran on a board."
    )
    console.print(
        f"Timed on this machine: --on int {host['int_fps']:.1f} fps, "
        f"--on rtl {host['rtl_seconds_per_frame']:.3g} s a frame."
    )
