"""The operators that a float network may use, sorted by what each means for its quantizers."""

import onnx_ir as ir

from sonoflow.hw.lowering.nodes import CONVOLUTIONS, option

RECTIFIERS = ("Relu", "LeakyRelu", "PRelu", "Clip", "Max", "Min", "Abs", "Gelu", "Elu", "Softplus", "Mish")
ACTIVATIONS = (*RECTIFIERS, "HardSwish", "Sigmoid", "Tanh", "HardSigmoid", "Erf", "Pow")
ARITHMETIC = ("Add", "Sub", "Mul", "Div")
POINTWISE = (*ACTIVATIONS, *ARITHMETIC, "Neg", "BatchNormalization")
REARRANGEMENTS = ("MaxPool", "DepthToSpace", "SpaceToDepth", "Gather", "Pad", "Resize")
READ_INTEGERS = (*CONVOLUTIONS, "AveragePool", "Pad", "Resize")


def only_moves_values(node: ir.Node) -> bool:
    """Whether each value of the result is one of the input's, or zero."""
    return node.op_type in REARRANGEMENTS and (node.op_type != "Resize" or option(node, "mode") == "nearest")
