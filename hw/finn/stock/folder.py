"""Writes the folder that FINN's builder runs in. Nothing in it needs sonoflow."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

import numpy as np
from finn.core.onnx_exec import execute_onnx
from finn.util.basic import pynq_part_map
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from qonnx.core.modelwrapper import ModelWrapper

from sonoflow.board.errors import SonoflowError
from sonoflow.board.tiling import Frame
from sonoflow.hw.boards import Board
from sonoflow.hw.finn.stock.plan import StockPlan

GRAPH, ESTIMATES = "model.onnx", "estimates.json"
FILES = (
    GRAPH,
    ESTIMATES,
    "build.py",
    "README.txt",
    "folding.json",
    "fifos.json",
    "input.npy",
    "expected_output.npy",
)
TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    undefined=StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)


def as_batch(frames: Sequence[Frame]) -> np.ndarray:
    """As FINN's executor and its verification steps take them."""
    return np.stack([np.atleast_3d(frame) for frame in frames]).astype(np.float32)


def check_in_executor(stock: ModelWrapper, frame: Frame, expected: Frame) -> None:
    (result,) = execute_onnx(stock, {stock.graph.input[0].name: as_batch([frame])}).values()
    if wrong := np.count_nonzero(result != as_batch([expected])):
        raise SonoflowError(
            f"In FINN's executor, {wrong:,} of {expected.size:,} bytes differ from the integer model's, so "
            "nothing was written. `sonoflow build` compiles this network without FINN's streamlining."
        )


def finns_name_for(board: Board) -> str | None:
    """FINN makes a bitstream only for the boards that it knows."""
    same_part = [name for name, part in pynq_part_map.items() if part.lower() == board.part.lower()]
    return max(same_part, key=lambda name: (name.lower() == board.name.lower(), name), default=None)


def write_folder(
    folder: Path,
    stock: ModelWrapper,
    plan: StockPlan,
    *,
    board: Board,
    model_name: str,
    inputs: Sequence[Frame],
    outputs: Sequence[Frame],
) -> None:
    stock.save(str(folder / GRAPH))
    np.save(folder / "input.npy", as_batch(inputs))
    np.save(folder / "expected_output.npy", as_batch(outputs))
    estimates = {
        "clock_mhz": board.clock_mhz,
        "fps": 1e6 * board.clock_mhz / plan.total.cycles,
        **asdict(plan.total),
        "nodes": {name: asdict(node) for name, node in plan.nodes.items()},
    }
    for name, facts in {"folding.json": plan.folding, "fifos.json": plan.fifos, ESTIMATES: estimates}.items():
        (folder / name).write_text(json.dumps(facts, indent=2) + "\n")
    settings = {
        "board": board,
        "finns_name": finns_name_for(board),
        "model_name": model_name,
        "estimates": estimates,
        "shape": inputs[0].shape,
        "finn_version": version("finn-plus"),
    }
    for name in ("build.py", "README.txt"):
        (folder / name).write_text(TEMPLATES.get_template(f"{name}.j2").render(settings), encoding="utf-8")
    (folder / "build.py").chmod(0o755)  # `finn run` takes only a file that can be executed
