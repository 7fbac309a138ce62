"""Negates columns of a weight matrix, in place of a Scale that negates their sums."""

from dataclasses import replace

import numpy as np

from sonoflow.hw.lowering.streams import StreamBuilder
from sonoflow.hw.ops.activation.scale import Scale
from sonoflow.hw.ops.core.graph import Graph
from sonoflow.hw.ops.matrix.matrix import Matrix


def absorb_negations(graph: Graph, build: StreamBuilder) -> Graph:
    nodes = list(graph.nodes)
    for node in graph.nodes:
        source = graph.sources.get(node.inputs[0])
        if node.outputs[0] not in build.negations or not source or len(graph.readers(node.inputs[0])) > 1:
            continue
        if isinstance(source.op, Matrix) and isinstance(node.op, Scale):
            matrix = _negated(source.op, np.sign(node.op.multipliers), loadable=build.loadable)
            if matrix:
                nodes[nodes.index(source)] = replace(source, op=matrix, outputs=node.outputs)
                nodes.remove(node)
    return graph.with_nodes(nodes)


def _negated(matrix: Matrix, signs: np.ndarray, *, loadable: bool) -> Matrix | None:
    """The most negative weight has no opposite in its type, and a preset may bring that weight."""
    weights, limit = (matrix.weights * signs).astype(np.float32), 1 << (matrix.weight_bits - 1)
    if loadable:
        return replace(matrix, weights=weights) if matrix.narrow else None
    return (
        replace(matrix, weights=weights, narrow=bool(weights.min() > -limit))
        if weights.max() < limit
        else None
    )
