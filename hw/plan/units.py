"""Chooses between FINN's matrix units and our own, as `--units` asks, and records why."""

from collections.abc import Callable
from dataclasses import replace

from sonoflow.board.errors import SonoflowError
from sonoflow.hw.plan.compiler import Compiler
from sonoflow.hw.plan.design import Design, Prediction, Units, UnitsChoice
from sonoflow.hw.plan.folding_file import FoldingFile

ROOMIER_RATE = 0.7  # of a design that was too full


def solved(compiler: Compiler, units: Units, fps: float | None) -> Design:
    """The smallest design that makes `fps`, or with no rate the fastest that leaves the router room."""
    with_any = compiler.smallest(fps) if fps else compiler.fastest()
    if units == "any":
        design, reason = with_any, "--units any lets the solver choose"
    elif with_finns := _on_finns_units(compiler, fps, insist=units == "finn"):
        design = with_finns
        reason = "--units finn asks for that" if units == "finn" else "FINN's units meet the request"
    else:
        design = with_any
        reason = f"FINN's units alone {f'do not make {fps:g} fps in' if fps else 'do not fit'} the budget"
    utmost = None if fps else Prediction.of(compiler.utmost(finns_only=units == "finn"))
    return replace(design, utmost=utmost, units=UnitsChoice(units, reason, Prediction.of(with_any)))


def from_file(compiler: Compiler, units: Units, fps: float | None, folding: FoldingFile) -> Design:
    design = compiler.folded_as(folding, fps)
    if units == "finn" and design.systolic_nodes:
        raise SonoflowError(
            f"The folding in {folding.name} puts {design.systolic_nodes[0].name} in the systolic unit, which "
            "--units finn rules out. Leave out --units."
        )
    return replace(design, units=UnitsChoice(units, "the folding file says so", None))


def roomier(design: Design, fps_at: Callable[[float], float]) -> str:
    """Names the options that give a design which is easier to place and route."""
    slower = f"--fps {float(f'{ROOMIER_RATE * fps_at(design.cycles):.2g}'):g}"
    if not design.systolic_nodes:
        return f"Build it with {slower}, which leaves more room."
    advice = f"Build it with --units any {slower}, which leaves more room"
    return (
        f"{advice}, or with --units finn and no --fps, which has no cascade."
        if design.cascades
        else f"{advice}."
    )


def _on_finns_units(compiler: Compiler, fps: float | None, *, insist: bool) -> Design | None:
    try:
        return compiler.smallest(fps, finns_only=True) if fps else compiler.fastest(finns_only=True)
    except SonoflowError as error:
        if insist:
            raise SonoflowError(f"With --units finn: {error} Without --units, it fits.") from None
        return None
