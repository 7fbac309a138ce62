"""The instantiated LUT and carry cells are the twin that Verilator simulates, for every input."""

from itertools import product

import pytest
from support.rtl_checks.blocks import FILES

from sonoflow.board.errors import SonoflowError
from sonoflow.hw.backends.yosys.mapping import run_yosys
from sonoflow.hw.backends.yosys.recipe import primitive_declarations

MODULE = "sonoflow_choosing_adder"
SCRIPT = f"""
read_slang -D VERILATOR --top {MODULE} {{parameters}} adder.sv; rename {MODULE} twin; design -stash twin
read_slang --top {MODULE} {{parameters}} primitives.sv adder.sv; rename {MODULE} cells
read_verilog -overwrite +/xilinx/cells_sim.v
select -assert-min 1 cells/t:CARRY{{carry_bits}}; select -assert-min 1 cells/t:LUT6
hierarchy -top cells; proc; flatten; design -copy-from twin twin
miter -equiv -flatten -make_assert twin cells miter
sat -verify -prove-asserts miter
"""


def prove_equal(source, folder, carry_bits, signed, width, sum_width):
    (folder / "adder.sv").write_text(source)
    (folder / "primitives.sv").write_text(primitive_declarations())
    parameters = f"-GCARRY_BITS={carry_bits} -GSIGNED={signed} -GWIDTH={width} -GSUM_WIDTH={sum_width}"
    run_yosys(SCRIPT.format(parameters=parameters, carry_bits=carry_bits), folder, folder / "yosys.log")


@pytest.mark.parametrize(("carry_bits", "signed"), list(product((4, 8), (0, 1))))
@pytest.mark.parametrize(("width", "sum_width"), [(3, 4), (7, 11), (9, 13)])
def test_the_cells_equal_their_twin(tmp_path, carry_bits, signed, width, sum_width):
    prove_equal(FILES[MODULE].read_text(), tmp_path, carry_bits, signed, width, sum_width)


@pytest.mark.parametrize(("right", "wrong"), [("F0_CC_AA_00", "F0_AA_CC_00"), ("= carries[low-1]", "= 1'b0")])
def test_the_proof_fails_for_wrong_cells(tmp_path, right, wrong):
    with pytest.raises(SonoflowError, match="proof did fail"):
        prove_equal(FILES[MODULE].read_text().replace(right, wrong), tmp_path, 4, 0, 9, 13)
