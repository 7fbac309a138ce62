"""Writes the ip/ folder."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined, select_autoescape

from sonoflow.board import preset as preset_file
from sonoflow.board import registers, strength
from sonoflow.board.deployment import TestFrame, save_built_preset
from sonoflow.board.preset import Preset
from sonoflow.hw.backends.ip import component
from sonoflow.hw.backends.ip.testbench import write_test_data
from sonoflow.hw.backends.sources import CLOCK_CONSTRAINT, copy_core, copy_notices
from sonoflow.hw.boards import Board
from sonoflow.hw.emit.core import Core, sources
from sonoflow.hw.emit.names import named

_HERE = Path(__file__).parent
_TEMPLATES = Environment(
    loader=FileSystemLoader(_HERE / "templates"),
    autoescape=select_autoescape(["xml.j2"]),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_GUI_SCRIPT = "xgui/sonoflow_v1_0.tcl"
_RENDERED = {
    "README.txt": "README.txt.j2",
    "component.xml": "component.xml.j2",
    "testbench/README.txt": "testbench_README.txt.j2",
    "testbench/{prefix}testbench.sv": "testbench.sv.j2",
    "example/scanner_video.v": "scanner_video.v.j2",
    "drivers/sonoflow_registers.h": "sonoflow_registers.h.j2",
}
_COPIED = {
    _GUI_SCRIPT: "gui.tcl",
    "example/main.c": "driver/main.c",
    "drivers/sonoflow.c": "driver/sonoflow.c",
    "drivers/sonoflow.h": "driver/sonoflow.h",
}


def write_ip(
    folder: Path,
    *,
    rtl: Path,
    board: Board,
    clock_mhz: float,
    test_frames: Sequence[TestFrame],
    frame_cycles: float,
    model: str,
    simulated: bool,
    frames_licence: Path | None = None,
    preset: Preset | None = None,
) -> None:
    """Fill `folder` with an IP repository of one core. `preset` is a loadable core's own weights.

    Its README says that the weights are those of `model`, and whether the RTL was `simulated`.
    The testbench sends one of the `test_frames` in every `frame_cycles`, which include the blanking.
    """
    core = Core.load(rtl)
    for part in ("src", "xgui", "testbench", "example", "drivers"):
        (folder / part).mkdir(parents=True)
    memories = copy_core(rtl, folder / "src", clock_mhz)
    total_lines = core.shell.lines_with_blanking(core.input_size[1])
    facts = {
        "core": core,
        "top": core.shell.top,
        "model": " ".join(model.split()),
        "simulated": simulated,
        "board": board,
        "clock_mhz": clock_mhz,
        "sources": sources(rtl),
        "memories": memories,
        "notices": copy_notices(rtl, folder),
        "clock_constraint": CLOCK_CONSTRAINT,
        "gui_script": _GUI_SCRIPT,
        "component": component,
        "named": named,
        "registers": registers,
        "preset_file": preset_file,
        "test_frames": test_frames,
        "frame_crcs": [core.shell.frame_crc(test.exact) for test in test_frames],
        "total_lines": total_lines,
        "line_cycles": frame_cycles / total_lines,
        "full_strength": strength.FULL,
    }
    for name, template in _RENDERED.items():
        text = _TEMPLATES.get_template(template).render(facts)
        (folder / name.format(prefix=core.shell.prefix)).write_text(text, encoding="utf-8")
    write_test_data(folder, core, test_frames)
    for name, original in _COPIED.items():
        shutil.copyfile(_HERE / original, folder / name)
    if frames_licence:
        shutil.copyfile(frames_licence, folder / "LICENSE-test-frames.txt")
    if preset:
        save_built_preset(folder, preset)
