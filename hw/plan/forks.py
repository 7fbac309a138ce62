"""Gives each reader of a stream a copy of its own."""

from dataclasses import replace

from sonoflow.hw.ops.core.graph import INPUT, Graph, Node
from sonoflow.hw.ops.stream.fork import Fork


def insert_forks(graph: Graph) -> Graph:
    """The forks are chained, the earliest reader first, so that the later ones can share one long FIFO."""
    copies: dict[str, list[str]] = {}

    def forks(stream: str, layer: str) -> list[Node]:
        tensor, chain = graph.tensors[stream], []
        copies[stream] = [stream]
        for index in range(1, len(graph.readers(stream))):
            outputs = f"{stream}_{index}", f"{stream}_{index}_rest"
            chain.append(Node(Fork(inputs=(tensor,), output=tensor), (copies[stream].pop(),), outputs, layer))
            copies[stream] += outputs
        return chain

    nodes = forks(INPUT, "input")
    for node in graph.nodes:
        nodes.append(replace(node, inputs=tuple(copies[stream].pop(0) for stream in node.inputs)))
        nodes += forks(node.outputs[0], node.layer)
    return graph.with_nodes(nodes)
