"""Runs the testbench of each of the shell's blocks. They share one build, and a plusarg picks the block."""

import subprocess
import zlib
from pathlib import Path

import numpy as np
import pytest
from support.rtl_checks.blocks import FILES

from sonoflow.hw import tools
from sonoflow.hw.emit import shell_files
from sonoflow.hw.sim.verilator import VERILATOR_FLAGS

HERE = Path(__file__).parent
BENCHES = sorted(HERE.glob("*_tb.sv"))
PRIMITIVES = [
    FILES[f"sonoflow_{name}"] for name in ("announcer", "counter", "short_counter", "raster", "queue")
]
CASES_IN_A_BENCH = 3


def verilate(folder, *arguments):
    verilator = tools.verilator()
    sources = [*PRIMITIVES, *shell_files.write_shell_sources(folder)]
    return subprocess.run(
        [verilator.path, *VERILATOR_FLAGS, *sources, *arguments],
        cwd=folder,
        env=verilator.environment,
        capture_output=True,
        text=True,
    )


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shell")
    instances = "".join(f"{bench.stem} {bench.stem} ();" for bench in BENCHES)
    (folder / "benches.sv").write_text(f"module benches; {instances} endmodule")
    flags = [
        "--binary",
        "--timing",
        "--top",
        "benches",
        "-MAKEFLAGS",
        "OPT_FAST= OPT_GLOBAL= VM_PARALLEL_BUILDS=0",
    ]
    build = verilate(folder, HERE / "traffic.sv", *BENCHES, "benches.sv", *flags)
    assert build.returncode == 0, build.stderr

    (folder / "built_crc.dat").write_text("b017c0de\n")
    for count in (1, 16, 37):
        words = np.random.default_rng(count).integers(2**32, size=count).astype("<u4")
        np.savetxt(folder / f"preset_{count}.dat", [*words, zlib.crc32(words.tobytes())], "%08x")
    return folder


@pytest.mark.parametrize("block", [bench.stem.removesuffix("_tb") for bench in BENCHES])
def test_a_block_passes_its_testbench(built, block):
    command = [built / "obj_dir/Vbenches", f"+{block}", "+verilator+seed+1"]
    run = subprocess.run(command, cwd=built, capture_output=True, text=True, timeout=300)
    assert (run.returncode, run.stdout.count("passed")) == (0, CASES_IN_A_BENCH), run.stdout + run.stderr


def test_every_block_has_a_testbench():
    blocks = {file.stem for file in shell_files.BLOCKS} - {"sonoflow_shell"}  # whole cores test the wiring
    assert blocks <= {bench.stem.removesuffix("_tb") for bench in BENCHES}
