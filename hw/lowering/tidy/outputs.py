"""Finds the image among a graph's outputs."""

from sonoflow.board.errors import SonoflowError
from sonoflow.hw.lowering.nodes import RESHAPES
from sonoflow.hw.lowering.tidy.draft import Draft


def keep_the_image_output(draft: Draft) -> None:
    """A QuantTensor is exported as six outputs, of which five are constants that describe the first."""
    images = sorted(draft.varying().intersection(draft.outputs))
    if len(images) != 1:
        raise SonoflowError(
            f"The graph has {len(images)} outputs that depend on the image. Export a network that returns "
            "one tensor. Up to four channels of one size can be joined with torch.cat."
        )
    draft.outputs = images
    producers = draft.producers()
    node = producers.get(images[0])
    while node and node.op_type in (*RESHAPES, "Cast"):
        node = producers.get(node.input[0])
    if node and node.op_type == "ArgMax":  # class numbers are the same in any type and shape
        draft.outputs = [node.output[0]]
