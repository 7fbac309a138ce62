"""What stands between one operator's output and the next one's input: width converters, and perhaps a FIFO.

The solver prices a link before any schedule exists, so the need for a short FIFO is decided from the two
ends alone. The schedule then only makes FIFOs longer, or adds one where pixels wait.
"""

from dataclasses import dataclass

from sonoflow.hw.ops.core.operator import Operator
from sonoflow.hw.ops.core.tensor import Tensor
from sonoflow.hw.ops.stream.converter import Converter, lane_steps
from sonoflow.hw.ops.stream.fifo import SHIFT_REGISTER_DEPTH, Fifo, fifo_depth, fifo_memory, fifo_style

SPARE_BEATS = 4


@dataclass(frozen=True)
class Outlet:
    """All that a link depends on at its start. The defaults describe the bus."""

    lanes: int
    on_demand: bool = False  # it gives from a memory, so a beat in every cycle if asked
    passes_ready: bool = False
    needs_fifo: bool = False

    @staticmethod
    def of(op: Operator, period: float) -> "Outlet":
        beat_interval = period * op.output_lanes / op.output.size
        return Outlet(op.output_lanes, op.holds_input, op.passes_ready, beat_interval < op.restart_cycles)


@dataclass(frozen=True)
class Inlet:
    """All that a link depends on at its end. The defaults describe the bus."""

    lanes: int
    burst_beats: int = 0
    passes_ready: bool = True
    needs_fifo: bool = False

    @staticmethod
    def of(op: Operator, port: int) -> "Inlet":
        return Inlet(op.input_lanes[port], op.burst_beats, op.passes_ready, not op.takes_steadily)


def link(tensor: Tensor, outlet: Outlet, inlet: Inlet, waiting: int = 0) -> list[Operator]:
    """`waiting` is the most pixels that it must hold."""

    def convert(source: int, sink: int) -> list[Operator]:
        steps = lane_steps(source, sink)
        return [Converter(inputs=(tensor,), output=tensor, lanes=a, lanes_out=b) for a, b in steps]

    feeds_bursts = outlet.on_demand and outlet.lanes >= inlet.lanes
    burst = 0 if feeds_bursts else inlet.burst_beats
    chains_ready = outlet.passes_ready and inlet.passes_ready and outlet.lanes == inlet.lanes
    if not (waiting or burst or chains_ready or outlet.needs_fifo or inlet.needs_fifo):
        return convert(outlet.lanes, inlet.lanes)
    # The FIFO goes on the wider side, so that no converter holds back either end's bursts.
    wide = max(outlet.lanes, inlet.lanes)
    depth = max(fifo_depth(waiting, tensor.channels, wide), burst + SPARE_BEATS)
    depths = _in_parts(depth, wide * tensor.bits)
    fifos = [Fifo(inputs=(tensor,), output=tensor, lanes=wide, depth=each) for each in depths]
    return [*convert(outlet.lanes, wide), *fifos, *convert(wide, inlet.lanes)]


def _in_parts(depth: int, width: int) -> list[int]:
    """FINN's FIFO is at most two memories, each a power of two deep. Two FIFOs in a row can round up less."""
    head = 1 << depth.bit_length() - 1
    parts = [head, max(SHIFT_REGISTER_DEPTH, depth - head + SPARE_BEATS)]
    apart, whole = (sum(fifo_memory(n, width, "zynq7").bram36 for n in each) for each in (parts, [depth]))
    return parts if apart < whole and fifo_style(parts[1], width) == "block" else [depth]
