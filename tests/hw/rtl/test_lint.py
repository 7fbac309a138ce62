"""Each block alone, in slang and in Verilator's lint. support/rtl_checks/blocks.py lists them."""

import pytest
from support.rtl_checks.blocks import BLOCKS, FILES
from support.rtl_checks.lint import slang_errors, verilate, verilator_warnings
from support.rtl_checks.sources import needed_by

from sonoflow.hw.sim.verilator import VERILATOR_FLAGS


def arguments(block, all_sources, changes=""):
    return ["--top", block.module, *block.settings(changes), *needed_by(block.module, all_sources)]


def test_every_module_is_listed_with_parameters_that_it_refuses():
    assert {block.module for block in BLOCKS} == FILES.keys()
    assert {block.module for block in BLOCKS if block.refuses or not block.parameters} == FILES.keys()


@pytest.mark.parametrize("block", BLOCKS, ids=str)
def test_neither_tool_complains(block, all_sources):
    assert slang_errors(*arguments(block, all_sources)) == []
    assert verilator_warnings(*arguments(block, all_sources)) == []


@pytest.mark.parametrize("block", [block for block in BLOCKS if block.refuses], ids=str)
def test_bad_parameters_stop_both(block, all_sources):
    bad = arguments(block, all_sources, block.refuses)
    assert any(f"{block.module}.sv" in line and "$error" in line for line in slang_errors(*bad))
    verilated = verilate(*VERILATOR_FLAGS, *bad)
    assert verilated.returncode != 0 and "%Error-USERERROR" in verilated.stderr


def test_both_checks_can_fail(tmp_path):
    (file := tmp_path / "sonoflow_sloppy.sv").write_text(
        "module sloppy (input clk, input [3:0] a, output logic [1:0] y);\n"
        "initial y = 0; always_ff @(posedge clk) y <= a; endmodule\n"
    )
    assert "always_ff" in slang_errors(file)[0] and "WIDTHTRUNC" in verilator_warnings(file)[0]
