"""The accelerator's exact arithmetic, computed fast on the host."""

import numpy as np

from sonoflow.board.strength import FULL, blend
from sonoflow.board.tiling import Frame
from sonoflow.hw.ops.graph import INPUT, Graph
from sonoflow.hw.ops.tensor import Values


class IntegerModel:
    """Runs a dataflow graph, folded or not, on a frame of any size that the network divides."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph

    def streams(self, frame: Frame) -> dict[str, Values]:
        """All that each stream carries, at full strength."""
        carried: dict[str, Values] = {INPUT: np.atleast_3d(frame)}
        for node in self._graph.nodes:
            inputs = [carried[name] for name in node.inputs]
            if not node.op.takes_views:
                inputs = [values.reshape(*values.shape[:2], -1) for values in inputs]
            carried.update(dict.fromkeys(node.outputs, node.op.compute(*inputs)))
        return carried

    def __call__(self, frame: Frame, strength: int = FULL) -> Frame:
        values = self.streams(frame)[self._graph.output].astype(np.uint8)
        result = values[..., 0] if values.shape[-1] == 1 else values
        return result if strength == FULL else blend(frame, result, strength)
