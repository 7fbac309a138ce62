"""What the import changes on purpose: the ends of a network, and how it enlarges."""

from copy import deepcopy
from dataclasses import dataclass

import numpy as np

from sonoflow.hw.lowering.ranges import Ranges
from sonoflow.hw.lowering.tidy.draft import MAX_IMAGE_CHANNELS
from sonoflow.quantize.float_import.graph import Graph, Node

CLASS_ENDINGS = ("ArgMax", "Softmax", "LogSoftmax")
COORDINATES = "coordinate_transformation_mode"


@dataclass(frozen=True)
class ClassEnding:
    """How the file's own output tells a pixel's class."""

    has_argmax: bool = False
    threshold: float | None = None  # above which the only score means class 1

    def classes(self, output: np.ndarray) -> np.ndarray:
        if self.threshold is not None:
            return (output > self.threshold).astype(int)
        return output.astype(int) if self.has_argmax else output.argmax(0, keepdims=True)


def end_in_classes(graph: Graph, channels: dict[str, int], *, asked: bool) -> ClassEnding | None:
    """Makes one ArgMax of however a network ends whose output channels are the scores of classes."""
    has_argmax, scores, ends_so = graph.gives_classes, graph.output, False
    while (
        (node := graph.producer(scores)) and node.op in CLASS_ENDINGS and node.attributes["axis"] in (1, -3)
    ):
        graph.nodes.remove(node)
        scores, ends_so = node.inputs[0], True
    if not (asked or ends_so or channels[scores] > MAX_IMAGE_CHANNELS):
        return None
    ending = ClassEnding(has_argmax)
    if channels[scores] == 1 and not ends_so:  # the log-odds of class 1, or their sigmoid
        ending = ClassEnding(threshold=0)
        if node and node.op == "Sigmoid":
            ending, scores = ClassEnding(threshold=0.5), graph.nodes.pop().inputs[0]
        graph.constants["classes.both"] = np.zeros(2, np.int64)
        halves = graph.constant("classes.halves", np.reshape([-0.5, 0.5], (2, 1, 1)))
        graph.nodes.append(
            Node("Gather", "classes/both", [scores, "classes.both"], f"{scores}.2", {"axis": 1})
        )
        graph.nodes.append(Node("Mul", "classes/odds", [graph.output, halves], f"{scores}.odds"))
        scores = graph.output
    graph.nodes.append(Node("ArgMax", "classes", [scores], f"{scores}.classes", {"axis": 1}))
    return ending


def in_unit_range(network: Graph, ranges: Ranges) -> Graph:
    """A copy that takes and gives pixels from 0 to 1."""
    graph = deepcopy(network)

    def step(op: str, tensor: str, operand: float) -> Node:
        name = f"range/{op}_{len(graph.nodes)}"
        return Node(op, name, [tensor, graph.constant(f"{name}.operand", operand)], f"{name}.output")

    # At the input each goes in front of the one before, and at the output behind it.
    black, white = ranges.input
    for op, operand, neutral in (("Add", black, 0), ("Mul", white - black, 1)):
        if operand != neutral:
            graph.interpose(step(op, graph.input, operand))
    black, white = ranges.output
    for op, operand, neutral in (("Sub", black, 0), ("Div", white - black, 1)):
        if operand != neutral and not graph.gives_classes:
            graph.nodes.append(step(op, graph.output, operand))
    return graph


def aligns_corners(graph: Graph) -> bool:
    return any(node.attributes.get(COORDINATES) == "align_corners" for node in graph.nodes)


def without_aligned_corners(network: Graph) -> Graph:
    """Many U-Nets enlarge with align_corners=True, whose weights change across the frame."""
    graph = deepcopy(network)
    for node in graph.nodes:
        if node.attributes.get(COORDINATES) == "align_corners":
            node.attributes |= {COORDINATES: "half_pixel", "nearest_mode": "round_prefer_floor"}
    return graph
