"""Folds a graph of stock nodes, by FINN's own estimates of their cycles.

FINN's SetFolding takes a rate and knows no budget. It often leaves PE at 1, which wastes all but one of a
DSP's lanes, and it passes over Shuffle and Crop.
"""

from bisect import bisect_left
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from math import gcd, prod

from finn.custom_op.fpgadataflow.hwcustomop import HWCustomOp
from onnx import NodeProto
from qonnx.core.modelwrapper import ModelWrapper
from qonnx.custom_op.registry import getCustomOp

from sonoflow.hw.boards import Board
from sonoflow.hw.ops.core.operator import divisors
from sonoflow.hw.ops.core.tensor import Tensor
from sonoflow.hw.ops.matrix.matrix import Matrix

Settings = Mapping[str, int | str]

DEEPEST_IN_LUTS = 128  # words of a memory. Every style is set, as FINN's own choice may be URAM
THRESHOLDS_IN_BRAM = 512  # from this depth


@dataclass(frozen=True)
class Option:
    settings: Settings
    cycles: int
    dsps: int


class StockFolder:
    """`model` is specialised, and its nodes have the names that FINN's builder gives them."""

    def __init__(self, model: ModelWrapper, board: Board) -> None:
        self._model, self._board = model, board
        self._options = {node.name: list(self._options_of(node)) for node in model.graph.node}

    def smallest(self, cycles: float) -> dict[str, Option] | None:
        """For each node, the fewest DSPs and then the narrowest streams that make a frame in `cycles`."""
        chosen = {}
        for name, options in self._options.items():
            if not (quick := [option for option in options if option.cycles <= cycles]):
                return None
            chosen[name] = min(quick, key=lambda option: (option.dsps, -option.cycles))
        self._match_depthwise_windows(chosen)
        return chosen if sum(option.dsps for option in chosen.values()) <= self._board.budget.dsp else None

    def fastest(self) -> dict[str, Option] | None:
        periods = sorted({option.cycles for options in self._options.values() for option in options})
        place = bisect_left(periods, True, key=lambda cycles: self.smallest(cycles) is not None)
        return self.smallest(periods[place]) if place < len(periods) else None

    def _match_depthwise_windows(self, chosen: dict[str, Option]) -> None:
        """Such a window interleaves its channels by its SIMD, so its reader's PE must be the same."""
        for window in self._model.get_nodes_by_op_type("ConvolutionInputGenerator_rtl"):
            if getCustomOp(window).get_nodeattr("depthwise"):
                ends = {window.name: "SIMD", self._model.find_consumer(window.output[0]).name: "PE"}
                lanes = max(chosen[name].settings[key] for name, key in ends.items())
                for name, key in ends.items():
                    chosen[name] = next(each for each in self._options[name] if each.settings[key] == lanes)

    def _options_of(self, node: NodeProto) -> Iterator[Option]:
        copy = NodeProto()
        copy.CopyFrom(node)
        op = getCustomOp(copy)
        for settings in _settings_of(op):
            for name, value in settings.items():
                op.set_nodeattr(name, value)
            yield Option(
                {**settings, **_memory_styles(op)}, cycles_of(op), dsps_of(op, self._model, self._board)
            )


def _settings_of(op: HWCustomOp) -> Iterator[Settings]:
    kind, attributes = op.onnx_node.op_type, op.get_nodeattr_types()
    shapes = [op.get_normal_output_shape(port) for port in range(len(op.onnx_node.output))]
    streams = len(op.onnx_node.input) if kind.startswith("StreamingConcat") else 1
    channels = gcd(*(shape[-1] for shape in [*shapes, *map(op.get_normal_input_shape, range(streams))]))
    if kind.startswith("MVAU"):
        # With all of its inputs in one beat, the RTL unit's output queue overflows under back-pressure.
        widths = divisors(op.get_nodeattr("MW"))[:-1] or [1]
        yield from ({"PE": pe, "SIMD": simd} for pe, simd in product(divisors(op.get_nodeattr("MH")), widths))
    elif kind.startswith("ConvolutionInputGenerator"):
        yield from ({"SIMD": simd, "parallel_window": 0} for simd in divisors(channels))
        if not op.get_nodeattr("depthwise"):
            yield {"SIMD": channels, "parallel_window": 1}
    else:
        yield from ({"PE" if "PE" in attributes else "SIMD": lanes} for lanes in divisors(channels))


def _memory_styles(op: HWCustomOp) -> Settings:
    kind = op.onnx_node.op_type
    if kind == "Thresholding_rtl":
        return {"depth_trigger_bram": THRESHOLDS_IN_BRAM}
    if kind.startswith(("MVAU", "ConvolutionInputGenerator")):
        depth = op.calc_wmem() if kind.startswith("MVAU") else op.get_buffer_depth()
        return {"ram_style": "block" if depth > DEEPEST_IN_LUTS else "distributed"}
    return {}


def cycles_of(op: HWCustomOp) -> int:
    if op.onnx_node.op_type != "Shuffle":
        return int(op.get_exp_cycles())
    # FINN would simulate every cycle, which takes seconds. It gives a beat in each, once a row is in.
    shape, lanes = op.get_nodeattr("transpose_in_shape"), op.get_nodeattr("SIMD")
    return int(prod(shape) + prod(shape[1:])) // lanes


def dsps_of(op: HWCustomOp, model: ModelWrapper, board: Board) -> int:
    """FINN's estimate takes four products for granted in each DSP, and leaves out the gate's multiplier."""
    kind = op.onnx_node.op_type
    if kind != "MVAU_rtl":
        of_two_streams = kind == "ElementwiseMul_hls" and model.get_initializer(op.onnx_node.input[1]) is None
        return int(op.get_nodeattr("PE") if of_two_streams else op.dsp_estimation(board.part))
    weights, weight_type = model.get_initializer(op.onnx_node.input[1]), op.get_input_datatype(1)
    pixel = Tensor(1, 1, 1, op.get_input_datatype().bitwidth())
    unit = Matrix(
        inputs=(pixel,),
        output=pixel,
        weights=weights,
        weight_bits=weight_type.bitwidth(),
        narrow=weights.min() > weight_type.min(),
        pe=op.get_nodeattr("PE"),
        simd=op.get_nodeattr("SIMD"),
    )
    return unit.dsps(board.family)
