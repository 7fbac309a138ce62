"""Rewrites that keep what a graph computes, and free it from its exporter's habits and its frame size."""

import numpy as np

from sonoflow.quantize.float_import.graph import MAX_CHANNELS, Graph, Node

Shapes = dict[str, list[int]]

RESHAPES = ("Reshape", "Squeeze", "Unsqueeze")
CLASS_ENDINGS = ("ArgMax", "Softmax", "LogSoftmax")


def normalise(graph: Graph, shapes: Shapes) -> None:
    """`shapes` are those at the size that the graph was simplified for."""
    for node in list(graph.nodes):
        if node.op == "Transpose":
            _name_pixel_unshuffle(graph, node, shapes)
        elif node.op == "Resize":
            _resize_by_factors(graph, node, shapes)
        elif node.op == "Conv":
            _pad_by_numbers(graph, node)
        elif node.op == "Split":
            _split_into_slices(graph, node, shapes)
        elif _does_nothing(graph, node):
            graph.bypass(node)


def _does_nothing(graph: Graph, node: Node) -> bool:
    if node.op == "Pad":  # U-Nets pad each enlarged map to the size of its skip, which it has already
        return node.inputs[1] in graph.constants and not graph.constants[node.inputs[1]].any()
    if node.op == "Expand":  # a product broadcasts by itself
        readers = graph.readers(node.output)
        return bool(readers) and all(
            reader.op == "Mul" and len(graph.operands(reader)) == 2 for reader in readers
        )
    return node.op == "Identity"


def _resize_by_factors(graph: Graph, node: Node, shapes: Shapes) -> None:
    if any(node.inputs[3:]) and shapes.get(node.output):
        factors = np.divide(shapes[node.output], shapes[node.inputs[0]])
        node.inputs = [node.inputs[0], "", graph.constant(f"{node.output}.factors", factors)]
        node.attributes.pop("axes", None)


def _pad_by_numbers(graph: Graph, node: Node) -> None:
    """`padding="same"` is exported by name."""
    mode = node.attributes.pop("auto_pad", "NOTSET")
    if mode.startswith("SAME") and node.inputs[1] in graph.constants:
        kernel = np.array(graph.constants[node.inputs[1]].shape[2:])
        span = (kernel - 1) * node.attributes.get("dilations", 1) + 1
        total = np.maximum(span - node.attributes.get("strides", 1), 0)
        before = total // 2 if mode == "SAME_UPPER" else total - total // 2
        node.attributes["pads"] = [*before.tolist(), *(total - before).tolist()]


def _split_into_slices(graph: Graph, split: Node, shapes: Shapes) -> None:
    axis, start = split.attributes["axis"], 0
    for part in [node for node in graph.nodes if node.name == split.name]:
        stop = start + shapes[part.output][axis]
        bounds = {f"{part.output}.start": start, f"{part.output}.stop": stop, f"{part.output}.axis": axis}
        graph.constants |= {name: np.array([value]) for name, value in bounds.items()}
        part.op, part.name, part.attributes = "Slice", f"{part.name}/{start}", {}
        part.inputs[1:], start = bounds, stop


def _name_pixel_unshuffle(graph: Graph, transpose: Node, shapes: Shapes) -> None:
    """torch writes PixelUnshuffle as a transposition between reshapes, which hold the frame's size."""
    if transpose.attributes.get("perm") != [0, 1, 3, 5, 2, 4]:
        return
    chain = [transpose]
    while (before := graph.producer(chain[0].inputs[0])) and before.op in RESHAPES:
        chain.insert(0, before)
    while len(after := graph.readers(chain[-1].output)) == 1 and after[0].op in RESHAPES:
        chain.append(after[0])
    source, result = chain[0].inputs[0], chain[-1].output
    batch, channels, rows, block, columns, _ = shapes[transpose.inputs[0]]
    expected = [batch, channels, rows * block, columns * block], [batch, channels * block**2, rows, columns]
    if (shapes[source], shapes[result]) != expected:
        return
    # SpaceToDepth counts the channels fastest, and PixelUnshuffle counts them slowest.
    order = f"{result}.order"
    graph.constants[order] = np.arange(channels * block**2).reshape(-1, channels).T.ravel()
    stack = Node("SpaceToDepth", transpose.name, [source], transpose.output, {"blocksize": block})
    reorder = Node("Gather", f"{transpose.name}/order", [stack.output, order], result, {"axis": 1})
    place = graph.nodes.index(transpose)
    graph.nodes[place : place + 1] = [stack, reorder]
    graph.nodes = [node for node in graph.nodes if node not in chain]


def end_in_classes(graph: Graph, shapes: Shapes, *, asked: bool) -> None:
    """Makes one ArgMax of however a network ends whose output channels are the scores of classes."""
    tail, node = [], graph.nodes[-1]
    while node.op in ("Cast", *RESHAPES) or (node.op in CLASS_ENDINGS and node.attributes["axis"] in (1, -3)):
        tail.append(node)
        if not (source := graph.producer(node.inputs[0])):
            return
        node = source
    too_many_for_an_image = any(channels > MAX_CHANNELS for channels in shapes[node.output][1:2])
    if asked or too_many_for_an_image or any(step.op in CLASS_ENDINGS for step in tail):
        graph.nodes = [step for step in graph.nodes if step not in tail]
        graph.nodes.append(Node("ArgMax", "classes", [node.output], f"{node.output}.classes", {"axis": 1}))


def build_in_range(graph: Graph, black: float, white: float) -> None:
    """Makes a graph whose pixels run from `black` to `white` take and give pixels from 0 to 1."""

    def step(op: str, tensor: str, operand: float) -> Node:
        name = f"range/{op}_{len(graph.nodes)}"
        return Node(op, name, [tensor, graph.constant(f"{name}.operand", operand)], f"{name}.output")

    # At the input each goes in front of the one before, and at the output behind it.
    for op, inverse, operand, neutral in (("Add", "Sub", black, 0), ("Mul", "Div", white - black, 1)):
        if operand != neutral:
            graph.interpose(step(op, graph.input, operand))
            if not graph.gives_classes:
                graph.nodes.append(step(inverse, graph.output, operand))
