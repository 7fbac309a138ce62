"""The report. report.json, its schema, the page and the bill of materials are all made from this model."""

from dataclasses import dataclass
from typing import Literal

from sonoflow.flow.provenance import Provenance
from sonoflow.flow.results.float_import import ImportResults
from sonoflow.flow.results.record import Record
from sonoflow.flow.results.score import Quality, VerdictSummary
from sonoflow.flow.results.simulation import SimulationResults
from sonoflow.hw.backends.power import PowerEstimate
from sonoflow.hw.backends.timing.estimate import TimingEstimate
from sonoflow.hw.backends.vivado import Power
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.emit.shell import Interface
from sonoflow.hw.plan.design import Units
from sonoflow.hw.sim.simulation import VideoTiming


class ShorterLine(Record):
    pixels: int
    line_cycles: float
    line_us: float


@dataclass(frozen=True)
class Video(VideoTiming):
    """The simulated line timing of a video core, in cycles and in microseconds at the build's clock."""

    shorter_lines: list[ShorterLine]  # type: ignore[assignment]
    """The shortest line period for lines of a half and a quarter of the built width."""
    line_period_us: float
    shortest_line_us: float


class Simulated(SimulationResults):
    """What Verilator found, at the build's clock."""

    video: Video | None
    fps: float
    """A video core's rate allows for the blanking."""
    dsp_utilization: float
    """The useful multiply-accumulates in DSPs, over what those DSPs could do in the same cycles."""


@dataclass(frozen=True)
class Counted(Resources):
    """Yosys counts the core alone. Vivado counts the DMA too, if there is one."""

    source: Literal["yosys", "vivado"] = "yosys"


class Alternative(Record):
    """Another design of the same network, as the compiler calculates it."""

    fps: float
    resources: Resources


class Predicted(Record):
    """What the compiler calculated, before any RTL existed."""

    cycles_per_frame: int
    fps: float
    resources: Resources
    utmost: Alternative | None
    """The fastest design that the whole budget holds, if neither --fps nor --folding was given."""


class LayerCounts(Record):
    finn: int
    systolic: int
    depthwise: int


class MatrixUnits(Record):
    """Which convolutions are in FINN's MVAU, and which in sonoflow's own units."""

    asked: Units
    taken: Literal["finn", "any"]
    reason: str
    layers: LayerCounts
    with_any: Alternative | None
    """What --units any would give."""


@dataclass(frozen=True)
class CorePower(PowerEstimate):
    """An estimate, at the rate that was asked for or else at the core's own."""

    fps: float


@dataclass(frozen=True)
class Timing(TimingEstimate):
    """An estimate from Yosys's netlist, before placement, against the build's clock."""

    margin: float
    """The share of the period that is left."""
    fastest_clock_mhz: float
    """The highest --clock that the estimate allows and the board can make."""


class Vivado(Record):
    """What Vivado found after placing and routing."""

    version: str
    slack_ns: float
    resources: Resources
    power: Power


class Node(Record):
    name: str
    layer: str
    op: str
    detail: str
    cycles: int
    """For a frame, as the compiler calculates them."""
    resources: Resources | None
    """As Yosys counts them."""


class Findings(Record):
    """What was asked for, and what the stages found."""

    format: Literal[1]
    """Later releases add keys, and keep these."""
    board: str
    part: str
    model: str
    build_id: str
    clock_mhz: float
    requested_fps: float | None
    frame: tuple[int, int]
    """The width and the height at the input."""
    output_frame: tuple[int, int]
    network_frame: tuple[int, int]
    """The size to which a video core pads a whole frame."""
    channels: tuple[int, int]
    """Going in, and coming out."""
    classes: int
    """The number of classes in a class map, or 0."""
    interface: Interface
    pixels_per_beat: int | None
    pixel_bits: int
    mask: bool
    loadable: bool
    preset_words: int | None
    useful_macs_per_frame: int
    """The multiply-accumulates, less those on inserted zeros and cropped borders."""
    available: Resources
    """The whole part."""
    reserve: Resources
    """What the rest of your design uses."""
    budget: Resources
    """The core's share of what is left."""
    predicted: Predicted
    rtl: Simulated | None
    resources: Counted | None
    units: MatrixUnits
    cascades: dict[int, int]
    """The number of DSP cascades of each length."""
    power: CorePower
    timing: Timing | None
    vivado: Vivado | None
    bitstream: str | None
    """Its path within the build folder."""
    float_import: ImportResults | None
    verdict: VerdictSummary | None
    """It is null for a network that sonoflow did not train."""
    quality: Quality
    bottleneck: str
    """The name of the slowest node."""
    nodes: list[Node]
    provenance: Provenance


class Check(Record):
    name: str
    title: str
    status: Literal["passed", "failed", "not run"]
    result: str


class KnownFailure(Record):
    title: str
    detail: str


class Component(Record):
    """Something that is in the core or is delivered with it, or a tool that made it."""

    name: str
    version: str | None
    licence: str | None
    """An SPDX expression. It is null where the licence is your own or a vendor's."""
    kind: Literal["library", "machine-learning-model", "data", "device-driver", "firmware", "application"]
    """Its type in CycloneDX."""
    role: Literal["core", "delivered", "training", "tool"]
    description: str
    sha256: str | None = None
    purl: str | None = None
    """Its package URL, by which vulnerability scanners know it."""


class Report(Findings):
    """The report of a sonoflow build. A key is null where its stage did not run, or does not apply."""

    checks: list[Check]
    """Every check that applies to this design, whether or not it ran."""
    known_failures: list[KnownFailure]
    """How the shipped weights of this kind are known to fail. It is empty for other people's networks."""
    components: list[Component]
