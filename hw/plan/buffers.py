"""Joins the blocks of a folded graph with width converters and FIFOs."""

from dataclasses import replace

from sonoflow.hw.ops.converter import Converter, lane_steps
from sonoflow.hw.ops.fifo import Fifo, fifo_depth
from sonoflow.hw.ops.graph import INPUT, Graph, Node
from sonoflow.hw.ops.operator import Operator
from sonoflow.hw.plan.bus import Bus
from sonoflow.hw.plan.folding import Plan, period
from sonoflow.hw.plan.schedule import size_fifos


def insert_buffers(graph: Graph, plan: Plan, bus: Bus) -> Graph:
    depths, nodes = size_fifos(graph, plan, period(plan)), list[Node]()
    tensors, lanes = dict(graph.tensors), {INPUT: bus.input_lanes}

    def append(op: Operator, name: str) -> str:
        link = f"link{len(nodes)}"
        nodes.append(Node(op, (name,), (link,), layer))
        tensors[link], lanes[link] = op.output, op.output_lanes
        return link

    def convert(name: str, wanted: int) -> str:
        for before, after in lane_steps(lanes[name], wanted):
            name = append(
                Converter(inputs=(tensors[name],), output=tensors[name], lanes=before, lanes_out=after), name
            )
        return name

    def fifo(name: str, depth: int) -> str:
        return append(
            Fifo(inputs=(tensors[name],), output=tensors[name], lanes=lanes[name], depth=depth), name
        )

    def buffer(name: str, wanted: int, pixels: int) -> str:
        wide = max(lanes[name], wanted)
        return convert(fifo(convert(name, wide), fifo_depth(pixels, tensors[name].channels, wide)), wanted)

    for block, queues in zip(plan, depths.queues, strict=True):
        for node, op in zip(block.nodes, block.ops, strict=True):
            layer, first = node.layer, node is block.nodes[0]
            inputs = [
                buffer(name, wanted, depths.streams[name]) if first else convert(name, wanted)
                for name, wanted in zip(node.inputs, op.input_lanes, strict=True)
            ]
            if op is block.main and block.window_fifo_depth:
                inputs = [fifo(inputs[0], block.window_fifo_depth)]
            nodes.append(replace(node, op=op.with_queues(queues), inputs=tuple(inputs)))
            lanes.update(dict.fromkeys(node.outputs, op.output_lanes))
    layer, nodes[-1] = "output", replace(nodes[-1], outputs=("result",))
    tensors["result"], lanes["result"] = tensors[graph.output], lanes[graph.output]
    buffer("result", bus.output_lanes, 0)
    nodes[-1] = replace(nodes[-1], outputs=(graph.output,))
    return graph.with_nodes(nodes)
