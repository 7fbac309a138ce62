"""Reads what Vivado left in results/, whichever machine it ran on."""

import re
from dataclasses import dataclass
from pathlib import Path

from sonoflow.board.errors import SonoflowError
from sonoflow.hw.backends.vivado.project import LOG, design_id
from sonoflow.hw.boards import Board
from sonoflow.hw.boards.resources import Resources

_UNREAD_MEMORY = re.compile(r"^(?:ERROR|CRITICAL WARNING|WARNING): (\[Synth 8-4445\].*)", re.MULTILINE)


@dataclass(frozen=True)
class Results:
    bitstream: Path  # its .hwh lies beside it
    version: str
    slack_ns: float  # setup slack at the build's clock
    resources: Resources  # of the whole design: the core, the DMA and the interconnect


def read_results(folder: Path, *, build_id: int, board: Board, clock_mhz: float) -> Results | None:
    """None unless Vivado finished this very design. Raises if it found the design unsound."""
    results = folder / "results"
    summary = dict(re.findall(r"^(\S+) (.*)$", _read(results / "summary.txt"), re.MULTILINE))
    if summary.get("design") != design_id(build_id, board, clock_mhz):
        return None
    if unread := _UNREAD_MEMORY.search(_read(results / LOG)):
        raise SonoflowError(
            f"Vivado could not read a memory file, so the core would lack its weights: {unread[1]}\n"
            f"Delete {results}, and give Vivado the whole of {folder}."
        )
    if "timing_failure" in summary:
        raise SonoflowError(f"{summary['timing_failure']}\nThe paths are in {results / 'timing.rpt'}")
    if "bit_bytes" not in summary:  # the last thing that build.tcl records
        return None
    for kind in ("bit", "hwh"):
        path = results / f"sonoflow.{kind}"
        if not path.is_file() or str(path.stat().st_size) != summary[f"{kind}_bytes"]:
            raise _incomplete(path)
    return Results(
        bitstream=results / "sonoflow.bit",
        version=summary["version"],
        slack_ns=float(summary["slack_ns"]),
        resources=_read_utilization(results / "utilization.rpt", has_uram=board.resources.uram > 0),
    )


def _read_utilization(path: Path, *, has_uram: bool) -> Resources:
    report = _read(path)

    def used(row: str) -> float:
        found = re.search(rf"^\| {row}\*? *\| *([\d.]+) *\|", report, re.MULTILINE)
        if found is None:
            raise _incomplete(path)
        return float(found[1])

    return Resources(
        lut=int(used("(?:Slice|CLB) LUTs")),
        ff=int(used("(?:Slice|CLB) Registers")),
        bram36=used("Block RAM Tile"),
        uram=int(used("URAM")) if has_uram else 0,
        dsp=int(used("DSPs")),
    )


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""


def _incomplete(path: Path) -> SonoflowError:
    return SonoflowError(
        f"{path} is missing, or is not as Vivado wrote it. Copy all of {path.parent.name}/ again, "
        "or delete that folder to build anew."
    )
