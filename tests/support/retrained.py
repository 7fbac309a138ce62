"""A second training for a loadable core that was built from `gated_network`."""

from dataclasses import dataclass

from support.graphs import gated_network

from sonoflow.board.preset import Preset
from sonoflow.hw.lowering.passes import lower
from sonoflow.hw.ops.core.graph import Graph
from sonoflow.hw.plan.preparation import prepare


@dataclass(frozen=True)
class Retrained:
    preset: Preset
    graph: Graph  # as a build of its own would have it, with fixed weights


def retrained(built, name):
    geometry = built.core.geometry
    network = gated_network(geometry.height, geometry.width, seed=1)
    words = built.design.with_constants_of(lower(network, loadable=True)).graph.preset_words()
    return Retrained(Preset(name, built.core.build_id, words), prepare(lower(network), built.design.bus))
