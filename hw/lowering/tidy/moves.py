"""Finds what a chain of reshapes, transposes, slices and repeats does to an image.

No pattern of nodes is matched. Places in the result are traced back through the chain. If every block of
pixels is rearranged alike, the chain is some choice of channels, with a PixelShuffle or a PixelUnshuffle.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, helper

from sonoflow.hw.lowering.nodes import option, optional_input
from sonoflow.hw.lowering.tidy.draft import Draft

MAX_BLOCK = 16

Places = NDArray[np.int64]  # they count through a flattened tensor, so a reshape keeps them
# For each of a tensor's axes, which of (batch, channel, row, column) it is. Those left out have a side of 1.
Layout = tuple[int, ...]


@dataclass(frozen=True)
class View:
    """A tensor of the user's graph, as an image."""

    name: str
    shape: list[int]
    layout: Layout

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


def plain_moves(draft: Draft, chain: Sequence[NodeProto], start: View, end: View) -> list[NodeProto]:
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
        traced = _origins(draft, node, traced)
    rising = np.argsort(origins[:, 0])
    order = rising.take(np.searchsorted(origins[rising, 0], traced[:, 0]), mode="clip")
    if not np.array_equal(traced, origins[order]):
        return []

    steps: list[NodeProto] = []

    def then(op_type: str, channels: int, *settings: str, **options: object) -> None:
        source, result = steps[-1].output[0] if steps else start.name, f"{end.name}.{op_type}"
        steps.append(helper.make_node(op_type, [source, *settings], [result]))
        steps[-1].attribute.extend(helper.make_attribute(*each) for each in options.items())
        draft.set_shape(result, [1, channels, *small])

    as_is = np.arange(len(origins))
    by_channel = grow > 1 and np.array_equal(order.reshape(grow**2, -1).T.ravel(), as_is)
    if shrink > 1:
        then("SpaceToDepth", len(origins), blocksize=shrink)
    if not (by_channel or np.array_equal(order, as_is)):
        then("Gather", len(order), draft.set_constant(f"{end.name}.channels", order), axis=1)
    if grow > 1:
        then("DepthToSpace", len(order), blocksize=grow, mode="CRD" if by_channel else "DCR")
    if not steps:
        then("Identity", len(order))
    steps[-1].output[0], steps[-1].name = end.name, chain[0].name
    return steps


def _origins(draft: Draft, node: NodeProto, places: Places) -> Places:
    shape = draft.shape(node.input[0])
    if node.op_type == "Transpose":
        axes = option(node, "perm", range(len(shape))[::-1])
        coordinates = np.unravel_index(places, [shape[axis] for axis in axes])
        return np.ravel_multi_index([coordinates[place] for place in np.argsort(axes)], shape)
    if node.op_type in ("Tile", "Expand"):
        result = draft.shape(node.output[0])
        return np.ravel_multi_index(np.unravel_index(places, result)[-len(shape) :], shape, mode="wrap")
    if node.op_type not in ("Gather", "Slice"):
        return places
    kept = [np.arange(side) for side in shape]
    for axis, choice in _choices(draft, node).items():
        kept[axis] = kept[axis][choice]
    coordinates = np.unravel_index(places, [len(each) for each in kept])
    return np.ravel_multi_index([each[at] for each, at in zip(kept, coordinates, strict=True)], shape)


def _choices(draft: Draft, node: NodeProto) -> dict[int, slice | NDArray]:
    """What a Gather or a Slice keeps of each axis that it names."""
    if node.op_type == "Gather":
        return {option(node, "axis", 0): draft.constants[node.input[1]].ravel()}
    starts, ends, axes, steps = (
        np.ravel(draft.constants.get(optional_input(node, port), [])).tolist() for port in range(1, 5)
    )
    bounds = map(slice, starts, ends, steps or [1] * len(starts))
    return dict(zip(axes or range(len(starts)), bounds, strict=True))
