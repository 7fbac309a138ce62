"""Runs a tool with its output in a log, and turns its failure into one message."""

import re
import signal
import subprocess
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from sonoflow.board.errors import SonoflowError

# As Verilator, Vivado, Yosys, pip, GCC, the linker and make begin one.
_ERROR_LINE = re.compile(r"^%Error|^ERROR\b|\berror:|undefined reference|^\S*make\S*: \*\*\*")


def run_logged(
    command: Sequence[str | Path],
    *,
    log: Path,
    cwd: Path,
    name: str | None = None,
    environment: Mapping[str, str] | None = None,
    on_line: Callable[[str], object] | None = None,
) -> None:
    """Run `command` to its end. If it fails, raise with its first error line and the log's path."""
    name = name or Path(command[0]).name
    log.parent.mkdir(parents=True, exist_ok=True)
    try:
        process = subprocess.Popen(
            command,
            cwd=cwd,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )
    except OSError as error:
        raise SonoflowError(f"Cannot run {command[0]}: {error.strerror}.") from error
    with process, log.open("w", encoding="utf-8", buffering=1) as file:
        try:
            for line in process.stdout or ():
                file.write(line)
                if on_line:
                    on_line(line)
        except BaseException:
            process.terminate()
            raise
    if process.returncode:
        raise SonoflowError(f"{name} failed: {_cause(process.returncode, log)}\nIts log is {log}")


def _cause(status: int, log: Path) -> str:
    if status < 0:
        return f"it was stopped by a signal ({signal.strsignal(-status)})"
    lines = [line.strip() for line in log.read_text(encoding="utf-8").splitlines() if line.strip()]
    last = lines[-1] if lines else f"exit status {status}, and no output"
    return next(filter(_ERROR_LINE.search, lines), last)
