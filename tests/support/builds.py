"""Builds that reach deploy/ in a moment, for tests of what is handed out and not of the hardware."""

from sonoflow.flow.stages.deploy import Deploy
from sonoflow.flow.stages.simulate import Simulate
from sonoflow.flow.stages.synth import Synth


def leave_out_the_tools(monkeypatch):
    for stage in (Simulate, Synth):
        monkeypatch.setattr(stage, "applies", lambda _: False)
    monkeypatch.setattr(Deploy, "results", lambda *_: {"cycles_per_frame": 1000})
    monkeypatch.setattr("sonoflow.hw.tools.vivado", lambda: None)
