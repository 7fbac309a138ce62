"""FINN's conversions read each tensor's layout from a note, and QONNX's guess at it is lost at a Reshape."""

from qonnx.core.modelwrapper import ModelWrapper
from qonnx.transformation.base import Transformation

from sonoflow.hw.finn.stock.editing import option


class AnnotateLayouts(Transformation):
    """From the settings of the nodes whose conversions ask."""

    def apply(self, model: ModelWrapper) -> tuple[ModelWrapper, bool]:
        for node in model.graph.node:
            if node.op_type == "MultiThreshold":
                layout = option(node, "data_layout", "NCHW")
            elif node.op_type == "Resize":
                before, after = (model.get_tensor_shape(name) for name in (node.input[0], node.output[0]))
                layout = "NCHW" if before[1] == after[1] and before[3] != after[3] else "NHWC"
            else:
                continue
            for tensor in (node.input[0], node.output[0]):
                model.set_tensor_layout(tensor, list(layout))
        return model, False
