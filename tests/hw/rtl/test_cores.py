"""Whole cores in slang and Verilator's lint, alone and in one project with other logic."""

import re

import pytest
from support.cores import design_for
from support.graphs import gated_network, skip_network
from support.rtl_checks.lint import slang_errors, verilate, verilator_warnings

from sonoflow.hw.emit.shell import Shell
from sonoflow.hw.emit.stitch import write_rtl

# Each name, put into one of our modules' names, would give another of them.
KINDS = {
    "fixed-dma": (skip_network, Shell()),
    "loadable-dma": (skip_network, Shell(loadable=True, name="row")),
    "fixed-video": (gated_network, Shell("video", name="wide", pixel_bits=10, mask=True)),
    "loadable-video": (gated_network, Shell("video", 4, loadable=True, frame=(28, 15), name="finn")),
}


@pytest.fixture(scope="module")
def cores(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cores")
    for kind, (network, shell) in KINDS.items():
        write_rtl(design_for(network(16, 32), 4_000, shell=shell), shell, folder / kind)
    return folder


@pytest.mark.parametrize("kind", KINDS)
def test_neither_tool_complains(cores, kind):
    arguments = ["-F", cores / kind / "files.f", "--top", KINDS[kind][1].top]
    assert slang_errors(*arguments) == []
    assert verilator_warnings(*arguments) == []


@pytest.mark.parametrize("kind", KINDS)
def test_every_name_starts_with_the_cores_prefix(cores, kind):
    sources, memories = [*(cores / kind).glob("*.*v")], [*(cores / kind).glob("*.dat")]
    text = "".join(file.read_text() for file in sources)
    defined = re.findall(r"^\s*(?:module|package)\s+(\w+)", text, re.MULTILINE)
    names = defined + [file.name for file in sources + memories]
    assert memories and len(defined) >= len(sources)
    assert [name for name in names if not name.startswith(KINDS[kind][1].prefix)] == []


def test_no_name_costs_a_core_a_file(cores):
    assert len({len(list((cores / kind).glob("*.*v"))) for kind in KINDS}) == 1


def test_several_cores_elaborate_beside_a_users_own_fifo(cores, tmp_path):
    (tmp_path / "scanner.sv").write_text(
        "module fifo (input a, output y); assign y = a; endmodule\n"
        "module scanner; fifo own (.a(1'b0), .y());\n"
        "sonoflow_accel one (); sonoflow_finn_accel two (); sonoflow_wide_accel three (); endmodule\n"
    )
    lists = [word for kind in KINDS for word in ("-F", cores / kind / "files.f")]
    arguments = [*lists, tmp_path / "scanner.sv", "--top", "scanner"]
    assert slang_errors(*arguments) == []
    verilated = verilate("--timing", "-Wno-fatal", "-Werror-MODDUP", *arguments)
    assert verilated.returncode == 0, verilated.stderr
