"""A design that misses its rate in simulation. The simulator is a stand-in that is slower than predicted."""

from pathlib import Path

import pytest
from support.graphs import Graph

from sonoflow.cli.api import SonoflowError, build_accelerator
from sonoflow.flow.stages import simulate
from sonoflow.hw.plan.design import Design
from sonoflow.hw.sim.simulation import Run

FPS = 4000


@pytest.fixture
def build(tmp_path, monkeypatch):
    g = Graph(24, 32)
    g.model(g.conv(g.activation(g.conv(g.pixels, 4)), 1)).save(str(tmp_path / "tiny.onnx"))
    predictions = []

    def build(slowdown):
        def prove(graph, rtl, simulator, frames, **_):
            predictions.append(Design.load(tmp_path / "dataflow.onnx").cycles)
            return Run(frames, [0, slowdown * predictions[-1]], latency_cycles=1, mismatched_pixels=0)

        monkeypatch.setattr(simulate, "prove", prove)
        return build_accelerator(
            "pynq-z2", model=tmp_path / "tiny.onnx", fps=FPS, out=tmp_path, until="simulate"
        )

    monkeypatch.setattr(
        simulate, "build_simulator", lambda graph, files, simulator, **_: Path.touch(simulator)
    )
    build.predictions = predictions
    return build


def test_it_is_folded_again_and_the_next_build_remembers(build):
    assert build(slowdown=3)["rtl"]["fps"] >= FPS
    first, second = build.predictions
    assert 1e8 / (3 * first) < FPS and second < first
    build(slowdown=3)
    assert len(build.predictions) == 2


def test_it_fails_with_the_simulated_rate_once_no_design_is_faster(build):
    with pytest.raises(SonoflowError, match=rf"makes [\d.]+ fps in simulation, not {FPS}"):
        build(slowdown=1000)
    assert len(build.predictions) == 2
