"""Reads what Vivado left in results/, whichever machine it ran on."""

import re
from dataclasses import dataclass
from pathlib import Path

from sonoflow.board.errors import SonoflowError
from sonoflow.hw.backends.vivado.project import LOG, design_id, read_pairs, read_text
from sonoflow.hw.boards import Board
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.emit.core import Core

_UNREAD_MEMORY = re.compile(
    r"^(?:ERROR|CRITICAL WARNING|WARNING): (\[Synth 8-4445\].*|\[Synth 8-2898\].*readmem.*)", re.MULTILINE
)


@dataclass(frozen=True)
class Power:
    """Vivado's estimate for the whole chip, at its default switching rates."""

    total_w: float
    dynamic_w: float
    static_w: float
    confidence: str  # Vivado's own word: Low, Medium or High


@dataclass(frozen=True)
class Results:
    """Of the overlay, which has the DMA and the processor too, or of a video core alone."""

    bitstream: Path | None  # the overlay's, with its .hwh beside it
    version: str
    slack_ns: float  # setup slack at the build's clock
    resources: Resources
    power: Power


def read_results(folder: Path, *, rtl: Path, board: Board, clock_mhz: float) -> Results | None:
    """None unless Vivado finished this very design. Raises if it found the design unsound."""
    results, core = folder / "results", Core.load(rtl)
    summary = read_pairs(results / "summary.txt")
    if summary.get("design") != design_id(core, board, clock_mhz):
        return None
    if unread := _UNREAD_MEMORY.search(read_text(results / LOG)):
        raise SonoflowError(
            f"Vivado could not read a memory file, so the core would lack its weights: {unread[1]}\n"
            f"Delete {results}, and give Vivado the whole of {folder}."
        )
    if "room_failure" in summary:
        raise SonoflowError(f"{summary['room_failure']}\nThe cause is in {results / LOG}")
    if "timing_failure" in summary:
        raise SonoflowError(f"{summary['timing_failure']}\nThe paths are in {results / 'timing.rpt'}")
    if "finished" not in summary:
        return None
    return Results(
        bitstream=None if core.shell.video else _whole_bitstream(results, summary),
        version=summary["version"],
        slack_ns=float(summary["slack_ns"]),
        resources=_read_utilization(results / "utilization.rpt", board),
        power=_read_power(results / "power.rpt"),
    )


def _whole_bitstream(results: Path, summary: dict[str, str]) -> Path:
    for kind in ("bit", "hwh"):
        path = results / f"sonoflow.{kind}"
        if not path.is_file() or str(path.stat().st_size) != summary[f"{kind}_bytes"]:
            raise _incomplete(path)
    return results / "sonoflow.bit"


def _read_utilization(path: Path, board: Board) -> Resources:
    return Resources(
        lut=int(_cell(path, "(?:Slice|CLB) LUTs")),
        ff=int(_cell(path, "(?:Slice|CLB) Registers")),
        bram36=float(_cell(path, "Block RAM Tile")),
        uram=int(_cell(path, "URAM")) if board.resources.uram else 0,
        dsp=int(_cell(path, "DSPs")),
        slices=int(_cell(path, "Slice")) if board.family == "zynq7" else 2 * int(_cell(path, "CLB")),
    )


def _read_power(path: Path) -> Power:
    return Power(
        total_w=float(_cell(path, r"Total On-Chip Power \(W\)")),
        dynamic_w=float(_cell(path, r"Dynamic \(W\)")),
        static_w=float(_cell(path, r"Device Static \(W\)")),
        confidence=_cell(path, "Confidence Level", value=r"\w+"),
    )


def _cell(report: Path, row: str, *, value: str = r"[\d.]+") -> str:
    """What stands beside a row's name in a report's table. Vivado may add a remark in brackets."""
    found = re.search(rf"^\| {row}\*? *\| *({value}) *(?:\(.*\) *)?\|", read_text(report), re.MULTILINE)
    if found is None:
        raise _incomplete(report)
    return found[1]


def _incomplete(path: Path) -> SonoflowError:
    return SonoflowError(
        f"{path} is missing, or is not as Vivado wrote it. Copy all of {path.parent.name}/ again, "
        "or delete that folder to build anew."
    )
