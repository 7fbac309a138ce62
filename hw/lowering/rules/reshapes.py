"""Chains of reshapes and transposes, as exporters write PixelUnshuffle and a shuffle of channels.

No pattern of nodes is matched. Places in the result are traced back through the chain, to see what it does.
"""

from collections.abc import Sequence
from math import prod

import numpy as np
from onnx import NodeProto

from sonoflow.hw.lowering.context import Context, rule
from sonoflow.hw.lowering.curve import Integers
from sonoflow.hw.lowering.nodes import RESHAPES, option
from sonoflow.hw.lowering.refusal import require, retrained
from sonoflow.hw.lowering.rules.blocks import gathered, spread
from sonoflow.hw.lowering.source import Source
from sonoflow.hw.lowering.values import Value

LINKS = (*RESHAPES, "Transpose")


@rule(*LINKS)
def rearrange(context: Context, node: NodeProto) -> Value | Sequence[Value]:
    source, readers = context.source, context.source.readers[node.output[0]]
    if readers and all(reader.op_type in LINKS for reader in readers):
        return ()
    chain = [node]
    while link := source.producer(chain[-1].input[0], *LINKS):
        chain.append(link)
    start = chain[-1].input[0]
    before, after = source.shape(start), source.shape(node.output[0])
    reason = (
        f"it rearranges {before} into {after} in some way other than PixelShuffle, PixelUnshuffle or a new "
        "order of channels"
    )
    remedy = retrained("keep tensors as (1, channels, rows, columns)")
    require(len(before) == len(after) == 4 and after[0] == 1, reason, remedy)
    shrinks = after[2] <= before[2]
    (_, channels, *large), (_, _, *small) = (before, after) if shrinks else (after, before)
    block = large[0] // small[0]
    require(large == [block * side for side in small], reason, remedy)

    # Follow every block of the first row, of the first column and of a diagonal.
    along = np.arange(max(small))
    rows = np.concatenate([along * 0, along, along]) % small[0]
    columns = np.concatenate([along, along * 0, along]) % small[1]
    deep = np.arange(block**2 * channels)[:, None]
    row, column, channel = np.unravel_index(deep, (block, block, channels))
    in_large = np.ravel_multi_index(
        (channel, block * rows + row, block * columns + column), (channels, *large)
    )
    in_small = np.ravel_multi_index((deep, rows, columns), (len(deep), *small))
    results, origins = (in_small, in_large) if shrinks else (in_large, in_small)
    traced = _origins(source, chain, results)
    order = (traced[:, :1] == origins[:, 0]).argmax(axis=1)
    require(np.array_equal(traced, origins[order]), reason, remedy)
    if shrinks:
        return gathered(context, context.in_shape(start), block, order)
    return spread(context, context.value(start), block, order)


def _origins(source: Source, chain: Sequence[NodeProto], places: Integers) -> Integers:
    """Places count through a flattened tensor, so a reshape keeps them."""
    for node in chain:
        if node.op_type == "Transpose":
            shape = source.shape(node.input[0])
            axes = option(node, "perm", range(len(shape))[::-1])
            coordinates = np.unravel_index(places, [shape[axis] for axis in axes])
            places = np.sum(
                [at * prod(shape[axis + 1 :]) for at, axis in zip(coordinates, axes, strict=True)], axis=0
            )
    return places
