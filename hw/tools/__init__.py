"""The programs that sonoflow runs. All but Vivado install themselves on first need."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from sonoflow.board.errors import SonoflowError
from sonoflow.hw.tools.process import run_logged
from sonoflow.hw.tools.toolchain import Toolchain

__all__ = ["BOARD", "SIMULATION", "Tool", "board_python", "run_logged", "verilator", "vivado"]

VERILATOR_VERSION = "5.052"

# Verilator's package brings its own C++ compiler and make. tk has the tclsh that tests Vivado's scripts.
SIMULATION = Toolchain("simulation", (f"verilator =={VERILATOR_VERSION}", "tk 8.6.*"))
BOARD = Toolchain("board", ("python 3.10.*",), Path(__file__).with_name("board-requirements.txt"))


@dataclass(frozen=True)
class Tool:
    path: Path
    version: str
    environment: dict[str, str] = field(repr=False)


def verilator() -> Tool:
    programs = SIMULATION.ensure() / "bin"
    # Another Verilator's VERILATOR_ROOT would mix its headers with this one's output.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("VERILATOR_")}
    environment["PATH"] = os.pathsep.join([str(programs), *os.get_exec_path()])
    return Tool(programs / "verilator", VERILATOR_VERSION, environment)


def board_python() -> Path:
    """A Python like the board's: 3.10, with numpy 1.x, Pillow, pynq 3 and a Jupyter kernel."""
    return BOARD.ensure() / "venv/bin/python"


def vivado() -> Tool | None:
    """The Vivado on the PATH, if there is one."""
    found = shutil.which("vivado")
    if found is None:
        return None
    path = Path(found).absolute()
    return Tool(path, _vivado_version(path), dict(os.environ))


@cache
def _vivado_version(path: Path) -> str:
    answer = subprocess.run(
        [path, "-version"], stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
    )
    version = re.search(r"vivado v(\d{4}\.\d[\d.]*)", answer.stdout, re.IGNORECASE)
    if version is None:
        said = (answer.stderr + answer.stdout).strip() or "nothing"
        raise SonoflowError(f"{path} is on the PATH but does not start. `vivado -version` said: {said}")
    return version[1]
