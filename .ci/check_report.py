"""Holds the default PYNQ-Z2 build to the figures that the README promises."""

import sys
from pathlib import Path

from sonoflow.flow.report.model import LayerCounts, Report
from sonoflow.hw.emit.shell import BLOCK_DESIGN_SLICES

report = Report.read(Path(sys.argv[1]))
rtl, counted, predicted, timing = report.rtl, report.resources, report.predicted, report.timing


def near(prediction: float, found: float, share: float) -> bool:
    return abs(prediction - found) <= share * found


promises = {
    "three exact frames of 640×480": rtl.frames >= 3
    and not rtl.mismatched_pixels
    and report.frame == (640, 480),
    "140 fps at 100 MHz": rtl.fps >= 140 and report.clock_mhz == 100,
    "the first pixel within 3 ms": rtl.latency_cycles <= 300_000,
    "all seven layers in FINN's MVAU": report.units.layers == LayerCounts(finn=7, systolic=0, depthwise=0),
    "no cascade of DSPs to place": not report.cascades,
    "at most 70% of the slices, with the block design": counted.slices + BLOCK_DESIGN_SLICES
    <= 0.7 * report.available.slices,
    "280 fps within reach of --fps, by calculation": predicted.utmost.fps >= 280,
    "within the budget": all(getattr(counted, name) <= limit for name, limit in vars(report.budget).items()),
    "cycles predicted to 3%": near(predicted.cycles_per_frame, rtl.cycles_per_frame, 0.03),
    "DSPs predicted exactly": predicted.resources.dsp == counted.dsp,
    "LUTs, slices and BRAM predicted to 10%": all(
        near(getattr(predicted.resources, name), getattr(counted, name), 0.1)
        for name in ("lut", "slices", "bram36")
    ),
    "25% of the period in hand, by the estimate": timing.estimated_ns <= 7.5,
    "50 dB from Brevitas": report.quality.int_vs_brevitas_db >= 50,
    "every check passed that needs no Vivado or board": all(
        check.status == "passed" for check in report.checks if check.name not in ("vivado", "board")
    ),
}
for promise, kept in promises.items():
    print("kept  " if kept else "BROKEN", promise)
sys.exit(not all(promises.values()))
