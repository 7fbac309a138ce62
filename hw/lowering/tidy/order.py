"""Puts each node after those that it reads. ONNX Runtime's quantizer does not always, and runs the file."""

from graphlib import CycleError, TopologicalSorter

from sonoflow.board.errors import SonoflowError
from sonoflow.hw.lowering.tidy.draft import Draft


def sort_nodes(draft: Draft) -> None:
    """An order that is right already stays, since the hardware's blocks are numbered in it."""
    places = {name: place for place, node in enumerate(draft.nodes) for name in node.output if name}
    needs = {
        place: [places[name] for name in node.input if name in places]
        for place, node in enumerate(draft.nodes)
    }
    if all(needed < place for place in needs for needed in needs[place]):
        return
    try:
        draft.nodes = [draft.nodes[place] for place in TopologicalSorter(needs).static_order()]
    except CycleError:
        raise SonoflowError("The graph's nodes read each other in a circle. Export it again.") from None
