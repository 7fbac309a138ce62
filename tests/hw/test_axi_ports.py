"""Runs support/axi_bench.py, whose bus models are not ours, on the small core."""

import shutil

import numpy as np
from cocotb_tools.check_results import get_results
from cocotb_tools.runner import get_runner
from support.deployed import scan_crops

from sonoflow.hw.sim.verilator import VERILATOR_FLAGS
from sonoflow.hw.tools import verilator

TOP = "sonoflow_accel"
SHORT_BYTES = 101 * 8


def test_the_ports_keep_the_axi_rules(small_core, tmp_path, monkeypatch):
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
    # cocotb would make every signal in the design visible, which is several times slower to compile.
    (rtl / "ports.vlt").write_text(f'`verilator_config\npublic_flat_rw -module "{TOP}" -var "*"\n')
    monkeypatch.setenv("PATH", verilator().environment["PATH"])
    monkeypatch.delenv("VERILATOR_ROOT", raising=False)
    # cocotb hands make our PYTHONPATH, which Verilator's own Python must ignore.
    monkeypatch.setenv("MAKEFLAGS", r"OPT_FAST=-O0 OPT_GLOBAL=-O0 VM_PARALLEL_BUILDS=0 PYTHON3=python3\ -E")
    runner = get_runner("verilator")
    runner.build(
        sources=[rtl / name for name in ["ports.vlt", *(rtl / "files.f").read_text().split()]],
        hdl_toplevel=TOP,
        build_args=[*VERILATOR_FLAGS, "--no-public-flat-rw"],
        build_dir=tmp_path / "build",
        timescale=("1ns", "1ps"),
    )
    results = runner.test(
        "support.axi_bench",
        TOP,
        test_dir=rtl,
        seed=1,
        extra_env={"SONOFLOW_CASES": str(tmp_path / "cases.npz")},
    )
    assert get_results(results) == (9, 0)
