"""A dataflow graph: operators, and the named streams between them."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from sonoflow.board.errors import SonoflowError
from sonoflow.board.tiling import Geometry
from sonoflow.hw.boards.board import Family
from sonoflow.hw.ops.core.operator import Operator
from sonoflow.hw.ops.core.rows import Words
from sonoflow.hw.ops.core.tensor import Tensor
from sonoflow.hw.ops.core.trained import Trained

INPUT = "pixels"
LEAST_SIDE = 8  # of a network's frame, which is also at least two of its alignments


@dataclass(frozen=True, eq=False)
class Node:
    op: Operator
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    layer: str  # of the user's network, so it is their text
    name: str = ""  # ours, and safe to use in Verilog


@dataclass(frozen=True)
class Wire:
    """A stream of a finished graph, from one node to one node."""

    name: str
    source: Node | None  # None at the graph's input
    sink: Node | None  # None at the graph's output
    tensor: Tensor
    lanes: int

    @property
    def width(self) -> int:
        return self.lanes * self.tensor.bits

    @property
    def beats(self) -> int:
        """In a frame."""
        return self.tensor.size // self.lanes

    def __str__(self) -> str:
        return " → ".join(f"{n.name} ({n.layer})" if n else "the bus" for n in (self.source, self.sink))


@dataclass(frozen=True, eq=False)
class Graph:
    """Each node comes after those that it reads. INPUT is the first stream, and the output the last."""

    nodes: tuple[Node, ...]
    alignment: int = 1  # these three are as in Geometry
    halo: int = 0
    classes: int = 0
    pixel_range: tuple[float, float] = (0, 1)  # what black and white stood for in the user's network
    signature: str = ""  # of a loadable graph: a hash of all but its trained values and its folding

    def with_nodes(self, nodes: Iterable[Node]) -> "Graph":
        """Each is named for its place and its kind."""
        named = (replace(node, name=f"n{index:03}_{node.op.kind}") for index, node in enumerate(nodes))
        return replace(self, nodes=tuple(named))

    @property
    def output(self) -> str:
        return self.nodes[-1].outputs[0]

    @cached_property
    def tensors(self) -> dict[str, Tensor]:
        first = self.nodes[0].op.inputs[0]
        return {INPUT: first} | {name: node.op.output for node in self.nodes for name in node.outputs}

    @cached_property
    def sources(self) -> dict[str, Node]:
        return {name: node for node in self.nodes for name in node.outputs}

    def readers(self, stream: str) -> list[Node]:
        """A node that reads it twice is listed twice."""
        return [node for node in self.nodes for name in node.inputs if name == stream]

    @cached_property
    def wires(self) -> list[Wire]:
        sinks = {name: node for node in self.nodes for name in node.inputs}
        inner = [
            Wire(name, node, sinks.get(name), node.op.output, node.op.output_lanes)
            for name, node in self.sources.items()
        ]
        return [Wire(INPUT, None, sinks[INPUT], self.tensors[INPUT], sinks[INPUT].op.input_lanes[0]), *inner]

    @property
    def geometry(self) -> Geometry:
        first, last = self.tensors[INPUT], self.tensors[self.output]
        return Geometry(
            first.width,
            first.height,
            scale=last.width // first.width,
            alignment=self.alignment,
            halo=self.halo,
            channels_in=first.channels,
            channels_out=last.channels,
            classes=self.classes,
        )

    @property
    def pixel_bits(self) -> int:
        return max(8, self.tensors[self.output].bits)

    @property
    def steps(self) -> tuple[int, int]:
        """The rows and the columns by which a frame may shrink at a time. Zeros, if its size is fixed."""
        return self.tensors[INPUT].steps

    @cached_property
    def least_frame(self) -> tuple[int, int]:
        """Its rows and columns: those of the smallest build, unless a layer needs more."""
        first = self.tensors[INPUT]
        needs = [(first, (max(2 * self.alignment, LEAST_SIDE),) * 2)]
        needs += [(node.op.inputs[0], node.op.least_input) for node in self.nodes]
        spare = (
            min(
                ((each.height, each.width)[axis] - least[axis]) // (each.steps[axis] or 1)
                for each, least in needs
            )
            for axis in (0, 1)
        )
        smallest = first.less(*(max(0, steps) for steps in spare))
        return smallest.height, smallest.width

    def padded_size(self, height: int, width: int) -> tuple[int, int]:
        """To which its core pads such a frame."""
        padded = self.tensors[INPUT].less(*self._spare_steps(height, width))
        return padded.height, padded.width

    def for_frame(self, height: int, width: int) -> "Graph":
        """The graph as it works on such a frame."""
        spare = self._spare_steps(height, width)
        return self.with_ops(
            replace(op, inputs=tuple(each.less(*spare) for each in op.inputs), output=op.output.less(*spare))
            for op in (node.op for node in self.nodes)
        )

    def _spare_steps(self, height: int, width: int) -> tuple[int, int]:
        first, least = self.tensors[INPUT], self.least_frame
        rows, columns = first.height - max(height, least[0]), first.width - max(width, least[1])
        return rows // (first.steps[0] or 1), columns // (first.steps[1] or 1)

    @property
    def cycles(self) -> int:
        """For a frame, at its slowest node."""
        return max(node.op.cycles for node in self.nodes)

    @property
    def useful_macs(self) -> int:
        return sum(node.op.useful_macs for node in self.nodes)

    def cascades(self, family: Family) -> list[int]:
        return [length for node in self.nodes for length in node.op.cascades(family)]

    def with_ops(self, ops: Iterable[Operator]) -> "Graph":
        """The nodes keep their names, whatever their folding."""
        return replace(
            self, nodes=tuple(replace(node, op=op) for node, op in zip(self.nodes, ops, strict=True))
        )

    @property
    def loadable(self) -> bool:
        return bool(self.signature)

    def made_loadable(self) -> "Graph":
        def structure(node: Node) -> object:
            trained = node.op.trained_fields if isinstance(node.op, Trained) else ()
            settings = [getattr(node.op, each.name) for each in fields(node.op) if each.name not in trained]
            return node.op.kind, settings, [self.sources[name].name for name in node.inputs if name != INPUT]

        signature = hashlib.sha256(repr([*map(structure, self.nodes)]).encode()).hexdigest()
        return replace(self.with_ops(node.op.made_loadable() for node in self.nodes), signature=signature)

    @cached_property
    def preset_places(self) -> dict[str, range]:
        """Where each loadable node's words lie in a preset, by the node's name."""
        places, first = {}, 0
        for node in self.nodes:
            if isinstance(node.op, Trained) and node.op.loadable:
                places[node.name] = range(first, first := first + len(node.op.preset_words()))
        return places

    def preset_words(self) -> Words:
        words = [
            node.op.preset_words() for node in self.nodes if isinstance(node.op, Trained) and node.op.loadable
        ]
        return np.concatenate([np.empty(0, np.uint32), *words])

    def with_preset_words(self, words: Words) -> "Graph":
        if len(words) != (expected := sum(map(len, self.preset_places.values()))):
            raise SonoflowError(f"The preset has {len(words):,} words, and this design takes {expected:,}.")

        def loaded(node: Node) -> Operator:
            if isinstance(node.op, Trained) and node.op.loadable:
                return node.op.with_preset_words(np.asarray(words)[self.preset_places[node.name]])
            return node.op

        return self.with_ops(map(loaded, self.nodes))
