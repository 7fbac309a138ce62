"""The passes that turn QONNX into an unfolded dataflow graph."""

from qonnx.core.modelwrapper import ModelWrapper

from sonoflow.hw.lowering.context import Context, Options
from sonoflow.hw.lowering.negations import absorb_negations
from sonoflow.hw.lowering.source import Source
from sonoflow.hw.lowering.walk import walk
from sonoflow.hw.ops.graph import Graph


def lower(
    model: ModelWrapper,
    pixel_range: tuple[float, float] = (0, 1),
    *,
    insert_zeros: bool = False,
    loadable: bool = False,
) -> Graph:
    """`pixel_range` is what black and white stand for, at the network's input and at its output.

    `insert_zeros` lowers transposed convolutions as FINN does, for comparison only.
    If `loadable`, the graph's shape depends on the architecture and the bit widths, and on no trained value.
    """
    return lower_in(Context(Source(model), Options(pixel_range, insert_zeros, loadable)))


def lower_in(context: Context) -> Graph:
    """Afterwards `context.values` says which stream carries each tensor of the user's graph."""
    graph = absorb_negations(walk(context), context.build)
    return graph.made_loadable() if context.options.loadable else graph
