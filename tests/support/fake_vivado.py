"""Puts a strict stand-in for Vivado on the PATH: a real tclsh, with the commands in vivado_stand_in/.

It checks the scripts and the block design, and makes up its figures. Its bitstream is a line of text.
Environment variables steer it:

    FAKE_VIVADO_PATH_NS     the longest path's delay (3)
    FAKE_VIVADO_HOLD_NS     the hold slack (0.05)
    FAKE_VIVADO_UNREAD      a memory file that synthesis cannot read
    FAKE_VIVADO_MALFORMED   a memory whose $readmemh synthesis ignores
    FAKE_VIVADO_GAIN_NS     what each physical optimisation after routing gains (0)
    FAKE_VIVADO_ROUTED      0 if routing ends with nets left over (1)
    FAKE_VIVADO_FAIL        a command that fails, such as place_design
"""

import os
import shlex
from pathlib import Path

from sonoflow.hw.tools import verilator

STAND_IN = Path(__file__).with_name("vivado_stand_in") / "main.tcl"


def put_fake_vivado_on_path(folder, monkeypatch):
    """Write an executable `vivado` into `folder`, and return it."""
    tclsh = verilator().path.with_name("tclsh")
    folder.mkdir(parents=True, exist_ok=True)
    program = folder / "vivado"
    program.write_text(f'#!/bin/sh\nexec {shlex.join([str(tclsh), str(STAND_IN)])} "$@"\n')
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
    return program
