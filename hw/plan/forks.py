"""Gives each reader of a stream a copy of its own."""

from dataclasses import replace

from sonoflow.hw.ops.fork import Fork
from sonoflow.hw.ops.graph import INPUT, Graph, Node


def insert_forks(graph: Graph) -> Graph:
    copies: dict[str, list[str]] = {}

    def forks(stream: str, layer: str) -> list[Node]:
        count, tensor = len(graph.readers(stream)), graph.tensors[stream]
        copies[stream] = [f"{stream}_{n}" for n in range(count)] if count > 1 else [stream]
        if count < 2:
            return []
        return [
            Node(Fork(inputs=(tensor,), output=tensor, copies=count), (stream,), tuple(copies[stream]), layer)
        ]

    nodes = forks(INPUT, "input")
    for node in graph.nodes:
        nodes.append(replace(node, inputs=tuple(copies[stream].pop(0) for stream in node.inputs)))
        nodes += forks(node.outputs[0], node.layer)
    return graph.with_nodes(nodes)
