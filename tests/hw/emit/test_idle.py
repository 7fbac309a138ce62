"""Between frames, a core spends power only on its clock."""

import re

from support.cores import build_core, design_for
from support.graphs import gated_network
from support.video import images

from sonoflow.board.simulated_core import SimulatedCore, Waveform
from sonoflow.hw.emit.shell import Shell
from sonoflow.hw.sim import verilator
from sonoflow.hw.sim.simulation import Simulation

BUSY_CYCLE, IDLE_CYCLE = 300, 8_000
MAY_SWITCH = {"clk", "aclk", "cycles", "since_frame"}  # and so the two timers, for CYCLES and FRAME_CYCLES


def switching_from(cycle, vcd):
    header, changes = vcd.split("$enddefinitions")
    names = dict(re.findall(r"\$var \w+ +\d+ (\S+) (\w+)", header))
    later = changes[changes.index(f"\n#{10 * cycle}\n") :]
    return {names[code] for code in re.findall(r"^(?:[01]|b[01]+ )(\S+)$", later, re.MULTILINE)}


def test_nothing_but_two_timers_switches_in_an_idle_core(tmp_path, monkeypatch):
    monkeypatch.setattr(verilator, "WAVEFORM_FLAGS", ["--trace-vcd", "--trace-max-width", "4096"])
    shell = Shell("video", loadable=True)
    built = build_core(design_for(gated_network(8, 16), 1_000, shell=shell), tmp_path, shell, waveform=True)
    with SimulatedCore(built.simulator, built.rtl, waveform=Waveform(tmp_path / "run.vcd")) as core:
        Simulation(built.graph, core).run(images(built, 2))
        core.run(IDLE_CYCLE, accept=1)
    vcd = (tmp_path / "run.vcd").read_text()
    assert len(switching_from(BUSY_CYCLE, vcd)) > 100
    assert switching_from(IDLE_CYCLE, vcd) <= MAY_SWITCH
