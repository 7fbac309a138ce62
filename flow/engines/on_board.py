"""Runs a build's deployed driver in a child process, under the Python that has pynq."""

import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing import Pipe
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np

from sonoflow.board.deployment import DEPLOY_VARIABLE
from sonoflow.board.errors import SonoflowError
from sonoflow.board.overlay import VIRTUAL_VARIABLE
from sonoflow.board.tiling import Frame
from sonoflow.flow import layout
from sonoflow.hw.emit.core import Core
from sonoflow.hw.tools import board_python

PYNQ_PYTHON = Path("/usr/local/share/pynq-venv/bin/python3")  # where every PYNQ image has it


@contextmanager
def board_environment(build: Path, *, virtual: bool) -> Iterator[tuple[Path, dict[str, str]]]:
    """A Python, and the variables under which it imports the deployed driver and finds the board."""
    if (build / layout.IP).is_dir() and Core.load(build / layout.RTL).shell.video:
        raise SonoflowError(
            f"The core in {build} has video ports, so PYNQ cannot drive it. `--on rtl` simulates it, "
            f"and {build / layout.IP} puts it in your design."
        )
    if not virtual and not PYNQ_PYTHON.exists():
        raise SonoflowError(
            f"This machine is not a PYNQ board: it has no {PYNQ_PYTHON}. Add --virtual for a simulated one, "
            f"or copy {build / layout.DEPLOY} to the board."
        )
    wheel = next((build / layout.DEPLOY).glob("sonoflow_board-*.whl"), None)
    if wheel is None:
        raise SonoflowError(f"{build} has no deployed driver. Run `sonoflow build` to its end first.")
    if virtual and not (build / layout.SIMULATOR).is_file():
        raise SonoflowError(f"{build} has no simulator. Run `sonoflow build` on this machine first.")
    python = board_python() if virtual else PYNQ_PYTHON
    with tempfile.TemporaryDirectory(prefix="sonoflow-") as installed:
        try:
            with ZipFile(wheel) as archive:
                archive.extractall(installed)
        except BadZipFile:
            raise SonoflowError(f"{wheel} is damaged. Delete {wheel.parent} and build again.") from None
        yield (
            python,
            {
                **os.environ,
                "PATH": os.pathsep.join([str(python.parent), *os.get_exec_path()]),
                "PYTHONPATH": installed,
                DEPLOY_VARIABLE: str(build.absolute() / layout.DEPLOY),
                VIRTUAL_VARIABLE: str(build.absolute()) if virtual else "",
            },
        )


@contextmanager
def open_board(
    build: Path, *, virtual: bool, strength: float = 1.0, preset: Path | None = None
) -> Iterator[Callable[[Frame], Frame]]:
    """Gives a function that enhances an image of any size."""
    settings: dict[str, object] = {"strength": strength} if strength != 1 else {}
    if preset:
        settings["preset"] = str(preset.absolute())
    ours, theirs = Pipe()

    def ask(request: object) -> Any:
        try:
            ours.send(request)
            answer = ours.recv()
        except (EOFError, ConnectionError):
            raise SonoflowError("The driver's process ended unexpectedly.") from None
        if isinstance(answer, str):
            raise SonoflowError(answer)
        return answer

    def enhance(image: Frame) -> Frame:
        shape, pixels = ask((image.shape, image.tobytes()))
        return np.frombuffer(bytearray(pixels), np.uint8).reshape(shape)

    with board_environment(build, virtual=virtual) as (python, environment):
        command = [str(python), "-m", "sonoflow.board.serve", str(theirs.fileno())]
        with subprocess.Popen(command, env=environment, pass_fds=[theirs.fileno()]), ours:
            theirs.close()
            ask(str(build.absolute() / layout.DEPLOY))
            if settings:
                ask(settings)
            yield enhance
