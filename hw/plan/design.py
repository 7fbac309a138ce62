"""A finished dataflow graph, and what is calculated from it."""

import json
import zlib
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Literal

from google.protobuf.message import DecodeError
from pydantic import TypeAdapter
from qonnx.core.modelwrapper import ModelWrapper

from sonoflow.board.errors import SonoflowError
from sonoflow.hw.boards.board import Family
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.finn.graph import from_finn, to_finn
from sonoflow.hw.ops.core.graph import Graph, Node
from sonoflow.hw.ops.core.trained import Trained
from sonoflow.hw.ops.matrix.systolic import Systolic
from sonoflow.hw.plan.buffers import insert_buffers, remove_buffers
from sonoflow.hw.plan.bus import Bus
from sonoflow.hw.plan.folding_file import folding_text

Units = Literal["auto", "finn", "any"]


@dataclass(frozen=True)
class Prediction:
    cycles: int
    resources: Resources

    @staticmethod
    def of(design: "Design") -> "Prediction":
        return Prediction(design.cycles, design.resources)


@dataclass(frozen=True)
class UnitsChoice:
    """How a design came by its matrix units."""

    asked: Units = "any"
    reason: str = ""
    with_any: Prediction | None = None  # what the same request gives when the solver chooses freely


@dataclass(frozen=True)
class Design:
    graph: Graph
    family: Family
    bus: Bus
    cycles: int  # for a frame
    utmost: Prediction | None = None  # what the whole budget would give, if no rate was asked for
    units: UnitsChoice = field(default_factory=UnitsChoice)

    @property
    def useful_macs(self) -> int:
        return self.graph.useful_macs

    @property
    def resources(self) -> Resources:
        return sum((node.op.cost(self.family) for node in self.graph.nodes), self.bus.cost)

    @property
    def cascades(self) -> list[int]:
        return self.graph.cascades(self.family)

    @property
    def systolic_nodes(self) -> list[Node]:
        return [node for node in self.graph.nodes if isinstance(node.op, Systolic)]

    def dsp_utilization(self, cycles: int) -> float:
        """The DSPs' useful MACs over what they could do in `cycles`, each with all its lanes."""
        products = sum(node.op.products_per_cycle(self.family) for node in self.graph.nodes)
        useful = sum(node.op.macs_in_dsps for node in self.graph.nodes)
        return useful / (cycles * products) if products else 0.0

    def with_constants_of(self, lowered: Graph) -> "Design":
        """The same hardware, with the values of another training."""
        if not self.graph.loadable:
            raise SonoflowError("This design's weights are fixed. Build it with --loadable.")
        if lowered.signature != self.graph.signature:
            raise SonoflowError(
                "This network differs from the build's in its layers, widths or bit widths, so it needs "
                "other hardware. Start its training from the build's model, with the same --bits."
            )
        theirs = (node.op for node in lowered.nodes if isinstance(node.op, Trained))
        ops = (node.op for node in self.graph.nodes)
        loaded = [op.with_constants_of(next(theirs)) if isinstance(op, Trained) else op for op in ops]
        return replace(self, graph=self.graph.with_ops(loaded))

    @property
    def folding(self) -> str:
        """The text of folding.json."""
        return folding_text(remove_buffers(self.graph))

    def save(self, path: Path) -> None:
        model = to_finn(self.graph)
        facts: dict[str, object] = {"family": self.family, "bus": asdict(self.bus), "cycles": self.cycles}
        facts["utmost"] = self.utmost and asdict(self.utmost)
        facts["units"] = asdict(self.units)
        facts["buffered_for"] = zlib.crc32(self.folding.encode())
        model.set_metadata_prop("design", json.dumps(facts))
        model.save(str(path))

    @staticmethod
    def load(path: Path) -> "Design":
        """If a node's folding has been edited, the FIFOs and converters are made anew to suit it."""
        try:
            model = ModelWrapper(str(path))
            facts = json.loads(model.get_metadata_prop("design"))
            bus, utmost, units = TypeAdapter(tuple[Bus, Prediction | None, UnitsChoice]).validate_python(
                (facts["bus"], facts["utmost"], facts["units"])
            )
            design = Design(from_finn(model), facts["family"], bus, facts["cycles"], utmost, units)
            is_as_saved = facts["buffered_for"] == zlib.crc32(design.folding.encode())
        except (DecodeError, TypeError, ValueError, KeyError, AttributeError, IndexError):
            raise SonoflowError(
                f"{path} is damaged, or is from another version of sonoflow. Run its build again."
            ) from None
        return design if is_as_saved else realise(remove_buffers(design.graph), design.family, bus)


def realise(folded: Graph, family: Family, bus: Bus | None = None) -> Design:
    """`folded` is a prepared graph, with any one of each operator's foldings in its place."""
    bus = bus or Bus()
    cycles = max(folded.cycles, bus.cycles(folded))
    return Design(insert_buffers(folded, bus, cycles), family, bus, cycles)
