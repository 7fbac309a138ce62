"""A build beside the DSP roof and FINN's own lowering, and the speed of its engines on this machine."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from sonoflow.flow import layout
from sonoflow.flow.demo import demo_inputs
from sonoflow.flow.networks import BuildFolder
from sonoflow.hw.boards import load_board
from sonoflow.hw.lowering.passes import lower
from sonoflow.hw.lowering.source import load_qonnx
from sonoflow.hw.plan import baselines

HOST_FRAMES = 20


def compare(report: dict[str, Any], board_name: str, out: Path) -> list[dict[str, Any]]:
    board, qonnx = load_board(board_name), load_qonnx(out / layout.QONNX)
    zero_inserted = lower(qonnx, insert_zeros=True)
    ours = baselines.Estimate(report["rtl"]["cycles_per_frame"], report["predicted"]["resources"]["dsp"])
    rows = [
        ("sonoflow", ours, "simulated"),
        ("DSP roof of FINN's unit", baselines.dsp_roof(lower(qonnx), board), "calculated"),
        ("zero insertion, FINN's SetFolding", baselines.folded_by_finn(zero_inserted, board), "calculated"),
        ("zero insertion, the best folding", baselines.folded_at_best(zero_inserted, board), "calculated"),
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
