import subprocess
import sys

PROGRAM = """
import sys
from sonoflow.hw.lowering.passes import lower_file
from sonoflow.flow.engines.exports import SHIPPED

lower_file(next(SHIPPED.glob("*.onnx")))
assert not {"sympy", "scipy.special", "onnx.reference"} & set(sys.modules)

import onnx_ir

assert (onnx_ir.SymbolicDim("width") * 2).evaluate({"width": 3}) == 6
"""


def test_the_default_model_is_lowered_without_slow_imports_and_onnx_ir_can_still_use_sympy():
    subprocess.run([sys.executable, "-c", PROGRAM], check=True)
