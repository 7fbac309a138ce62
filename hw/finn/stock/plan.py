"""Takes a stock graph through the steps of FINN's builder that need no Vivado, and notes their settings.

The builder finds a node by its name, and numbers the nodes anew after each step. So the steps here are the
builder's own transformations in its own order. Its module cannot be imported without Vivado.
"""

import tempfile
from dataclasses import dataclass
from math import floor, prod
from typing import Any

from finn.transformation.fpgadataflow.create_dataflow_partition import CreateDataflowPartition
from finn.transformation.fpgadataflow.insert_dwc import InsertDWC
from finn.transformation.fpgadataflow.insert_fifo import InsertFIFO
from finn.transformation.fpgadataflow.specialize_layers import SpecializeLayers
from finn.transformation.fpgadataflow.transpose_decomposition import (
    InferInnerOuterShuffles,
    ShuffleDecomposition,
)
from finn.transformation.general import ApplyConfig
from finn.transformation.qonnx.give_unique_node_names_recursive import GiveUniqueNodeNamesRecursive
from qonnx.core.modelwrapper import ModelWrapper
from qonnx.custom_op.registry import getCustomOp
from qonnx.transformation.infer_datatypes import InferDataTypes
from qonnx.transformation.infer_shapes import InferShapes

from sonoflow.board.errors import SonoflowError
from sonoflow.hw.boards import Board
from sonoflow.hw.finn.stock.conversion import applied, narrowing
from sonoflow.hw.finn.stock.fifos import fifo_depths
from sonoflow.hw.finn.stock.folding import Option, Settings, StockFolder, dsps_of
from sonoflow.hw.ops.core.memories import block_ram
from sonoflow.hw.ops.stream.fifo import fifo_style


@dataclass(frozen=True)
class Estimate:
    """Of one node. FINN has no estimate of the LUTs of most."""

    cycles: int
    dsp: int
    bram36: float


@dataclass(frozen=True)
class StockPlan:
    folding: dict[str, Settings]  # for the builder's folding_config_file
    fifos: dict[str, dict[str, Any]]  # for its fifo_config_file
    nodes: dict[str, Estimate]

    @property
    def total(self) -> Estimate:
        nodes = self.nodes.values()
        return Estimate(max(n.cycles for n in nodes), sum(n.dsp for n in nodes), sum(n.bram36 for n in nodes))


def specialised(stock: ModelWrapper, board: Board) -> ModelWrapper:
    with tempfile.TemporaryDirectory() as scratch:
        (partition,) = stock.transform(CreateDataflowPartition(scratch)).graph.node
        model = ModelWrapper(getCustomOp(partition).get_nodeattr("model"))
    return applied(
        model, SpecializeLayers(board.part), GiveUniqueNodeNamesRecursive(), InferShapes(), InferDataTypes()
    )


def plan(stock: ModelWrapper, board: Board, fps: float | None = None) -> StockPlan:
    """The smallest folding that makes `fps` at the board's clock, or the fastest that its DSPs allow."""
    model = specialised(stock, board)
    chosen = _fold(StockFolder(model, board), board, fps)
    folding = {"Defaults": {}, **{name: option.settings for name, option in chosen.items()}}
    model = _with_fifos(applied(model, ApplyConfig(folding), *narrowing()), board)

    ops = {node.name: getCustomOp(node) for node in model.graph.node}
    cycles = {name: int(op.get_exp_cycles()) for name, op in ops.items()}
    depths = fifo_depths(model, cycles)
    styles = {
        name: fifo_style(depth, ops[name].get_instream_width_padded()) for name, depth in depths.items()
    }
    for name in depths:
        ops[name].set_nodeattr("depth", depths[name])
        ops[name].set_nodeattr("ram_style", styles[name])
    made = StockPlan(
        folding,
        {"fifo_depths": depths, "ram_style": styles, "impl_style": dict.fromkeys(depths, "rtl")},
        {
            name: Estimate(cycles[name], dsps_of(op, model, board), _bram36(op, board))
            for name, op in ops.items()
        },
    )
    if made.total.bram36 > board.budget.bram36:
        raise SonoflowError(
            f"In stock FINN nodes the network needs {made.total.bram36:g} BRAM36, where the budget of "
            f"{board.name} is {board.budget.bram36:g}. Use a narrower --frame or a larger board."
        )
    return made


def _fold(folder: StockFolder, board: Board, fps: float | None) -> dict[str, Option]:
    hertz, fastest = 1e6 * board.clock_mhz, folder.fastest()
    if fastest is None:
        raise SonoflowError(
            f"FINN's matrix units need more than the {board.budget.dsp} DSPs of {board.name}."
        )
    if chosen := folder.smallest(hertz / fps) if fps else fastest:
        return chosen
    best = floor(10 * hertz / max(option.cycles for option in fastest.values())) / 10
    raise SonoflowError(
        f"{fps:g} fps is out of reach of stock FINN on {board.name}. Its best rate is {best:.1f} fps, by its "
        "own estimates. Lower --fps, or use `sonoflow build`."
    )


def _with_fifos(model: ModelWrapper, board: Board) -> ModelWrapper:
    shuffles = ShuffleDecomposition(), InferInnerOuterShuffles(), SpecializeLayers(board.part)
    model = applied(model, *shuffles, InferShapes(), InferDataTypes(), GiveUniqueNodeNamesRecursive())
    buffers = InsertDWC(), InsertFIFO(create_shallow_fifos=True), SpecializeLayers(board.part)
    return applied(model, *buffers, GiveUniqueNodeNamesRecursive())


def _bram36(op: Any, board: Board) -> float:
    if op.onnx_node.op_type == "OuterShuffle_hls":  # FINN leaves out the row that it holds
        row = prod(op.get_nodeattr("transpose_in_shape")[1:]) // op.get_nodeattr("SIMD")
        return block_ram(row, op.get_instream_width()).bram36
    return op.bram_estimation(board.part) / 2
