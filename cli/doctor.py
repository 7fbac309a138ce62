"""`sonoflow doctor`: what is found, what is missing, and how to get it. It installs nothing."""

import platform
import subprocess
from collections.abc import Iterator
from importlib import metadata
from typing import NamedTuple

from sonoflow.board.errors import SonoflowError

STYLES = {"found": "green", "missing": "yellow", "untried": "yellow", "broken": "red"}


class Finding(NamedTuple):
    name: str
    state: str  # a key of STYLES
    detail: str


def doctor() -> None:
    """Check which tools are installed, and say how to get the rest."""
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    findings = [Finding("Python", "found", platform.python_version()), *_packages(), *_tools(), _vivado()]
    table = Table("", "", Column(overflow="fold"), box=None, show_header=False)
    for name, state, detail in findings:
        table.add_row(name, Text(state, STYLES[state]), Text(detail))
    Console().print(table)
    if broken := [finding.name for finding in findings if finding.state == "broken"]:
        raise SonoflowError(f"Mend {', '.join(broken)} as said above.")


def _packages() -> Iterator[Finding]:
    remedy = "Run ./build.sh --setup, or install sonoflow again with pip."
    pins = [requirement for requirement in metadata.requires("sonoflow") or [] if ";" not in requirement]
    for name, _, pinned in (pin.partition("==") for pin in pins):
        try:
            version = metadata.version(name)
        except metadata.PackageNotFoundError:
            yield Finding(name, "broken", f"Not installed. {remedy}")
            continue
        if version.partition("+")[0] == pinned:  # torch's CPU build ends in +cpu
            yield Finding(name, "found", version)
        else:
            yield Finding(name, "untried", f"{version}, where {pinned} is pinned. {remedy}")


def _tools() -> Iterator[Finding]:
    from sonoflow.hw import tools

    show_pynq = (
        "import pynq, platform; print('pynq', pynq.__version__, 'on Python', platform.python_version())"
    )
    for name, toolchain, program, arguments in [
        ("Verilator", tools.SIMULATION, "bin/verilator_bin", ["--version"]),
        ("Virtual board", tools.BOARD, "venv/bin/python", ["-I", "-c", show_pynq]),
    ]:
        if not toolchain.installed:
            yield Finding(name, "missing", "It is installed on first need, or now by `sonoflow setup`.")
            continue
        try:
            command = [str(toolchain.prefix / program), *arguments]
            version = subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
        except (OSError, subprocess.CalledProcessError):
            yield Finding(name, "broken", f"Delete {toolchain.prefix}, then run `sonoflow setup`.")
        else:
            yield Finding(name, "found", f"{version}, in {toolchain.prefix}")


def _vivado() -> Finding:
    from sonoflow.hw.backends.vivado import NEWEST_VERSION, OLDEST_VERSION
    from sonoflow.hw.tools import vivado

    versions = f"{OLDEST_VERSION} to {NEWEST_VERSION}"
    try:
        tool = vivado()
    except SonoflowError as error:
        return Finding("Vivado", "broken", str(error))
    if tool is None:
        remedy = f"Install AMD's Vivado ({versions}) and source its settings64.sh."
        return Finding("Vivado", "missing", f"Only the bitstream needs it. {remedy}")
    if not OLDEST_VERSION <= tool.version[:6] <= NEWEST_VERSION:
        return Finding("Vivado", "untried", f"{tool.version}, where the scripts are written for {versions}.")
    return Finding("Vivado", "found", f"{tool.version}, at {tool.path}")
