"""Adds to a lowered graph what its shell asks for: the strength knob, deep pixels, and a size at run time."""

from dataclasses import replace
from math import lcm

from sonoflow.hw.ops.core.graph import INPUT, Graph, Node
from sonoflow.hw.ops.elementwise.strength import Strength
from sonoflow.hw.ops.stream.bit_field import BitField
from sonoflow.hw.plan.bus import Bus
from sonoflow.hw.plan.forks import insert_forks


def prepare(lowered: Graph, bus: Bus | None = None) -> Graph:
    """The graph that is folded."""
    bus = bus or Bus()
    graph = _with_strength(lowered, bus) if lowered.geometry.blends else lowered
    return insert_forks(_resizable(graph, bus) if bus.resizes else graph)


def _with_strength(graph: Graph, bus: Bus) -> Graph:
    """What the network does not see of a pixel goes round it, on a stream that is no wider than that."""
    image, result = graph.tensors[INPUT], graph.tensors[graph.output]
    unseen = replace(image, bits=bus.pixel_bits - image.bits + bus.mask)
    knob = Strength(inputs=(image, result), output=replace(image, bits=bus.pixel_bits))
    if not unseen.bits:
        return graph.with_nodes([*graph.nodes, Node(knob, (INPUT, graph.output), ("mixed",), "strength")])

    word = replace(image, bits=image.bits + unseen.bits)
    knob = replace(knob, inputs=(*knob.inputs, unseen))
    return graph.with_nodes(
        [
            Node(BitField(inputs=(word,), output=image, low=unseen.bits), (INPUT,), ("seen",), "input"),
            Node(BitField(inputs=(word,), output=unseen, low=0), (INPUT,), ("unseen",), "input"),
            *(
                replace(node, inputs=tuple("seen" if name == INPUT else name for name in node.inputs))
                for node in graph.nodes
            ),
            Node(knob, ("seen", graph.output, "unseen"), ("mixed",), "strength"),
        ]
    )


def _resizable(graph: Graph, bus: Bus) -> Graph:
    """A frame may shrink in steps that every stride divides, and that are whole beats."""
    beat = bus.input_lanes // graph.tensors[INPUT].channels
    tensors = {INPUT: replace(graph.tensors[INPUT], steps=(graph.alignment, lcm(graph.alignment, beat)))}
    ops = []
    for node in graph.nodes:
        op = replace(node.op, inputs=tuple(tensors[name] for name in node.inputs))
        tensors[node.outputs[0]] = replace(op.output, steps=op.output_steps)
        ops.append(replace(op, output=tensors[node.outputs[0]]))
    return graph.with_ops(ops)
