"""Runs support/axi_bench.py and support/video_bench.py, whose bus models are not ours.

The video core is tiny unless SONOFLOW_TEST_FRAME gives its size, as in SONOFLOW_TEST_FRAME=500x375.
"""

import os
import pickle
import shutil
from dataclasses import asdict

import numpy as np
import pytest
from cocotb_tools.check_results import get_results
from cocotb_tools.runner import get_runner
from support.cores import design_for
from support.deployed import scan_crops
from support.graphs import Graph
from support.video import troubled_video

from sonoflow.board.tiling import round_up
from sonoflow.hw.emit.core import sources
from sonoflow.hw.emit.names import TOP
from sonoflow.hw.emit.shell import Shell
from sonoflow.hw.emit.stitch import write_rtl
from sonoflow.hw.sim.verilator import VERILATOR_FLAGS
from sonoflow.hw.tools import verilator

SHORT_BYTES = 101 * 8


@pytest.fixture
def run_bench(tmp_path, monkeypatch):
    """Gives the numbers of tests run and failed."""
    monkeypatch.setenv("PATH", verilator().environment["PATH"])
    monkeypatch.delenv("VERILATOR_ROOT", raising=False)
    # cocotb hands make our PYTHONPATH, which Verilator's own Python must ignore.
    monkeypatch.setenv("MAKEFLAGS", r"OPT_FAST=-O0 OPT_GLOBAL=-O0 VM_PARALLEL_BUILDS=0 PYTHON3=python3\ -E")

    def run(bench, rtl, cases):
        # cocotb would make every signal in the design visible, which is several times slower to compile.
        (rtl / "ports.vlt").write_text(f'`verilator_config\npublic_flat_rw -module "{TOP}" -var "*"\n')
        runner = get_runner("verilator")
        runner.build(
            sources=[rtl / name for name in ["ports.vlt", *sources(rtl)]],
            hdl_toplevel=TOP,
            build_args=[*VERILATOR_FLAGS, "--no-public-flat-rw"],
            build_dir=tmp_path / "build",
            timescale=("1ns", "1ps"),
        )
        environment = {"SONOFLOW_CASES": str(cases)}
        return get_results(runner.test(bench, TOP, test_dir=rtl, seed=1, extra_env=environment))

    return run


def test_the_ports_keep_the_axi_rules(small_core, tmp_path, run_bench):
    geometry = small_core.core.geometry
    frames = scan_crops(geometry.height, geometry.width, 2)
    short = frames[0].copy()
    short.flat[SHORT_BYTES:] = 0
    cases = {
        "in": frames,
        "out": [small_core.exact(frame) for frame in frames],
        "short_bytes": SHORT_BYTES,
        "short_out": small_core.exact(short),
        "build_id": small_core.core.build_id,
    }
    np.savez(tmp_path / "cases.npz", **cases)

    rtl = shutil.copytree(small_core.rtl, tmp_path / "rtl")
    assert run_bench("support.axi_bench", rtl, tmp_path / "cases.npz") == (9, 0)


def test_video_is_exact_through_every_framing_fault(tmp_path, run_bench):
    width, height = map(int, os.environ.get("SONOFLOW_TEST_FRAME", "20x9").split("x"))
    shell = Shell("video", pixels_per_beat=4, frame=(width, height))
    g = Graph(round_up(height, 8), round_up(width, 8))
    network = g.model(g.conv(g.pixels, 1))
    design = design_for(network, 1.1 * (width + 10) * (height + 10), shell=shell)
    core = write_rtl(design, shell, tmp_path / "rtl")
    cases = tmp_path / "cases.pickle"
    cases.write_bytes(pickle.dumps([asdict(frame) for frame in troubled_video(design.graph, core)]))
    assert run_bench("support.video_bench", tmp_path / "rtl", cases) == (1, 0)
