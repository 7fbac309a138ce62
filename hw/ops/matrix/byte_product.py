"""Multiplies matrices of bytes on the host, several times as fast as numpy multiplies floats."""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper
from onnxruntime import InferenceSession, SessionOptions

from sonoflow.hw.ops.core.tensor import Tensor, Values

# Older x86 processors add each two products in 16 bits, and saturate.
MOST_PRODUCT_BITS = 15


def fits_bytes(source: Tensor, weight_bits: int) -> bool:
    return max(source.bits, weight_bits) <= 8 and source.bits + weight_bits <= MOST_PRODUCT_BITS


def byte_product(values: Values, source: Tensor, weights: NDArray) -> NDArray[np.int32]:
    """Each pixel's values, which are of the type of `source`, times the weights."""
    zero = -int(source.datatype.min())  # the fast routine takes unsigned values, and is told their zero
    unsigned = np.ascontiguousarray(
        np.add(values, zero, dtype=np.int16, casting="unsafe") if zero else values, np.uint8
    )
    operands = {
        "values": unsigned.reshape(-1, len(weights)),
        "weights": weights.astype(np.int8),
        "zero": np.array(zero, np.uint8),
    }
    (sums,) = _session().run(None, operands)
    return sums.reshape(*values.shape[:2], -1)


@cache
def _session() -> InferenceSession:
    types = {"values": TensorProto.UINT8, "weights": TensorProto.INT8, "zero": TensorProto.UINT8}
    graph = helper.make_graph(
        [helper.make_node("MatMulInteger", list(types), ["sums"])],
        "product",
        [helper.make_tensor_value_info(name, kind, None) for name, kind in types.items()],
        [helper.make_tensor_value_info("sums", TensorProto.INT32, None)],
    )
    model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 13)])
    options = SessionOptions()
    options.intra_op_num_threads = 1  # a layer takes a millisecond, which is too little to share out
    options.enable_cpu_mem_arena = False  # it would keep the largest frame's memory for good
    return InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
