"""`sonoflow virtual`: an application, a notebook or the self-test on the virtual board."""

import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from sonoflow.board.errors import UsageError


def virtual(
    build: Annotated[
        Path, typer.Option(metavar="DIR", help="Simulate the core in this finished build folder.")
    ],
    program: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[SCRIPT [ARGS]... | NOTEBOOK]",
            help="Run this Python script with its arguments, or this notebook. Without one, the self-test "
            "runs.",
        ),
    ] = None,
) -> None:
    """Run a script or a notebook on a simulated PYNQ board.

    The real driver and the real pynq library talk to the build's RTL in Verilator, so you can test a
    program before you have hardware.

    \b
    Example:
      sonoflow virtual --build build/pynq-z2
    """
    from sonoflow.flow.engines.on_board import board_environment

    arguments = program or ["-m", "sonoflow.board"]
    if arguments[0].endswith(".ipynb"):
        if len(arguments) > 1:
            raise UsageError(f"A notebook takes no arguments, but {arguments[1]} follows it.")
        copy = f"{Path(arguments[0]).stem}.simulated.ipynb"
        arguments = ["-m", "sonoflow.board.virtual.run_notebook", arguments[0], copy]
    with board_environment(build, virtual=True) as (python, environment):
        script = subprocess.Popen([str(python), *arguments], env=environment)
        while script.returncode is None:
            with suppress(KeyboardInterrupt):  # Ctrl-C reaches the script too, which decides what it means
                script.wait()
    # A shell gives 128 and the signal's number for a program that a signal ended.
    raise typer.Exit(script.returncode if script.returncode >= 0 else 128 - script.returncode)
