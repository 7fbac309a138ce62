from sonoflow.hw.lowering.deferred import import_without

# onnx-ir imports SymPy for arithmetic on open sizes, which we never do. It would slow each command's start.
import_without("onnx_ir", ["sympy", "onnx_ir._symbolic_shapes"])
