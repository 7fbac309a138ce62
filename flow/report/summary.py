"""The statements that the page and the terminal both make, each with what it rests on."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sonoflow.flow.scoring.acceptance import ACCEPTED
from sonoflow.hw.boards.resources import LABELS
from sonoflow.model.evaluation.harm import Harm
from sonoflow.model.evaluation.limits import Check, checks_of
from sonoflow.model.evaluation.scoring import EQUAL_DB
from sonoflow.model.evaluation.targets import Targets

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
    reserved: float
    left: float  # of the part, after the reserve

    @property
    def failed(self) -> bool:
        return self.used > self.budget


def number(value: float) -> str:
    return f"{value:,.10g}"


def title(report: Report) -> str:
    sizes = dict.fromkeys("{}×{}".format(*report[key]) for key in ("frame", "output_frame"))
    return f"{report['model']} on {report['board']}, {' to '.join(sizes)} at {report['clock_mhz']:g} MHz"


def ports(report: Report) -> str:
    """The core's interface, in sentences."""
    sentences = ["It takes whole frames from a DMA."]
    if pixels := report["pixels_per_beat"]:
        sentences = [f"It takes AXI4-Stream video, {pixels} {'pixel' if pixels == 1 else 'pixels'} a beat."]
    if report["pixel_bits"] > 8:
        sentences.append(f"A pixel has {report['pixel_bits']} bits.")
    if report["mask"]:
        sentences.append("It takes a mask.")
    if report["network_frame"] != report["frame"]:
        sentences.append("It pads each frame to {}×{} for the network.".format(*report["network_frame"]))
    if report["classes"]:
        sentences.append(f"It gives a map of {report['classes']} classes.")
    elif report["channels"] != [1, 1]:
        sentences.append(
            "Its pixels have {} channels going in and {} coming out.".format(*report["channels"])
        )
    sentences.append("It loads presets." if report["loadable"] else "Its weights are fixed.")
    return " ".join(sentences)


def targets(report: Report) -> Targets | None:
    measured = report["quality"] and report["quality"]["targets"]
    return Targets.from_json(measured) if measured else None


def sharpness(report: Report) -> list[Figure]:
    """What a reader of ultrasound asks first."""
    measured = targets(report)
    return [
        Figure(
            each.label,
            f"{each.output:.1f}",
            f"{each.unit}, from the input's {each.input:.1f}, on a simulated phantom",
        )
        for each in (measured.changes()[:4] if measured else [])
    ]


def verdict(report: Report) -> list[str]:
    """A sentence, and then one for each figure that missed its limit."""
    if report["verdict"] is None:
        return ["sonoflow did not train this network, so it holds it to no limits of invention or harm."]
    heading, *misses = (line.strip() for line in report["verdict"]["text"].splitlines())
    return [f"{heading} {ACCEPTED}" if report["provenance"]["accepted_harm"] else heading, *misses]


def headlines(report: Report) -> list[Figure]:
    rtl, quality = report["rtl"], report["quality"]
    if rtl:
        wrong, video = rtl["mismatched_pixels"], rtl["video"]
        # Frames sent back to back queue in a video core's line buffer, which a scanner's never do.
        latency = video["latency_lines"] * video["line_cycles"] if video else rtl["latency_cycles"]
        figures = [
            Figure("Frame rate", f"{rtl['fps']:,.1f} fps", f"simulated, {rtl['cycles_per_frame']:,} cycles"),
            Figure(
                "Latency", f"{latency / report['clock_mhz'] / 1000:.2f} ms", "simulated, to the first pixel"
            ),
            Figure("Mismatched pixels", f"{wrong:,}", f"simulated, {rtl['frames']} frames", failed=wrong > 0),
        ]
        if busy := rtl["dsp_utilization"]:
            figures.append(Figure("DSP utilisation", f"{busy:.1%}", "their useful MACs in simulated cycles"))
        figures += _scanner_figures(report)
    else:
        figures = [
            Figure("Frame rate", f"{report['predicted']['fps']:,.1f} fps", "calculated, not simulated")
        ]
    if (utmost := report["predicted"]["utmost"]) and utmost["fps"] > report["predicted"]["fps"]:
        basis = f"calculated, with --fps: it takes {_cost(utmost)}, and is harder to route"
        figures.append(Figure("The most that fits", f"{utmost['fps']:,.1f} fps", basis))
    if timing := report["timing"]:
        basis = f"estimated, for at most {timing['estimated_mhz']:.0f} MHz"
        figures.append(
            Figure("Longest path", f"{timing['estimated_ns']:.1f} ns", basis, misses_clock(report))
        )
    core = report["power"]
    basis = f"estimated, at {core['fps']:,.0f} fps: {core['mj_per_frame']:.1f} mJ a frame"
    basis += f". The part leaks {core['static_mw']:.0f} mW more" if core["static_mw"] else ""
    figures.append(Figure("The core's power", f"{core['core_mw']:,.0f} mW", basis))
    if quality:
        figures.append(_quality(quality))
    if vivado := report["vivado"]:
        slack = vivado["slack_ns"]
        figures.append(Figure("Timing slack", f"{slack:+.3f} ns", f"Vivado {vivado['version']}", slack < 0))
        power = vivado["power"]
        basis = f"Vivado's estimate for the chip, with {power['confidence'].lower()} confidence"
        figures.append(Figure("Power", f"{power['total_w']:.2f} W", basis))
    return figures


def units(report: Report) -> str:
    """Which matrix units the design has and why, and what the free choice would give."""
    chosen, cascades = report["units"], report["cascades"]
    homes = {"finn": "FINN's MVAU", "systolic": "the systolic unit", "depthwise": "the depthwise unit"}
    layers = ", ".join(f"{count} in {homes[kind]}" for kind, count in chosen["layers"].items() if count)
    sentences = [f"Convolutions: {layers or 'none'}, since {chosen['reason']}."]
    if cascaded := sum(int(length) * count for length, count in cascades.items()):
        sentences.append(
            f"{cascaded} DSPs are in {sum(cascades.values())} cascades, which fit the part's columns."
        )
    if (free := chosen["with_any"]) and free["resources"] != report["predicted"]["resources"]:
        sentences.append(f"--units any would give {free['fps']:,.1f} fps in {_cost(free)} (calculated).")
    return " ".join(sentences)


def _cost(prediction: Mapping[str, Any]) -> str:
    return "{lut:,} LUTs, {slices:,} slices, {bram36:g} BRAM36 and {dsp:,} DSPs".format_map(
        prediction["resources"]
    )


def _scanner_figures(report: Report) -> list[Figure]:
    figures = []
    if video := report["rtl"]["video"]:
        basis = f"simulated, {video['line_cycles']:,.0f} cycles, with {video['stalled_cycles']} stalls"
        figures += [
            Figure("Line period", f"{video['line_period_us']:,.1f} µs", basis),
            Figure(
                "Shortest line period",
                f"{video['shortest_line_us']:,.1f} µs",
                f"simulated, with {video['total_lines']} lines a frame",
            ),
            *(
                Figure(
                    f"For lines of {each['pixels']:,}",
                    f"{each['line_us']:,.1f} µs",
                    "the shortest period, simulated",
                )
                for each in reversed(video["shorter_lines"])
            ),
            Figure("Latency in lines", f"{video['latency_lines']:.1f}", "simulated, at the line period"),
        ]
    if cycles := report["rtl"]["load_cycles"]:
        basis = f"simulated, {report['preset_words']:,} words in {cycles:,} cycles"
        figures.append(Figure("Loading a preset", f"{cycles / report['clock_mhz'] / 1000:.2f} ms", basis))
    return figures


def _quality(quality: Mapping[str, Any]) -> Figure:
    if quality["int"]:
        before, after = quality["input"]["psnr"], quality["int"]["psnr"]
        pairs = "real" if quality["real_pairs"] else "simulated"
        basis = f"{after - before:+.2f} dB over the input, on {pairs} pairs"
        return Figure("PSNR", f"{after:.2f} dB", basis, after < before)
    if quality["class_agreement"] is not None:
        return Figure("Same class", f"{quality['class_agreement']:.2%}", "of the pixels, as the float model")
    return Figure("PSNR", f"{quality['int_vs_float_db']:.1f} dB", "against the float model")


def misses_clock(report: Report) -> bool:
    """Once Vivado has timed the design, the estimate no longer matters."""
    return bool(report["timing"]) and report["timing"]["margin"] < 0 and not report["vivado"]


def timing_verdict(report: Report) -> str:
    timing, period_ns = report["timing"], 1000 / report["clock_mhz"]
    path = (
        f"The longest path is estimated at {timing['estimated_ns']:.1f} ns in a period of {period_ns:.1f} ns"
    )
    if report["vivado"]:
        return f"{path}. Vivado's own analysis overrules the estimate."
    if misses_clock(report):
        return (
            f"{path}, so the design may miss {report['clock_mhz']:g} MHz. "
            f"By the estimate it meets --clock {timing['fastest_clock_mhz']:g}."
        )
    return f"{path}, which leaves {timing['margin']:.0%} in hand."


def usage(report: Report) -> list[Usage]:
    predicted, reserve = report["predicted"]["resources"], report["reserve"]
    used = report["resources"] or predicted
    left = {key: whole - reserve[key] for key, whole in report["available"].items()}
    # With a bitstream the count is of the whole overlay, DMA included, and that may fill all that is left.
    budget = left if report["bitstream"] else report["budget"]
    return [
        Usage(label, used[key], predicted[key], budget[key], reserve[key], left[key])
        for key, label in LABELS.items()
        if report["available"][key] or used[key]
    ]


def has_reserve(report: Report) -> bool:
    return any(report["reserve"].values())


def usage_basis(report: Report) -> str:
    return COUNTERS[report["resources"]["source"]] if report["resources"] else "calculated, not synthesised"


def scores(report: Report) -> dict[str, Mapping[str, float]]:
    quality = report["quality"] or {}
    baseline = "input" if report["frame"] == report["output_frame"] else "input, enlarged bicubically"
    labels = {"input": baseline, "float": "float model", "int": "accelerator"}
    return {label: quality[key] for key, label in labels.items() if quality.get(key)}


def invention(report: Report) -> list[Check]:
    measured = targets(report)
    return checks_of(measured.invention) if measured else []


def harm(report: Report) -> list[Check]:
    measured = report["quality"] and report["quality"]["harm"]
    return checks_of(Harm(**measured)) if measured else []


def bottleneck(report: Report) -> Mapping[str, Any]:
    return next(node for node in report["nodes"] if node["name"] == report["bottleneck"])


def likeness(decibels: float) -> str:
    return "exactly" if decibels == EQUAL_DB else f"to {decibels:.1f} dB"


def training_run(run: Mapping[str, Any]) -> str:
    """An entry of a checkpoint's history. Those of format 1 hold only the recipe."""
    steps = f"{run.get('steps', 'Some')} steps"
    if run.get("psnr") is None:
        return steps
    return f"{steps} on {run['way']}: from {run['input_psnr']:.2f} to {run['psnr']:.2f} dB, held out"
