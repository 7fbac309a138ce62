"""Finds what a chain of reshapes, transposes, slices and repeats does to an image.

No pattern of nodes is matched. Places in the result are traced back through the chain. If every block of
pixels is rearranged alike, the chain is some choice of channels, with a PixelShuffle or a PixelUnshuffle.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx_ir as ir
from numpy.typing import NDArray

from sonoflow.hw.lowering.nodes import make_node, option, shape_of, stored, stored_input
from sonoflow.hw.lowering.onnx_graph import OnnxGraph

MAX_BLOCK = 16

Places = NDArray[np.int64]  # they count through a flattened tensor, so a reshape keeps them
# For each of a tensor's axes, which of (batch, channel, row, column) it is. Those left out have a side of 1.
Layout = tuple[int, ...]


@dataclass(frozen=True)
class View:
    """A tensor of the user's graph, as an image."""

    tensor: ir.Value
    layout: Layout

    @property
    def shape(self) -> list[int]:
        return shape_of(self.tensor)

    @property
    def sides(self) -> list[int]:
        """Channels first."""
        return [self.shape[self.layout.index(axis)] if axis in self.layout else 1 for axis in range(4)]

    def places(self, block: int, rows: Places, columns: Places) -> Places:
        """A row for each (row, column, channel) of a block, and a column for each of these blocks."""
        deep = np.arange(block**2 * self.sides[1])[:, None]
        row, column, channel = np.unravel_index(deep, (block, block, self.sides[1]))
        coordinates = np.broadcast_arrays(0, channel, block * rows + row, block * columns + column)
        return np.ravel_multi_index([coordinates[axis] for axis in self.layout], self.shape)


def plain_moves(graph: OnnxGraph, chain: Sequence[ir.Node], start: View, end: View) -> list[ir.Node]:
    """Channels-first nodes that do what the chain does, or none if there are none. Its last node is first."""
    before, after = start.sides[2:], end.sides[2:]
    small = min(before, after)
    if end.sides[0] != 1 or 0 in end.sides:
        return []
    shrink, grow = before[0] // small[0], after[0] // small[0]
    if max(shrink, grow) > MAX_BLOCK:
        return []
    if (before, after) != ([shrink * side for side in small], [grow * side for side in small]):
        return []

    # Follow every block of the first row, of the first column and of a diagonal.
    along = np.arange(max(small))
    rows = np.concatenate([along * 0, along, along]) % small[0]
    columns = np.concatenate([along, along * 0, along]) % small[1]
    origins, traced = start.places(shrink, rows, columns), end.places(grow, rows, columns)
    for node in chain:
        traced = _origins(node, traced)
    rising = np.argsort(origins[:, 0])
    order = rising.take(np.searchsorted(origins[rising, 0], traced[:, 0]), mode="clip")
    if not np.array_equal(traced, origins[order]):
        return []

    steps: list[ir.Node] = []

    def then(op_type: str, *settings: ir.Value, **options: Any) -> None:
        source = steps[-1].outputs[0] if steps else start.tensor
        steps.append(make_node(op_type, [source, *settings], f"{end.tensor.name}.{op_type}", **options))

    as_is = np.arange(len(origins))
    by_channel = grow > 1 and np.array_equal(order.reshape(grow**2, -1).T.ravel(), as_is)
    if shrink > 1:
        then("SpaceToDepth", blocksize=shrink)
    if not (by_channel or np.array_equal(order, as_is)):
        then("Gather", graph.constant(f"{end.tensor.name}.channels", order, np.int64), axis=1)
    if grow > 1:
        then("DepthToSpace", blocksize=grow, mode="CRD" if by_channel else "DCR")
    if not steps:
        then("Identity")
    steps[-1].outputs[0].name, steps[-1].name = end.tensor.name, chain[0].name
    return steps


def _origins(node: ir.Node, places: Places) -> Places:
    shape = shape_of(node.inputs[0])
    if node.op_type == "Transpose":
        axes = option(node, "perm", range(len(shape))[::-1])
        coordinates = np.unravel_index(places, [shape[axis] for axis in axes])
        return np.ravel_multi_index([coordinates[place] for place in np.argsort(axes)], shape)
    if node.op_type in ("Tile", "Expand"):
        result = shape_of(node.outputs[0])
        return np.ravel_multi_index(np.unravel_index(places, result)[-len(shape) :], shape, mode="wrap")
    if node.op_type not in ("Gather", "Slice"):
        return places
    kept = [np.arange(side) for side in shape]
    for axis, choice in _choices(node).items():
        kept[axis] = kept[axis][choice]
    coordinates = np.unravel_index(places, [len(each) for each in kept])
    return np.ravel_multi_index([each[at] for each, at in zip(kept, coordinates, strict=True)], shape)


def _choices(node: ir.Node) -> dict[int, slice | NDArray]:
    """What a Gather or a Slice keeps of each axis that it names."""
    if node.op_type == "Gather":
        return {option(node, "axis", 0): stored(node.inputs[1]).ravel()}
    starts, ends, axes, steps = (np.ravel(stored_input(node, port, [])).tolist() for port in range(1, 5))
    bounds = map(slice, starts, ends, steps or [1] * len(starts))
    return dict(zip(axes or range(len(starts)), bounds, strict=True))
