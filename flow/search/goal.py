"""What a network has to achieve, judged by the compiler's models of cycles and resources."""

import tempfile
from dataclasses import dataclass
from math import inf
from pathlib import Path

from sonoflow.board.errors import SonoflowError, UsageError
from sonoflow.flow.engines.models import Size
from sonoflow.hw.boards import Board
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.emit.shell import DMA
from sonoflow.hw.lowering.passes import lower_file
from sonoflow.hw.plan.compiler import Compiler
from sonoflow.quantize.export import export

MOST_PRODUCTS_PER_DSP = 4  # of any candidate, on either family
FEWEST_LUTS_PER_PRODUCT = 10


@dataclass(frozen=True)
class Goal:
    board: Board
    frame: Size
    fps: float
    clock_mhz: float
    limits: Resources | None = None  # on the smallest design that makes the rate, besides the board's budget

    def __post_init__(self) -> None:
        if not 0 < self.fps < inf:
            raise UsageError(f"A rate must be a positive number, not {self.fps:g}.")

    def __str__(self) -> str:
        where = "within its limits" if self.limits else f"on {self.board.room}"
        return f"{self.frame[0]}×{self.frame[1]} at {self.fps:g} fps {where}"

    @property
    def most_macs(self) -> float:
        """For each pixel, if every DSP and every LUT were always multiplying."""
        budgets = self.board.budget, self.limits or self.board.budget
        products = min(
            each.dsp * MOST_PRODUCTS_PER_DSP + each.lut / FEWEST_LUTS_PER_PRODUCT for each in budgets
        )
        pixels_per_second = self.frame[0] * self.frame[1] * self.fps
        return products * self.clock_mhz * 1e6 / pixels_per_second

    def is_met_by(self, checkpoint: Path) -> bool:
        compiler = self._compiler_for(checkpoint)
        design = compiler.fit(self.fps) if compiler else None
        return design is not None and not (self.limits and design.resources.excess(self.limits))

    def highest_fps(self, checkpoint: Path) -> float:
        """Zero if the network fits at no rate."""
        compiler = self._compiler_for(checkpoint)
        design = compiler and compiler.fit(None)
        return self.clock_mhz * 1e6 / design.cycles if design else 0.0

    def _compiler_for(self, checkpoint: Path) -> Compiler | None:
        with tempfile.TemporaryDirectory() as scratch:
            qonnx = Path(scratch, "network.onnx")
            export(checkpoint, qonnx, width=self.frame[0], height=self.frame[1])
            graph = lower_file(qonnx)
        try:
            return Compiler(graph, self.board, self.clock_mhz, DMA.bus(graph.geometry))
        except SonoflowError:  # its weights alone are too much for the board
            return None
