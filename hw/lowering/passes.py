"""The passes that turn QONNX into an unfolded dataflow graph."""

from dataclasses import replace

import numpy as np
from qonnx.core.modelwrapper import ModelWrapper

from sonoflow.hw.lowering.operators import Lowering
from sonoflow.hw.lowering.streams import weight_type
from sonoflow.hw.ops.graph import Graph, Node
from sonoflow.hw.ops.matrix import Matrix
from sonoflow.hw.ops.scale import Scale


def lower(
    model: ModelWrapper, pixel_range: tuple[float, float] = (0, 1), *, insert_zeros: bool = False
) -> Graph:
    """`pixel_range` is what black and white stand for, at the network's input and at its output.

    `insert_zeros` lowers transposed convolutions as FINN does, for comparison only.
    """
    lowered = Lowering(model, pixel_range, insert_zeros=insert_zeros).run()
    return absorb_negations(replace(lowered, pixel_range=pixel_range))


def absorb_negations(graph: Graph) -> Graph:
    """Negates columns of a weight matrix, in place of a Scale that negates their sums."""
    nodes = list(graph.nodes)
    for node in graph.nodes:
        source = graph.sources.get(node.inputs[0])
        if source and len(graph.readers(node.inputs[0])) == 1 and (merged := _negated(source, node)):
            nodes[nodes.index(source)] = merged
            nodes.remove(node)
    return graph.with_nodes(nodes)


def _negated(source: Node, reader: Node) -> Node | None:
    matrix, scale = source.op, reader.op
    if not (isinstance(matrix, Matrix) and isinstance(scale, Scale)):
        return None
    one = 1 << scale.shift
    if {abs(multiplier) for multiplier in scale.multipliers} != {one} or set(scale.offsets) != {one // 2}:
        return None
    weights = (matrix.weights * np.sign(scale.multipliers)).astype(np.float32)
    if weight_type(weights).bitwidth() > matrix.weight_bits:
        return None  # the most negative weight has no opposite in its type
    narrow = bool(weights.min() > -(1 << (matrix.weight_bits - 1)))
    return replace(source, op=replace(matrix, weights=weights, narrow=narrow), outputs=reader.outputs)
