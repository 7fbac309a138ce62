"""Builds that reach deploy/ in a moment, for tests of what is handed out and not of the hardware."""

from types import SimpleNamespace

from sonoflow.flow.stages.simulate import Simulate
from sonoflow.flow.stages.synth import Synth


def leave_out_the_tools(monkeypatch):
    for stage in (Simulate, Synth):
        monkeypatch.setattr(stage, "applies", lambda _: False)
    simulation = SimpleNamespace(read=lambda _: SimpleNamespace(cycles_per_frame=1000))
    monkeypatch.setattr("sonoflow.flow.stages.deploy.SimulationResults", simulation)
    monkeypatch.setattr("sonoflow.hw.tools.vivado", lambda: None)
