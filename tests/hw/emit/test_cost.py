"""Maps the shell with Yosys, round a stand-in for the graph. `pytest -s` prints the manual's figures."""

import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from support.rtl_checks.blocks import FILES

from sonoflow.board.tiling import Geometry
from sonoflow.hw.backends.synthesis import synthesise
from sonoflow.hw.backends.timing.delays import RULE_OF_THUMB
from sonoflow.hw.emit.core import Core
from sonoflow.hw.emit.names import TOP
from sonoflow.hw.emit.shell import Shell
from sonoflow.hw.emit.shell_files import write_shell_sources
from sonoflow.hw.emit.stitch import CRC_FILE, write_top
from sonoflow.hw.ops.core.graph import INPUT

GEOMETRY = Geometry(640, 480, scale=1, alignment=8, halo=0)
LONGEST_PATH_NS = 7
SIDE_PORTS = ["strength_data", "strength_valid", "strength_ready", "load_valid", "load_address", "load_data"]
SIDE_PORTS += ["size_data", "size_valid"]

# It reads every input, so that Yosys removes nothing of the shell.
STAND_IN = """
module sonoflow_graph_node (
    input clk, rst, in0_valid, out0_ready, strength_valid, load_valid, size_valid,
    input [{top}:0] in0_data, input [8:0] strength_data, input [23:0] load_address,
    input [31:0] load_data, input [47:0] size_data,
    output logic [{top}:0] out0_data, output logic in0_ready, out0_valid, strength_ready
);
    always_ff @(posedge clk) begin
        {{out0_data, out0_valid, in0_ready}} <= {{in0_data, in0_valid, out0_ready}};
        strength_ready <= ^{{strength_valid, strength_data, load_valid, load_address, load_data}}
            ^ ^{{size_valid, size_data}};
    end
endmodule
"""


@pytest.mark.parametrize("shell", [Shell(), Shell("video"), Shell("video", 4, loadable=True)], ids=repr)
def test_the_shell_costs_what_the_plan_is_told_and_its_paths_are_short(shell, tmp_path):
    bits = 8 * shell.beat_bytes(GEOMETRY)[0]
    node = SimpleNamespace(
        name="graph", inputs=[INPUT], outputs=["y"], op=SimpleNamespace(side_ports=SIDE_PORTS)
    )
    wires = [SimpleNamespace(name=name, width=bits) for name in (INPUT, "y")]
    rtl = tmp_path / "rtl"
    rtl.mkdir()
    core = Core(0x9094A586, GEOMETRY, shell, preset_words=9000 * shell.loadable)
    graph = SimpleNamespace(nodes=[node], wires=wires, output="y", steps=(8, 8), least_frame=(16, 16))
    write_top(graph, core, rtl)
    (rtl / "graph.sv").write_text(STAND_IN.format(top=bits - 1))
    (rtl / CRC_FILE).write_text("c0dec0de\n")
    primitives = [f"sonoflow_{name}" for name in ("announcer", "counter", "short_counter", "raster", "queue")]
    names = [
        *(Path(shutil.copy(FILES[name], rtl)).name for name in primitives),
        *write_shell_sources(rtl),
        "graph.sv",
        f"{TOP}.v",
    ]
    (rtl / "files.f").write_text("\n".join(names))

    synthesis = synthesise(rtl, ["graph"], "zynq7", tmp_path)
    counted, planned = synthesis.resources["shell"], shell.bus(GEOMETRY).cost
    print(f"\n{shell}: {counted}, {synthesis.paths['shell'].ns:.1f} ns by the estimate")
    assert counted.amounts() == pytest.approx(planned.amounts(), rel=0.08)
    assert (counted.bram36, counted.dsp) == (planned.bram36, 0)
    assert synthesis.paths_by(RULE_OF_THUMB)["shell"].ns < LONGEST_PATH_NS
