"""The statements that the page and the terminal both make, each with what it rests on."""

from dataclasses import dataclass, fields

from sonoflow.flow.report.model import Alternative, Node, Report, Simulated
from sonoflow.flow.report.usage import fits, fullest, usage_basis
from sonoflow.flow.results.score import LimitResult
from sonoflow.model.evaluation.harm import Harm
from sonoflow.model.evaluation.scoring import EQUAL_DB, Score
from sonoflow.model.evaluation.targets import Hallucination
from sonoflow.model.networks.runs import Run

NOT_A_MEDICAL_DEVICE = "This is not a medical device. Do not diagnose from its output."
NOT_ON_HARDWARE = "No figure in this report was measured on a board."


@dataclass(frozen=True)
class Figure:
    label: str
    value: str
    basis: str
    failed: bool = False


def title(report: Report) -> str:
    sizes = dict.fromkeys(f"{width}×{height}" for width, height in (report.frame, report.output_frame))
    return f"{report.model} on {report.board}, {' to '.join(sizes)} at {report.clock_mhz:g} MHz"


def outcome(report: Report) -> str:
    """Whether the design fits, and how fast it is."""
    if report.resources:
        fit = "fits" if fits(report) else "does not fit"
    else:
        fit = "is predicted to fit" if fits(report) else "is predicted not to fit"
    if report.rtl:
        return f"The design {fit}, and runs at {report.rtl.fps:,.1f} fps in simulation."
    return f"The design {fit}, and is predicted to run at {report.predicted.fps:,.1f} fps."


def ports(report: Report) -> str:
    sentences = ["It takes whole frames from a DMA."]
    if pixels := report.pixels_per_beat:
        sentences = [f"It takes AXI4-Stream video, {pixels} {'pixel' if pixels == 1 else 'pixels'} per beat."]
    if report.pixel_bits > 8:
        sentences.append(f"A pixel has {report.pixel_bits} bits.")
    if report.mask:
        sentences.append("It takes a mask in tuser.")
    if report.network_frame != report.frame:
        sentences.append("It pads each frame to {}×{} for the network.".format(*report.network_frame))
    if report.classes:
        sentences.append(f"It gives a map of {report.classes} classes.")
    elif report.channels != (1, 1):
        sentences.append("Its pixels have {} channels going in and {} coming out.".format(*report.channels))
    sentences.append("It loads new weights from presets." if report.loadable else "Its weights are fixed.")
    return " ".join(sentences)


def headlines(report: Report) -> list[Figure]:
    """Area, speed, timing and power."""
    tightest = fullest(report)
    share = f"{tightest.used / tightest.budget:.0%}" if tightest.budget else "no budget"
    figures = [Figure("Resource budget used", share, f"{tightest}, {usage_basis(report)}", tightest.failed)]
    if rtl := report.rtl:
        # Frames sent back to back queue in a video core's line buffer, which a scanner's never do.
        latency = rtl.video.latency_lines * rtl.video.line_cycles if rtl.video else rtl.latency_cycles
        figures += [
            Figure(
                "Frame rate", f"{rtl.fps:,.1f} fps", f"simulated, {rtl.cycles_per_frame:,} cycles per frame"
            ),
            Figure("Latency", _milliseconds(latency, report), "simulated, to the first output pixel"),
        ]
    else:
        figures.append(Figure("Frame rate", f"{report.predicted.fps:,.1f} fps", "calculated, not simulated"))
    if vivado := report.vivado:
        basis = f"after routing, by Vivado {vivado.version}"
        figures.append(Figure("Setup slack", f"{vivado.slack_ns:+.3f} ns", basis, vivado.slack_ns < 0))
        basis = f"Vivado's estimate, with {vivado.power.confidence.lower()} confidence"
        figures.append(Figure("On-chip power", f"{vivado.power.total_w:.2f} W", basis))
    elif timing := report.timing:
        basis = f"estimated, for an Fmax of {timing.estimated_mhz:.0f} MHz"
        figures.append(Figure("Critical path", f"{timing.estimated_ns:.1f} ns", basis, timing.margin < 0))
    basis = f"the core's, estimated at {report.power.fps:,.0f} fps"
    return [*figures, Figure("Dynamic power", f"{report.power.core_mw:,.0f} mW", basis)]


def performance(report: Report) -> list[Figure]:
    """The figures of speed and power behind the headlines."""
    figures = _simulated(report.rtl, report) if report.rtl else []
    if (utmost := report.predicted.utmost) and utmost.fps > report.predicted.fps:
        basis = f"calculated, with --fps: it takes {_cost(utmost)}, and is harder to route"
        figures.append(Figure("Fastest design that fits", f"{utmost.fps:,.1f} fps", basis))
    slowest = bottleneck(report)
    figures.append(Figure("Bottleneck", f"{slowest.cycles:,} cycles", f"calculated, in {slowest.name}"))
    figures.append(Figure("Energy per frame", f"{report.power.mj_per_frame:.3g} mJ", "the core's, estimated"))
    if static_mw := report.power.static_mw:
        figures.append(Figure("Static power", f"{static_mw:.0f} mW", "the whole part's, estimated"))
    return figures


def _simulated(rtl: Simulated, report: Report) -> list[Figure]:
    figures = []
    if busy := rtl.dsp_utilization:
        figures.append(Figure("DSP efficiency", f"{busy:.1%}", "simulated: useful MACs over the DSPs' peak"))
    if video := rtl.video:
        shortest = [(report.frame[0], video.shortest_line_us)]
        shortest += [(line.pixels, line.line_us) for line in reversed(video.shorter_lines)]
        basis = f"simulated, {video.line_cycles:,.0f} cycles, with {video.total_lines} lines per frame"
        figures += [
            Figure("Line period", f"{video.line_period_us:,.1f} µs", basis),
            Figure("Latency in lines", f"{video.latency_lines:.1f}", "simulated, at that line period"),
            *(
                Figure(
                    "Shortest line period", f"{period:,.1f} µs", f"simulated, for {pixels:,} pixels per line"
                )
                for pixels, period in shortest
            ),
        ]
    if cycles := rtl.load_cycles:
        basis = f"simulated, {report.preset_words:,} words from a bus master that never pauses"
        figures.append(Figure("Loading a preset", _milliseconds(cycles, report), basis))
    return figures


def image_quality(report: Report) -> list[Figure]:
    quality = report.quality
    figures = [
        Figure(
            each.label,
            f"{each.output:.1f} {each.unit}",
            f"from the input's {each.input:.1f}, on a simulated phantom",
        )
        for each in (quality.targets.changes()[:4] if quality.targets else [])
    ]
    if quality.input and quality.accelerator:
        before, after = quality.input.psnr, quality.accelerator.psnr
        pairs = "real" if quality.real_pairs else "simulated"
        basis = f"{after - before:+.2f} dB over the input, on {pairs} pairs"
        if quality.trained_on:
            basis += " that it was trained on"
        figures.append(Figure("PSNR", f"{after:.2f} dB", basis, after < before))
    elif quality.class_agreement is not None:
        basis = "of the pixels have the float model's class"
        figures.append(Figure("Class agreement", f"{quality.class_agreement:.2%}", basis))
    else:
        figures.append(Figure("PSNR", f"{quality.int_vs_float_db:.1f} dB", "against the float model"))
    return figures


def units(report: Report) -> str:
    """Which matrix units the design has and why, and what the free choice would give."""
    chosen, cascades = report.units, report.cascades
    homes = {
        "FINN's MVAU": chosen.layers.finn,
        "sonoflow's systolic unit": chosen.layers.systolic,
        "sonoflow's depthwise unit": chosen.layers.depthwise,
    }
    layers = ", ".join(f"{count} in {home}" for home, count in homes.items() if count)
    sentences = [f"Convolutions: {layers or 'none'}, since {chosen.reason}."]
    if cascaded := sum(length * count for length, count in cascades.items()):
        sentences.append(
            f"{cascaded} DSPs are in {sum(cascades.values())} cascades, which fit the part's columns."
        )
    if (free := chosen.with_any) and free.resources != report.predicted.resources:
        sentences.append(f"--units any would give {free.fps:,.1f} fps in {_cost(free)} (calculated).")
    return " ".join(sentences)


def scores(report: Report) -> dict[str, Score]:
    quality = report.quality
    baseline = "input" if report.frame == report.output_frame else "input, upsampled bicubically"
    found = {baseline: quality.input, "float model": quality.float_model, "accelerator": quality.accelerator}
    return {label: score for label, score in found.items() if score}


def other_limits(report: Report) -> list[LimitResult]:
    """Those of the verdict that are neither of hallucination nor of harm."""
    shown = {figure.name for figures in (Hallucination, Harm) for figure in fields(figures)}
    return (
        [each for name, each in report.verdict.checks.items() if name not in shown] if report.verdict else []
    )


def bottleneck(report: Report) -> Node:
    return next(node for node in report.nodes if node.name == report.bottleneck)


def likeness(decibels: float) -> str:
    return "exactly" if decibels == EQUAL_DB else f"to {decibels:.1f} dB"


def training_run(entry: dict[str, object]) -> str:
    """An entry of a checkpoint's history."""
    run = Run.from_json(entry)
    steps = f"{run.recipe.get('steps', 'Some')} steps" + (f" on {run.way}" if run.way else "")
    if run.gain_db is None:
        return f"{steps}, with no validation score"
    return f"{steps}: from {run.input_psnr:.2f} to {run.psnr:.2f} dB on the validation set"


def _milliseconds(cycles: float, report: Report) -> str:
    return f"{cycles / report.clock_mhz / 1000:.2f} ms"


def _cost(design: Alternative) -> str:
    used = design.resources
    return f"{used.lut:,} LUTs, {used.slices:,} slices, {used.bram36:g} BRAM36 and {used.dsp:,} DSPs"
