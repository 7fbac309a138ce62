"""A build beside the same network in stock FINN nodes, and the speed of its engines on this machine."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from sonoflow.flow import layout
from sonoflow.flow.engines.networks import BuildFolder
from sonoflow.flow.scoring.demo import demo_inputs
from sonoflow.hw.boards import load_board
from sonoflow.hw.finn.stock.conversion import quietly, to_stock_nodes
from sonoflow.hw.finn.stock.own_folding import folded_by_finn
from sonoflow.hw.finn.stock.plan import plan
from sonoflow.hw.lowering.source import load_qonnx

HOST_FRAMES = 20


def compare(report: dict[str, Any], board_name: str, out: Path) -> list[dict[str, Any]]:
    """Our designs, and then stock FINN's two."""
    board, predicted, hertz = load_board(board_name), report["predicted"], report["clock_mhz"] * 1e6
    with quietly():
        stock = to_stock_nodes(load_qonnx(out / layout.QONNX), BuildFolder(out).design.graph.pixel_range)
        best, own = plan(stock, board).total, folded_by_finn(stock, board)
    utmost = predicted["utmost"]
    rows = [
        ("sonoflow", report["rtl"]["cycles_per_frame"], predicted["resources"]["dsp"], "simulated"),
        (
            "sonoflow, the most that fits",
            round(hertz / utmost["fps"]),
            utmost["resources"]["dsp"],
            "calculated",
        ),
        ("stock FINN, its SetFolding", *own, "FINN's estimate"),
        ("stock FINN, the best folding", best.cycles, best.dsp, "FINN's estimate"),
    ]
    return [
        {"name": name, "cycles_per_frame": cycles, "fps": hertz / cycles, "dsp": dsps, "basis": basis}
        for name, cycles, dsps, basis in rows
    ]


def time_host(out: Path) -> dict[str, float]:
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
