"""ip/testbench/, run as its README says, from a copy that has been moved."""

import re
import shutil
import subprocess
import textwrap
from types import SimpleNamespace

import pytest
from support.cores import design_for
from support.graphs import Graph
from support.ip import packaged
from support.rtl_checks.lint import slang_errors, verilator_warnings

from sonoflow.hw import tools
from sonoflow.hw.emit.shell import Shell
from sonoflow.hw.emit.stitch import write_rtl

SHELL = Shell("video", pixels_per_beat=2, frame=(14, 7), name="left")


def shell_command(command, folder):
    quickly = {"MAKEFLAGS": "OPT_FAST= OPT_GLOBAL= VM_PARALLEL_BUILDS=0"}
    environment = tools.verilator().environment | quickly
    return subprocess.run(["sh", "-ec", command], cwd=folder, env=environment, capture_output=True, text=True)


def passes(folder):
    readme = (folder / "README.txt").read_text()
    commands = re.search(r"(?:^    \S.*\n(?:        .*\n)*)+", readme, re.MULTILINE)[0]
    run = shell_command(textwrap.dedent(commands), folder)
    assert run.returncode == 0 and "PASS: 2 frames" in run.stdout, run.stdout + run.stderr


@pytest.fixture(scope="module")
def testbench(tmp_path_factory):
    """Of a named core with three channels at both ports, once its commands have run."""
    folder, g = tmp_path_factory.mktemp("testbench"), Graph(8, 16, channels=3)
    design = design_for(g.model(g.conv(g.pixels, 3)), 2_000, shell=SHELL)
    core = write_rtl(design, SHELL, folder / "rtl")
    built = SimpleNamespace(design=design, graph=design.graph, rtl=folder / "rtl", core=core)
    moved = packaged(built, folder / "ip").rename(folder / "moved") / "testbench"
    shutil.rmtree(folder / "rtl")
    passes(moved)
    return moved


@pytest.fixture
def work(testbench, tmp_path):
    """Its data files, and the simulator that was compiled."""
    for pattern in ("*.dat", "*.hex", "obj_dir/V*_testbench"):
        for file in (testbench / "work").glob(pattern):
            shutil.copy(file, tmp_path)
    return tmp_path


def failure(work):
    run = shell_command("./Vsonoflow_left_testbench", work)
    assert run.returncode != 0 and "PASS" not in run.stdout
    return run.stdout


def test_it_passes_and_neither_tool_complains_of_it(testbench):
    arguments = ["-F", testbench / "../src/files.f", testbench / "sonoflow_left_testbench.sv"]
    arguments += ["--top", "sonoflow_left_testbench", "--timescale", "1ns/1ps"]
    assert slang_errors(*arguments) == [] and verilator_warnings(*arguments) == []


def test_it_fails_when_one_weight_is_changed(work):
    weights = min(work.glob("*memory*.dat"))
    first, *rest = weights.read_text().splitlines()
    weights.write_text("\n".join([f"{int(first, 16) ^ 4:0{len(first)}x}", *rest]) + "\n")
    assert re.search(r"FAIL: frame 0, line \d+, beat \d+ is \w+, not \w+", failure(work))


def test_a_deep_core_passes_with_its_mask_and_fails_without(deep_core, tmp_path):
    ip = packaged(deep_core, tmp_path / "ip")
    passes(ip / "testbench")
    assert (ip / "drivers/test_frame.bin").stat().st_size == 2 * 38 * 19
    masks = ip / "testbench/work/mask.hex"
    masks.write_text(re.sub("[1-3]", "0", masks.read_text()))
    assert "FAIL: frame 1" in shell_command("obj_dir/Vsonoflow_testbench", masks.parent).stdout


def test_it_fails_without_its_files(work):
    for file in [*work.glob("*.hex"), *work.glob("*.dat")]:
        file.unlink()
    assert "FAIL" in failure(work)
