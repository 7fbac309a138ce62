"""Joins the nodes of a folded graph with width converters and FIFOs, as long as its schedule needs."""

from dataclasses import replace

from sonoflow.hw.ops.graph import INPUT, Graph, Node
from sonoflow.hw.plan.bus import Bus
from sonoflow.hw.plan.links import Inlet, Outlet, link
from sonoflow.hw.plan.schedule import make_schedule


def insert_buffers(graph: Graph, bus: Bus, period: float) -> Graph:
    schedule, nodes = make_schedule(graph, bus, period), list[Node]()
    outlets = {name: Outlet.of(node.op, period) for name, node in graph.sources.items()}
    outlets[INPUT] = bus.outlet

    def connect(stream: str, inlet: Inlet, waiting: int, layer: str) -> str:
        for op in link(graph.tensors[stream], outlets[stream], inlet, waiting):
            nodes.append(Node(op, (stream,), (stream := f"link{len(nodes)}",), layer))
        return stream

    for node in graph.nodes:
        op, inputs = node.op, []
        waiting = [schedule.waiting[stream] for stream in node.inputs]
        for port, stream in enumerate(node.inputs):
            inputs.append(
                connect(stream, Inlet.of(op, port), 0 if op.holds_input else waiting[port], node.layer)
            )
        sized = op.with_room(max(waiting), schedule.queues[node.name])
        nodes.append(replace(node, op=sized, inputs=tuple(inputs)))
    connect(graph.output, bus.inlet, 0, "output")
    return graph.with_nodes(nodes)
