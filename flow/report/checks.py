"""The checks that a design review asks about: those that ran, with their results, and those that did not."""

from collections.abc import Iterator
from math import isclose

from sonoflow.flow.report.model import Check, Findings, Timing
from sonoflow.flow.report.usage import fits, usage, usage_basis
from sonoflow.flow.scoring.verdict import ACCEPTED

TITLES = {
    "verdict": "The model keeps its limits on hallucination and harm",
    "float_import": "The quantized network agrees with the float ONNX file",
    "pixel_exact": "The RTL is pixel-exact",
    "frame_rate": "The core reaches the requested frame rate",
    "back_pressure": "The core never stalls its video source",
    "preset_load": "A preset loads",
    "resources": "The design fits its resource budget",
    "timing_estimate": "The timing estimate meets the clock",
    "vivado": "Vivado places, routes and closes timing",
    "board": "The core runs on hardware",
}
NOT_SIMULATED = "The build stopped before simulation."
NOT_SYNTHESISED = "The build stopped before synthesis"

# A check's name, whether it passed or None if it did not run, and its result in words.
Outcome = tuple[str, bool | None, str]


def list_checks(report: Findings, *, vivado_failed: bool) -> list[Check]:
    outcomes = [
        _verdict(report),
        *_float_import(report),
        *_simulation(report),
        *_synthesis(report),
        _vivado(report, vivado_failed),
        _board(report),
    ]
    return [
        Check(
            name=name,
            title=TITLES[name],
            status="not run" if passed is None else "passed" if passed else "failed",
            result=result,
        )
        for name, passed, result in outcomes
    ]


def timing_in_words(timing: Timing, clock_mhz: float) -> str:
    period_ns = 1000 / clock_mhz
    path = f"The critical path is estimated at {timing.estimated_ns:.1f} ns of a {period_ns:.1f} ns period"
    if timing.margin < 0:
        return (
            f"{path}, so the design may miss {clock_mhz:g} MHz. "
            f"By the estimate it meets --clock {timing.fastest_clock_mhz:g}."
        )
    return f"{path}, a margin of {timing.margin:.0%}."


def _verdict(report: Findings) -> Outcome:
    if report.verdict is None:
        return "verdict", None, "sonoflow did not train this network, so it does not hold it to these limits."
    accepted = [ACCEPTED] if report.provenance.accepted_harm else []
    return "verdict", report.verdict.passed, " ".join([*report.verdict.text.split(), *accepted])


def _float_import(report: Findings) -> Iterator[Outcome]:
    if imported := report.float_import:
        yield "float_import", imported.passed, imported.text


def _simulation(report: Findings) -> Iterator[Outcome]:
    rtl, requested = report.rtl, report.requested_fps
    if rtl is None:
        applies = {
            "pixel_exact": True,
            "frame_rate": requested,
            "back_pressure": report.interface == "video",
            "preset_load": report.loadable,
        }
        yield from ((name, None, NOT_SIMULATED) for name in applies if applies[name])
        return
    result = (
        f"Verilator ran {rtl.frames} frames through the whole core, back to back. "
        f"{rtl.mismatched_pixels:,} pixels differed from the integer model."
    )
    yield "pixel_exact", rtl.mismatched_pixels == 0, result
    if requested:
        result = f"It runs at {rtl.fps:,.1f} fps in simulation, and --fps asked for {requested:,g}."
        yield "frame_rate", rtl.fps >= requested or isclose(rtl.fps, requested), result
    if video := rtl.video:
        result = (
            f"A simulated source sent each line in one burst, every {video.line_cycles:,.1f} cycles, with "
            f"{video.total_lines} line periods a frame. It was stalled for {video.stalled_cycles:,} cycles."
        )
        yield "back_pressure", video.stalled_cycles == 0, result
    if report.loadable:  # the simulation records the cycles only once the frame after the load was exact
        result = "The simulated core loaded its own weights as a preset, and the next frame was pixel-exact."
        yield "preset_load", rtl.load_cycles is not None, result


def _synthesis(report: Findings) -> Iterator[Outcome]:
    if report.resources:
        amounts = ", ".join(map(str, usage(report)))
        yield "resources", fits(report), f"It uses {amounts}, as {usage_basis(report)}."
    else:
        yield "resources", None, f"{NOT_SYNTHESISED}, so the resources are predictions."
    if report.vivado:  # its own analysis overrules the estimate
        return
    if timing := report.timing:
        yield "timing_estimate", timing.margin >= 0, timing_in_words(timing, report.clock_mhz)
    else:
        yield "timing_estimate", None, f"{NOT_SYNTHESISED}."


def _vivado(report: Findings, failed: bool) -> Outcome:
    clock = f"{report.clock_mhz:g} MHz"
    if vivado := report.vivado:
        result = f"Vivado {vivado.version} found a setup slack of {vivado.slack_ns:+.3f} ns at {clock}."
        return "vivado", vivado.slack_ns >= 0, result
    if failed:
        return "vivado", False, "Vivado's run failed. Repeat the build without --until to see the cause."
    return "vivado", None, f"Vivado has not run on this design, so timing at {clock} is unproven."


def _board(report: Findings) -> Outcome:
    how = "Run the self-test in deploy/ on yours." if report.interface == "dma" else "Test it in your design."
    return "board", None, f"A build never runs on a board. {how}"
