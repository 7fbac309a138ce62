"""Runs files of tests/board/on_pynq inside the board's Python, on a build's virtual board."""

import os
import subprocess
from pathlib import Path

from filelock import FileLock

from sonoflow.flow.engines.on_board import board_environment
from sonoflow.hw.tools import BOARD, board_python

CHECKS = Path(__file__).parents[1] / "board/on_pynq"
INSTALLED_PYNQ = "3.1.2"


def other_pynq(version):
    """A folder that holds this release of pynq alone, beside the board's tools. It is installed once."""
    python, folder = board_python(), BOARD.prefix / f"pynq-{version}"
    with FileLock(f"{folder}.lock"):
        if not (folder / "installed").exists():
            options = ["--quiet", "--no-deps", "--upgrade", "--target", folder]
            subprocess.run([python, "-m", "pip", "install", *options, f"pynq=={version}"], check=True)
            (folder / "installed").touch()
    return folder


def run_checks(build, *names, pynq=INSTALLED_PYNQ):
    files = [CHECKS / f"check_{name}.py" for name in names]
    with board_environment(build, virtual=True) as (python, environment):
        environment["EXPECTED_PYNQ"] = pynq
        if pynq != INSTALLED_PYNQ:
            environment["PYTHONPATH"] += f"{os.pathsep}{other_pynq(pynq)}"
        command = [python, "-m", "pytest", "-q", "--confcutdir", CHECKS, "-p", "no:cacheprovider", *files]
        result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=900)
    assert result.returncode == 0, result.stdout + result.stderr
