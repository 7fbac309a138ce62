"""FINN streamlines in float32, so a threshold a hair from a whole number can fall on either side."""

from collections.abc import Sequence

import numpy as np
from qonnx.core.modelwrapper import ModelWrapper
from qonnx.transformation.base import Transformation

from sonoflow.hw.ops.activation.threshold import Threshold


class SettleNearTies(Transformation):
    """Moves each threshold that is one from the integer model's onto it, so that both give the same bytes."""

    def __init__(self, exact: Sequence[Threshold]) -> None:
        self.exact = exact

    def apply(self, model: ModelWrapper) -> tuple[ModelWrapper, bool]:
        for node in model.get_nodes_by_op_type("MultiThreshold"):
            theirs = model.get_initializer(node.input[1])
            alike = [op.thresholds for op in self.exact if op.thresholds.shape == theirs.shape]
            ours = max(alike, key=lambda each: np.mean(each == theirs), default=theirs)
            if np.mean(ours == theirs) > 0.5:  # so it is the same layer
                model.set_initializer(
                    node.input[1], np.where(abs(ours - theirs) == 1, ours, theirs).astype(theirs.dtype)
                )
        return model, False
