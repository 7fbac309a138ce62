"""The statements that the page and the terminal both make, each with what it rests on."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sonoflow.hw.boards.resources import LABELS

Report = Mapping[str, Any]
COUNTERS = {"yosys": "counted by Yosys", "vivado": "counted by Vivado"}
NOT_ON_HARDWARE = "No figure in this report was measured on a board."


@dataclass(frozen=True)
class Figure:
    label: str
    value: str
    basis: str
    failed: bool = False


@dataclass(frozen=True)
class Usage:
    label: str
    used: float
    predicted: float
    budget: float
    available: float

    @property
    def failed(self) -> bool:
        return self.used > self.budget


def number(value: float) -> str:
    return f"{value:,.10g}"


def title(report: Report) -> str:
    sizes = dict.fromkeys("{}×{}".format(*report[key]) for key in ("frame", "output_frame"))
    return f"{report['model']} on {report['board']}, {' to '.join(sizes)} at {report['clock_mhz']:g} MHz"


def headlines(report: Report) -> list[Figure]:
    rtl, quality = report["rtl"], report["quality"]
    if rtl:
        wrong, latency = rtl["mismatched_pixels"], rtl["latency_cycles"]
        figures = [
            Figure("Frame rate", f"{rtl['fps']:,.1f} fps", f"simulated, {rtl['cycles_per_frame']:,} cycles"),
            Figure(
                "Latency", f"{latency / report['clock_mhz'] / 1000:.2f} ms", "simulated, to the first pixel"
            ),
            Figure("Mismatched pixels", f"{wrong:,}", f"simulated, {rtl['frames']} frames", failed=wrong > 0),
            Figure("DSP utilisation", f"{rtl['dsp_utilization']:.1%}", "useful MACs in simulated cycles"),
        ]
    else:
        figures = [
            Figure("Frame rate", f"{report['predicted']['fps']:,.1f} fps", "calculated, not simulated")
        ]
    if quality:
        before, after = quality["input"]["psnr"], quality["int"]["psnr"]
        figures.append(Figure("PSNR", f"{after:.2f} dB", f"{after - before:+.2f} dB against the input"))
    if vivado := report["vivado"]:
        slack = vivado["slack_ns"]
        figures.append(Figure("Timing slack", f"{slack:+.3f} ns", f"Vivado {vivado['version']}", slack < 0))
    return figures


def usage(report: Report) -> list[Usage]:
    predicted = report["predicted"]["resources"]
    used = report["resources"] or predicted
    # Vivado counts the whole design, DMA included, and that may fill the part.
    budget = report["available" if used.get("source") == "vivado" else "budget"]
    return [
        Usage(label, used[key], predicted[key], budget[key], report["available"][key])
        for key, label in LABELS.items()
        if report["available"][key] or used[key]
    ]


def usage_basis(report: Report) -> str:
    return COUNTERS[report["resources"]["source"]] if report["resources"] else "calculated, not synthesised"


def scores(report: Report) -> dict[str, Mapping[str, float]]:
    quality = report["quality"] or {}
    baseline = "input" if report["frame"] == report["output_frame"] else "input, enlarged bicubically"
    labels = {"input": baseline, "float": "float model", "int": "accelerator"}
    return {label: quality[key] for key, label in labels.items() if quality.get(key)}


def bottleneck(report: Report) -> Mapping[str, Any]:
    return next(node for node in report["nodes"] if node["name"] == report["bottleneck"])
