"""What the compiler knows of every operator. CONTRIBUTING.md says how to add one."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import gcd
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import ConfigDict

from sonoflow.board.errors import SonoflowError
from sonoflow.hw.boards.board import Family
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.ops.core.prices import price
from sonoflow.hw.ops.core.tensor import Tensor, Values
from sonoflow.hw.ops.core.timeline import PIPELINE_CYCLES, Times, Visit, spaced_out

Parameters = dict[str, int | str]

SEVERAL_PIXELS = (2, 4, 8)
IMPLEMENTATION = (
    "implementation"  # the attribute that holds an operator's kind, in FINN's graph and its foldings
)


def divisors(number: int) -> list[int]:
    return [divisor for divisor in range(1, number + 1) if number % divisor == 0]


def packed(values: Sequence[int], width: int) -> str:
    """A Verilog literal with the first value in the lowest bits."""
    word = sum((int(value) % (1 << width)) << (index * width) for index, value in enumerate(values))
    return f"{width * len(values)}'h{word:x}"


@dataclass(frozen=True)
class FinnNode:
    """An operator that is one of FINN's own nodes."""

    op_type: str
    attributes: dict[str, Any]  # those that FINN wants besides the operator's fields, from which they follow
    constants: dict[str, str] = field(default_factory=dict)  # the fields that are inputs, with their types


@dataclass(frozen=True, eq=False, kw_only=True)
class Operator(ABC):
    """One block of hardware at one folding, that is, with a chosen number of values in a beat.

    The defaults suit an operator that works on each pixel alone, with `lanes` values a beat at every port.
    """

    __pydantic_config__ = ConfigDict(arbitrary_types_allowed=True)  # for reading it back from a file

    kind: ClassVar[str]  # one word for its nodes' names
    module: ClassVar[str]  # the SystemVerilog module, in the file of that name beside this one
    only_moves_values: ClassVar[bool] = False
    takes_views: ClassVar[bool] = False  # `compute` accepts channels that are split over several axes
    takes_several_pixels: ClassVar[bool] = False  # in one beat
    rasters: ClassVar[int] = 0  # its instances of sonoflow_raster, which must be told the size of each frame
    # Its folding is those of these fields that it has. FINN's graph and folding.json use the second names.
    folding_names: ClassVar[dict[str, str]] = {
        "pe": "PE",
        "simd": "SIMD",
        "lanes": "lanes",
        "style": "ram_style",
    }

    # What decides whether a FIFO must stand before it. The defaults always get one.
    takes_steadily: ClassVar[bool] = False  # a beat in any cycle, while its output flows
    holds_input: ClassVar[bool] = False  # it has a memory that `with_room` can enlarge
    passes_ready: ClassVar[bool] = True  # its output's `ready` reaches an input's within the cycle
    restart_cycles: ClassVar[int] = 0  # for which its output may run dry after it has been held up

    inputs: tuple[Tensor, ...]
    output: Tensor
    lanes: int = 1

    @abstractmethod
    def compute(self, *inputs: Values) -> Values:
        """What every output carries, for a frame of any size."""

    @abstractmethod
    def cost(self, family: Family) -> Resources:
        """Usually `self.logic()`, and its memories and DSPs."""

    def terms(self) -> dict[str, float]:
        """The amounts that its LUTs and flip-flops grow with, such as bits of adders."""
        return {}

    def logic(self) -> Resources:
        return price(self.kind, self.terms())

    @property
    def varying_rasters(self) -> int:
        return self.rasters if any(self.output.steps) else 0

    @property
    def output_steps(self) -> tuple[int, int]:
        """The output's `steps`, which follow from the input's."""
        return self.inputs[0].steps

    @property
    def least_input(self) -> tuple[int, int]:
        """The fewest rows and columns that it can work on, in a frame that has shrunk."""
        return 2, 2

    def foldings(self) -> Iterator["Operator"]:
        """All that the solver may put in its place, which may include operators of another class."""
        return (replace(self, lanes=lanes) for lanes in self.lane_choices())

    @property
    def folding(self) -> dict[str, int | str]:
        return {name: getattr(self, each) for each, name in self.folding_names.items() if hasattr(self, each)}

    def with_folding(self, folding: Mapping[str, int | str]) -> Self:
        """What `folding` does not name stays as it is, and what the operator lacks is passed over."""
        names = {each: name for each, name in self.folding_names.items() if hasattr(self, each)}
        changes: dict[str, Any] = {each: folding[name] for each, name in names.items() if name in folding}
        return replace(self, **changes)

    def flaws(self) -> Iterator[str]:
        """What keeps it from being built, where a user has chosen its folding or its constants."""
        offered = [op.folding for op in self.foldings() if type(op) is type(self)]
        for name, value in self.folding.items():
            if value not in (allowed := dict.fromkeys(each[name] for each in offered)):
                yield f"{name} is {value!r}, and may be {', '.join(map(str, allowed))}"
                return
            offered = [each for each in offered if each[name] == value]

    def lane_choices(self) -> list[int]:
        channels = gcd(self.output.channels, *(tensor.channels for tensor in self.inputs))
        return divisors(channels) + (self.pixel_lanes() if self.takes_several_pixels else [])

    def pixel_lanes(self) -> list[int]:
        """The lanes of each number of whole pixels, above one, that a beat may have."""
        return [
            pixels * self.output.channels for pixels in SEVERAL_PIXELS if self.output.rows_divide_by(pixels)
        ]

    @property
    def input_lanes(self) -> tuple[int, ...]:
        return (self.lanes,) * len(self.inputs)

    @property
    def output_lanes(self) -> int:
        return self.lanes

    @property
    def output_count(self) -> int:
        return 1

    @property
    def cycles(self) -> int:
        """For a frame, if it never waited."""
        beats = [tensor.size // lanes for tensor, lanes in zip(self.inputs, self.input_lanes, strict=True)]
        return max(*beats, self.output.size // self.output_lanes)

    @property
    def useful_macs(self) -> int:
        """In a frame, less those on inserted zeros and cropped borders."""
        return 0

    @property
    def macs_in_dsps(self) -> float:
        """Of the useful ones."""
        return 0

    def products_per_cycle(self, family: Family) -> int:
        """What its DSPs could do, each with all the lanes that the bit widths allow."""
        return 0

    def cascades(self, family: Family) -> list[int]:
        """The length of each chain of DSPs that must be neighbours in one column."""
        return []

    @property
    def weight_count(self) -> int:
        return 0

    @property
    def weight_memory_bits(self) -> int:
        return 0

    def visit(self, arrivals: list[Times], period: float) -> Visit:
        """When it takes and gives each pixel, at the latest, if the inputs' pixels arrive at these times."""
        pixel_time = self.cycles / len(arrivals[0])
        taken = spaced_out(np.max(arrivals, axis=0) + pixel_time, pixel_time, period)
        return Visit([taken] * len(arrivals), taken + PIPELINE_CYCLES)

    @property
    def burst_beats(self) -> int:
        """The beats that must be at hand when it asks for them, if it takes each pixel in a burst."""
        return 0

    def with_room(self, waiting: int, queues: tuple[int, ...]) -> Self:
        """With the inner FIFOs of its visit and, if it holds its input, room for `waiting` pixels of that."""
        return self

    def made_loadable(self) -> Self:
        if any(isinstance(value, np.ndarray) for value in vars(self).values()):
            raise SonoflowError(
                f"The constants of a {self.kind} block cannot be loaded. Build without --loadable."
            )
        return self

    @property
    def side_ports(self) -> dict[str, tuple[str, int]]:
        """The direction and width of each port by which the shell reaches it."""
        return {"size_data": ("input", 48), "size_valid": ("input", 1)} if self.varying_rasters else {}

    @property
    def side_connections(self) -> dict[str, str]:
        """What its module's further ports are wired to, within the node."""
        unused = dict.fromkeys(("size_data", "size_valid") if self.rasters else (), "'0")
        return unused | {name: name for name in self.side_ports}

    def memory_files(self) -> dict[str, str]:
        """The text of each, by the end of its name. The module's FILES parameter has the start."""
        return {}

    def build_parameters(self, family: Family) -> Parameters:
        """Those that depend on the build, and not on the operator alone."""
        return {}

    @property
    def operand_bits(self) -> tuple[int, ...]:
        """The width to which each input's values are extended on their way into the module."""
        return (self.output.bits,) * len(self.inputs)

    def parameters(self) -> Parameters:
        return {"LANES": self.lanes, "WIDTH": self.operand_bits[0]}

    def as_finn_node(self) -> FinnNode | None:
        return None

    @property
    def detail(self) -> str:
        """Its folding, for the report."""
        return f"{self.lanes} {'lane' if self.lanes == 1 else 'lanes'}"
