"""Writes the folder that Vivado builds from, and runs Vivado in it."""

import hashlib
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from tqdm import tqdm

from sonoflow.board.errors import SonoflowError
from sonoflow.hw.backends.sources import copy_core, copy_notices
from sonoflow.hw.boards import Board
from sonoflow.hw.emit.core import Core
from sonoflow.hw.tools import run_logged, vivado

OLDEST_VERSION, NEWEST_VERSION = "2022.2", "2024.2"
COMMAND = "vivado -mode batch -notrace -source build.tcl"
LOG = "vivado.log"

_SCRIPTS = sorted(Path(__file__).parent.glob("*.tcl"))
_STEP_MARK = "sonoflow: "  # build.tcl prints it before each step's name
_STEPS = {"overlay": 5, "core": 3}


def write_project(folder: Path, *, rtl: Path, board: Board, clock_mhz: float, advice: str) -> None:
    """Fill `folder` with all that a machine with only Vivado needs. `advice` is shown if it is too full."""
    (folder / "rtl").mkdir(parents=True)
    copy_core(rtl, folder / "rtl", clock_mhz)
    copy_notices(rtl, folder / "rtl")
    for script in _SCRIPTS:
        shutil.copyfile(script, folder / script.name)
    core = Core.load(rtl)
    settings = _settings(board, clock_mhz) | {"design": design_id(core, board, clock_mhz)}
    settings["advice"] = advice
    settings["top"] = core.shell.top
    settings["target"] = "core" if core.shell.video else "overlay"
    if board.pll_mhz and not core.shell.video:  # a video core runs on the scanner's own clock
        settings["pll_mhz"] = f"{board.pll_mhz:.10g}"
    _write_pairs(folder / "settings.txt", settings.items())
    _write_pairs(folder / "ps.txt", board.ps)


def design_id(core: Core, board: Board, clock_mhz: float) -> str:
    """Results carry this, and belong to a build only if the core, the board and the clock are all its own."""
    # A loadable core's id leaves out the weights that its bitstream starts with.
    rest = repr((core.preset_crc, _settings(board, clock_mhz), sorted(board.ps)))
    return f"{core.build_id:08x}-{hashlib.sha256(rest.encode()).hexdigest()[:8]}"


def run_vivado(folder: Path) -> None:
    """Build `folder`/results with the Vivado on the PATH."""
    tool = vivado()
    if tool is None:
        raise SonoflowError("Vivado is not on the PATH. Source its settings64.sh, then build again.")
    shape = "{desc} (step {n} of {total}, {elapsed})"
    steps = _STEPS[read_pairs(folder / "settings.txt")["target"]]
    with tqdm(total=steps, desc=f"Vivado {tool.version}", bar_format=shape, miniters=0) as progress:

        def show(line: str) -> None:
            starts_step = line.startswith(_STEP_MARK)
            if starts_step:
                progress.desc = f"Vivado {tool.version}: {line.removeprefix(_STEP_MARK).strip()}"
            progress.update(int(starts_step))

        command = [str(tool.path), "-nolog", "-nojournal", *COMMAND.split()[1:]]
        try:
            run_logged(command, log=folder / LOG, cwd=folder, environment=tool.environment, on_line=show)
        except SonoflowError as error:
            if remedy := read_pairs(folder / "results" / "summary.txt").get("room_failure"):
                raise SonoflowError(f"{error}\n{remedy}") from None
            raise
    shutil.copyfile(folder / LOG, folder / "results" / LOG)  # build.tcl's copy may lack the last lines


def read_pairs(path: Path) -> dict[str, str]:
    """The lines of `key value` in a file, if there is one."""
    return dict(re.findall(r"^(\S+) (.*)$", read_text(path), re.MULTILINE))


def read_text(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""


def _settings(board: Board, clock_mhz: float) -> dict[str, str]:
    return {
        "part": board.part,
        "family": board.family,
        "clock_mhz": f"{clock_mhz:.10g}",
        "crystal_mhz": f"{board.crystal_mhz:.10g}",
    }


def _write_pairs(path: Path, pairs: Iterable[tuple[str, str]]) -> None:
    path.write_text("".join(f"{key} {value}\n" for key, value in pairs), encoding="utf-8")
