"""The accelerator's exact arithmetic, computed fast on the host."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from sonoflow.board.depth import top_bits
from sonoflow.board.strength import FULL, blend
from sonoflow.board.tiling import Frame, Geometry, as_frame, round_up, tiled
from sonoflow.hw.ops.core.graph import INPUT, Graph
from sonoflow.hw.ops.core.tensor import Values

LONGEST_TILE = 1280  # as long as most scanners' images, and short enough to need little memory


class IntegerModel:
    """Runs a dataflow graph, folded or not, on a frame of any size that the network divides."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph

    def streams(self, frame: Frame) -> dict[str, Values]:
        """All that each stream carries, at full strength. `frame` has the bits that the network sees."""
        return self.streams_from(self._words(frame))

    def streams_from(self, words: Values) -> dict[str, Values]:
        """`words` are as the shell gives them: whole pixels, each with any mask's bit below it."""
        return dict(self._run(words))

    def _words(self, frame: Frame) -> Values:
        unseen_bits = self._graph.tensors[INPUT].bits - 8
        return frame.astype(np.int32) << unseen_bits if unseen_bits else frame

    def _run(self, words: Values) -> Iterator[tuple[str, Values]]:
        """Holds a stream only until its last reader has run. All of a deep network's would take gigabytes."""
        last_reader = {name: node for node in self._graph.nodes for name in node.inputs}
        carried: dict[str, Values] = {INPUT: np.atleast_3d(words)}
        yield INPUT, carried[INPUT]
        for node in self._graph.nodes:
            inputs = [carried[name] for name in node.inputs]
            carried = {name: values for name, values in carried.items() if last_reader.get(name) is not node}
            if not node.op.takes_views:
                inputs = [values.reshape(*values.shape[:2], -1) for values in inputs]
            results = dict.fromkeys(node.outputs, node.op.compute(*inputs))
            carried.update(results)
            yield from results.items()

    def __call__(self, frame: Frame, strength: int = FULL) -> Frame:
        output = next(values for name, values in self._run(self._words(frame)) if name == self._graph.output)
        values = top_bits(output, self._graph.pixel_bits)
        result = values[..., 0] if values.shape[-1] == 1 else values
        return result if strength == FULL else blend(frame, result, strength)

    def on_image(self, image: Frame, frame: Geometry) -> Frame:
        """What tiling an image into such frames gives, with no work on pixels that cannot matter."""

        def tile_side(length: int, frame_side: int) -> int:
            if length <= frame_side:  # the mirrored filling matters only within the halo
                return min(frame_side, round_up(length + frame.halo, frame.alignment))
            # Tiles leave no seams, so their size changes nothing.
            return round_up(max(frame_side, min(length, LONGEST_TILE)), frame.alignment)

        height, width = as_frame(image, frame.channels_in).shape[:2]
        tile = replace(frame, height=tile_side(height, frame.height), width=tile_side(width, frame.width))
        return tiled(image, tile, self)
