"""Leaves one output to the graph, and one to each node."""

from itertools import accumulate, pairwise

from onnx import NodeProto, helper

from sonoflow.board.errors import SonoflowError
from sonoflow.hw.lowering.nodes import MOVES, needed_for, option
from sonoflow.hw.lowering.refusal import Refusal, retrained
from sonoflow.hw.lowering.tidy.draft import Draft


def keep_the_image_output(draft: Draft) -> None:
    """A QuantTensor is exported as six outputs, of which five are constants that describe the first."""
    varying = draft.varying()
    images = [name for name in dict.fromkeys(draft.outputs) if name in varying]
    if not images:
        raise SonoflowError("The graph computes nothing from its input.")
    output = images[0]
    if len(images) > 1:
        output = "outputs"
        draft.types[output] = draft.types[images[0]]
        refusal = Refusal(
            f"the graph has {len(images)} outputs that depend on the image, and the core gives one",
            f"keep the one that you want of {', '.join(map(repr, images))}, with "
            f"onnx.utils.extract_model(FILE, NEW_FILE, [{draft.input!r}], [OUTPUT])",
        )
        draft.nodes += draft.set_aside(helper.make_node("Graph", images, [output]), refusal)
    elif (last := draft.producers().get(draft.origin(output, (*MOVES, "Cast")))) and last.op_type == "ArgMax":
        for step in needed_for(output, draft.nodes[draft.nodes.index(last) :]):
            if step.op_type == "Cast":  # class numbers are the same in any type
                draft.replace(step, [helper.make_node("Identity", step.input, step.output)])
    draft.outputs, draft.nodes = [output], needed_for(output, draft.nodes)


def one_output_a_node(draft: Draft) -> None:
    """A Split becomes a Slice for each part."""
    used = {*draft.outputs, *(name for node in draft.nodes for name in node.input if name)}
    for node in list(draft.nodes):
        if node.op_type == "Split":
            draft.replace(node, [part for part in _slices(draft, node) if part.output[0] in used])
        elif not used.intersection(node.output[1:]):
            del node.output[1:]
        elif node.op_type == "MaxPool":
            refusal = Refusal("it returns its indices", retrained("enlarge with Upsample, not MaxUnpool2d"))
            draft.replace(node, draft.set_aside(node, refusal))
        else:
            draft.replace(node, draft.set_aside(node))


def _slices(draft: Draft, split: NodeProto) -> list[NodeProto]:
    axis, slices = option(split, "axis", 0), []
    edges = accumulate((draft.shape(part)[axis] for part in split.output), initial=0)
    for part, (start, stop) in zip(split.output, pairwise(edges), strict=True):
        settings = {"start": start, "stop": stop, "axis": axis}
        bounds = [draft.set_constant(f"{part}.{key}", [value]) for key, value in settings.items()]
        name = split.name and f"{split.name}/{start}"
        slices.append(helper.make_node("Slice", [split.input[0], *bounds], [part], name))
    return slices
