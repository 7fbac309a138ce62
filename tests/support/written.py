"""Small ONNX files, written node by node as no exporter here would write them."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


def written(path, nodes, constants, *, opset=13, shape=(1, 1, 48, 64), kinds=(TensorProto.FLOAT,) * 2):
    """Each node is an operator, its inputs, and perhaps attributes. Its output is its number, as text."""
    graph = helper.make_graph(
        [
            helper.make_node(op, inputs.split(), [str(number)], **(options[0] if options else {}))
            for number, (op, inputs, *options) in enumerate(nodes)
        ],
        "written",
        [helper.make_tensor_value_info("x", kinds[0], shape)],
        [helper.make_tensor_value_info(str(len(nodes) - 1), kinds[1], None)],
        [numpy_helper.from_array(np.asarray(values), name) for name, values in constants.items()],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=8), path)
    return path
