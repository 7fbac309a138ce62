"""Joins the nodes of a folded graph with width converters and FIFOs, as long as its schedule needs."""

from dataclasses import replace

from sonoflow.hw.ops.core.graph import INPUT, Graph, Node
from sonoflow.hw.ops.stream.converter import Converter
from sonoflow.hw.ops.stream.fifo import Fifo
from sonoflow.hw.plan.bus import Bus
from sonoflow.hw.plan.links import Inlet, Outlet, link
from sonoflow.hw.plan.schedule import make_schedule


def insert_buffers(graph: Graph, bus: Bus, period: float) -> Graph:
    schedule, nodes = make_schedule(graph, bus, period), list[Node]()
    outlets = {name: Outlet.of(node.op, period) for name, node in graph.sources.items()}
    outlets[INPUT] = bus.outlet

    def connect(stream: str, inlet: Inlet, waiting: int, layer: str, port: str) -> str:
        """Each new node is named for the port that it leads to."""
        for step, op in enumerate(link(graph.tensors[stream], outlets[stream], inlet, waiting)):
            name = f"{port}_{step}_{op.kind}"
            nodes.append(Node(op, (stream,), (stream := f"link{len(nodes)}",), layer, name))
        return stream

    for place, node in enumerate(graph.nodes):
        op, inputs = node.op, []
        waiting = [schedule.waiting[stream] for stream in node.inputs]
        for port, stream in enumerate(node.inputs):
            held = 0 if op.holds_input else waiting[port]
            inputs.append(connect(stream, Inlet.of(op, port), held, node.layer, f"n{place:03}_in{port}"))
        sized = op.with_room(max(waiting), schedule.queues[node.name])
        nodes.append(replace(node, op=sized, inputs=tuple(inputs)))
    connect(graph.output, bus.inlet, 0, "output", f"n{len(graph.nodes):03}_out")
    return replace(graph, nodes=tuple(nodes))


def remove_buffers(graph: Graph) -> Graph:
    origins, nodes = dict[str, str](), list[Node]()
    for node in graph.nodes:
        inputs = tuple(origins.get(stream, stream) for stream in node.inputs)
        if isinstance(node.op, Fifo | Converter):
            origins[node.outputs[0]] = inputs[0]
        else:
            nodes.append(replace(node, inputs=inputs))
    return replace(graph, nodes=tuple(nodes))
