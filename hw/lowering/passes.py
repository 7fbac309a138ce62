"""The passes that turn QONNX into an unfolded dataflow graph."""

from pathlib import Path

from onnx import ModelProto
from qonnx.core.modelwrapper import ModelWrapper

from sonoflow.board.tiling import Geometry
from sonoflow.hw.lowering.context import Context, Options, Survey
from sonoflow.hw.lowering.negations import absorb_negations
from sonoflow.hw.lowering.original import Original
from sonoflow.hw.lowering.ranges import Range, range_of_quantized
from sonoflow.hw.lowering.source import load_graph, naming
from sonoflow.hw.lowering.tidy import tidy
from sonoflow.hw.lowering.walk import walk
from sonoflow.hw.ops.core.graph import Graph


def lower(model: ModelWrapper, pixel_range: Range = (0, 1), *, loadable: bool = False) -> Graph:
    """`pixel_range` is what black and white stand for, at the network's input and at its output.

    If `loadable`, the graph's shape depends on the architecture and the bit widths, and on no trained value.
    """
    return lower_in(Context(tidy(model.model), Options(pixel_range, loadable)))


def lower_file(path: Path, pixel_range: Range = (0, 1), *, loadable: bool = False) -> Graph:
    """Where ONNX Runtime can run the file, as it can QDQ, the tidy graph must give what the file gives."""
    source = load_graph(path)
    graph = lower_in(Context(source.copy(), Options(pixel_range, loadable)))  # lowering fuses a gate's nodes
    if original := Original.of_standard_file(path):
        original.check_tidy(source, pixel_range)
    return graph


def range_of_file(path: Path) -> Range:
    """Of a quantized file that was given no range. Asks for one if the file leaves a doubt."""
    source = load_graph(path)
    with naming(path):
        return range_of_quantized(source, is_qonnx=Original.of_standard_file(path) is None)


def survey(model: ModelProto) -> Geometry:
    """Refuses all that `lower` would for the graph's structure, at once and whatever its scales are."""
    return walk(Survey(tidy(model), Options())).geometry


def lower_in(context: Context) -> Graph:
    """Afterwards `context.values` says which stream carries each tensor of the user's graph."""
    graph = absorb_negations(walk(context), context.build)
    return graph.made_loadable() if context.options.loadable else graph
