"""What the import changes on purpose: the ends of a network, and how it enlarges."""

from dataclasses import dataclass

import numpy as np
import onnx_ir as ir
from onnx_ir.passes import common as passes

from sonoflow.hw.lowering.image_input import MAX_IMAGE_CHANNELS
from sonoflow.hw.lowering.nodes import make_node, option, producer, set_options, shape_of
from sonoflow.hw.lowering.onnx_graph import OnnxGraph
from sonoflow.hw.lowering.ranges import Ranges

CLASS_ENDINGS = ("ArgMax", "Softmax", "LogSoftmax")
PRODUCER = "sonoflow"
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


def as_our_own(tidied: OnnxGraph) -> OnnxGraph:
    """A copy with every attribute written out, and without the file's notes, which may name folders."""
    graph = tidied.copy()
    passes.AddDefaultAttributesPass()(graph.model)
    passes.ClearMetadataAndDocStringPass()(graph.model)
    return OnnxGraph(ir.Model(graph.nodes, ir_version=graph.model.ir_version, producer_name=PRODUCER))


def end_in_classes(graph: OnnxGraph, *, asked: bool) -> ClassEnding | None:
    """Makes one ArgMax of however a network ends whose output channels are the scores of classes."""
    ending, scores = ClassEnding(graph.gives_classes), graph.output
    while (node := producer(scores, *CLASS_ENDINGS)) and option(node, "axis") in (1, -3):
        scores = node.inputs[0]
    ends_so, channels = scores is not graph.output, shape_of(scores)[1] if len(shape_of(scores)) == 4 else 0
    if not (asked or ends_so or channels > MAX_IMAGE_CHANNELS):
        return None
    graph.end_at(scores)
    if channels == 1 and not ends_so:  # the log-odds of class 1, or their sigmoid
        ending = ClassEnding(threshold=0)
        if sigmoid := producer(scores, "Sigmoid"):
            ending = ClassEnding(threshold=0.5)
            graph.end_at(scores := sigmoid.inputs[0])
        both = graph.constant("classes.both", [0, 0], np.int64)
        halves = graph.constant("classes.halves", np.reshape([-0.5, 0.5], (2, 1, 1)))
        graph.interpose(make_node("Gather", [scores, both], f"{scores.name}.2", "classes/both", axis=1))
        graph.interpose(make_node("Mul", [graph.output, halves], f"{scores.name}.odds", "classes/odds"))
    graph.interpose(make_node("ArgMax", [graph.output], f"{graph.output.name}.classes", "classes", axis=1))
    return ending


def in_unit_range(network: OnnxGraph, ranges: Ranges) -> OnnxGraph:
    """A copy that takes and gives pixels from 0 to 1."""
    graph = network.copy()

    def step(op: str, tensor: ir.Value, operand: float) -> ir.Node:
        name = f"range/{op}_{len(graph.nodes)}"
        return make_node(op, [tensor, graph.constant(f"{name}.operand", operand)], f"{name}.output", name)

    # At the input each goes in front of the one before, and at the output behind it.
    black, white = ranges.input
    for op, operand, neutral in (("Add", black, 0), ("Mul", white - black, 1)):
        if operand != neutral:
            graph.interpose(step(op, graph.input, operand))
    black, white = ranges.output
    for op, operand, neutral in (("Sub", black, 0), ("Div", white - black, 1)):
        if operand != neutral and not graph.gives_classes:
            graph.interpose(step(op, graph.output, operand))
    return graph


def aligns_corners(graph: OnnxGraph) -> bool:
    return any(option(node, COORDINATES) == "align_corners" for node in graph.nodes)


def without_aligned_corners(network: OnnxGraph) -> OnnxGraph:
    """Many U-Nets enlarge with align_corners=True, whose weights change across the frame."""
    graph = network.copy()
    for node in graph.nodes:
        if option(node, COORDINATES) == "align_corners":
            set_options(node, **{COORDINATES: "half_pixel"}, nearest_mode="round_prefer_floor")
    return graph
