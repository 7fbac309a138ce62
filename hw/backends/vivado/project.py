"""Writes the folder that Vivado builds from, and runs Vivado in it."""

import hashlib
import shutil
from collections.abc import Iterable
from pathlib import Path

from tqdm import tqdm

from sonoflow.board.errors import SonoflowError
from sonoflow.hw.boards import Board
from sonoflow.hw.tools import run_logged, vivado

OLDEST_VERSION, NEWEST_VERSION = "2022.2", "2024.2"
COMMAND = "vivado -mode batch -notrace -source build.tcl"
LOG = "vivado.log"

_SCRIPTS = sorted(Path(__file__).parent.glob("*.tcl"))
_STEP_MARK = "sonoflow: "  # build.tcl prints it before each step's name
_STEPS = 5


def write_project(folder: Path, *, rtl: Path, board: Board, clock_mhz: float, build_id: int) -> None:
    """Fill `folder` with all that a machine with only Vivado needs."""
    (folder / "rtl").mkdir(parents=True)
    sources = (rtl / "files.f").read_text().split()
    for name in ["files.f", *sources, *(memory.name for memory in rtl.glob("*.dat"))]:
        copy = folder / "rtl" / name
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(rtl / name, copy)
    for script in _SCRIPTS:
        shutil.copyfile(script, folder / script.name)
    settings = _settings(board, clock_mhz) | {"design": design_id(build_id, board, clock_mhz)}
    _write_pairs(folder / "settings.txt", settings.items())
    _write_pairs(folder / "ps.txt", board.ps)


def design_id(build_id: int, board: Board, clock_mhz: float) -> str:
    """Results carry this, and belong to a build only if the core, the board and the clock are all its own."""
    shell = repr((_settings(board, clock_mhz), sorted(board.ps)))
    return f"{build_id:08x}-{hashlib.sha256(shell.encode()).hexdigest()[:8]}"


def run_vivado(folder: Path) -> None:
    """Build `folder`/results with the Vivado on the PATH."""
    tool = vivado()
    if tool is None:
        raise SonoflowError("Vivado is not on the PATH. Source its settings64.sh, then build again.")
    shape = "{desc} (step {n} of {total}, {elapsed})"
    with tqdm(total=_STEPS, desc=f"Vivado {tool.version}", bar_format=shape, miniters=0) as progress:

        def show(line: str) -> None:
            starts_step = line.startswith(_STEP_MARK)
            if starts_step:
                progress.desc = f"Vivado {tool.version}: {line.removeprefix(_STEP_MARK).strip()}"
            progress.update(int(starts_step))

        command = [str(tool.path), "-nolog", "-nojournal", *COMMAND.split()[1:]]
        run_logged(command, log=folder / LOG, cwd=folder, environment=tool.environment, on_line=show)
    shutil.copyfile(folder / LOG, folder / "results" / LOG)  # build.tcl's copy may lack the last lines


def _settings(board: Board, clock_mhz: float) -> dict[str, str]:
    return {
        "part": board.part,
        "family": board.family,
        "clock_mhz": f"{clock_mhz:.10g}",
        "crystal_mhz": f"{board.crystal_mhz:.10g}",
    }


def _write_pairs(path: Path, pairs: Iterable[tuple[str, str]]) -> None:
    path.write_text("".join(f"{key} {value}\n" for key, value in pairs), encoding="utf-8")
