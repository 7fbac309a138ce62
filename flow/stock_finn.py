"""`sonoflow finn`: a model as a folder for FINN's own builder."""

import json
import shutil
from math import inf
from pathlib import Path
from typing import Any

from sonoflow.board.errors import UsageError
from sonoflow.flow import layout
from sonoflow.flow.engines.models import ModelFile, Size
from sonoflow.flow.provenance import mark
from sonoflow.flow.runner.running import Runner, Stage, Workspace
from sonoflow.flow.scoring.demo import demo_inputs
from sonoflow.flow.scoring.verdict import admit, failure_of
from sonoflow.hw.boards import Board
from sonoflow.hw.emit.shell_files import licence_file
from sonoflow.hw.finn.stock import folder
from sonoflow.hw.finn.stock.conversion import quietly, to_stock_nodes
from sonoflow.hw.finn.stock.plan import plan
from sonoflow.hw.lowering.passes import lower_file
from sonoflow.hw.lowering.source import load_qonnx
from sonoflow.hw.sim.integer import IntegerModel
from sonoflow.model.console import tell
from sonoflow.model.networks.checkpoint import WEIGHTS

TEST_FRAMES = 2
LICENCES = {"LICENSE.txt": "sonoflow", "LICENSE-FINN.txt": "finn-plus", "LICENSE-test-frames.txt": "pydicom"}


def write_for_finn(
    board: Board, model: ModelFile, out: Path, *, frame: Size | None, fps: float | None, accept_harm: bool
) -> dict[str, Any]:
    """Returns the estimates."""
    model.check_quantized()
    if fps is not None and not 0 < fps < inf:
        raise UsageError(f"--fps must be a positive number, not {fps:g}.")
    if out.exists() and not out.is_dir():
        raise UsageError(f"--out must be a folder, and {out} is a file.")
    size = model.frame(frame)
    stage = StockFinn(board, model, size, fps, admit(failure_of(model), accept_harm=accept_harm))
    runner = Runner(out, [stage])
    with runner.locked():
        runner.run(stage.name)
    return json.loads((out / folder.ESTIMATES).read_text())


class StockFinn(Stage):
    """As a stage, it replaces only what it wrote before, and only once it has succeeded."""

    name = "finn"
    outputs = (*folder.FILES, *LICENCES, layout.CREDIT, layout.ACCEPTED_HARM)

    def __init__(self, board: Board, model: ModelFile, frame: Size, fps: float | None, note: str) -> None:
        self._board, self._model, self._frame, self._fps, self._note = board, model, frame, fps, note

    def options(self) -> object:
        model = self._model
        return [self._board, model.name, model.digest, model.pixel_range, self._frame, self._fps, self._note]

    def run(self, workspace: Workspace) -> None:
        with self._model.as_qonnx(self._frame) as path:
            qonnx, lowered = load_qonnx(path), lower_file(path, self._model.pixel_range)
        inputs = demo_inputs(lowered.geometry, TEST_FRAMES)
        outputs = list(map(IntegerModel(lowered), inputs))
        with quietly():
            tell("Streamlining with FINN's transformations")
            stock = to_stock_nodes(qonnx, self._model.pixel_range)
            tell("Folding, and sizing the FIFOs")
            made = plan(stock, self._board, self._fps)
            tell("Checking the graph in FINN's executor")
            folder.check_in_executor(stock, inputs[0], outputs[0])
        out, name = workspace.output, self._model.name
        folder.write_folder(
            out, stock, made, board=self._board, model_name=name, inputs=inputs, outputs=outputs
        )
        for file, package in LICENCES.items():
            shutil.copyfile(licence_file(package), out / file)
        if self._model.description:
            shutil.copyfile(WEIGHTS / layout.CREDIT, out / layout.CREDIT)
        mark(out, self._note)
