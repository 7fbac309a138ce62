"""FINN moves a scale past a Concat if all branches share it, or if each has one for every channel."""

import numpy as np
from qonnx.core.modelwrapper import ModelWrapper
from qonnx.transformation.base import Transformation

from sonoflow.hw.finn.stock.editing import constant


class ScalesByChannel(Transformation):
    """Writes the branches' unequal scales out for each channel. The next thresholds then take them in."""

    def apply(self, model: ModelWrapper) -> tuple[ModelWrapper, bool]:
        for join in model.get_nodes_by_op_type("Concat"):
            branches = [model.find_producer(name) for name in join.input]
            scales = [
                model.get_initializer(node.input[1]) for node in branches if node and node.op_type == "Mul"
            ]
            numbers = [scale.item() for scale in scales if scale is not None and scale.size == 1]
            if len(numbers) == len(branches) and len(set(numbers)) > 1:
                for node, number in zip(branches, numbers, strict=True):
                    channels = model.get_tensor_shape(node.output[0])[1]
                    node.input[1] = constant(model, np.full((1, channels, 1, 1), number))
        return model, False
