"""A build's options, checked before anything long begins."""

from dataclasses import dataclass, replace
from math import inf
from pathlib import Path
from typing import get_args

from sonoflow.board.errors import SonoflowError, UsageError
from sonoflow.board.simulated_core import Waveform
from sonoflow.flow import layout
from sonoflow.flow.engines.models import ModelFile, Size
from sonoflow.hw import tools
from sonoflow.hw.boards import Board
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.emit.shell import DMA, Shell
from sonoflow.hw.plan.capacity import check_weights_fit
from sonoflow.hw.plan.design import Units
from sonoflow.hw.plan.folding_file import FoldingFile
from sonoflow.model.console import tell
from sonoflow.model.networks import checkpoint
from sonoflow.quantize.float_import.images import WHY_IMAGES
from sonoflow.quantize.precision import Precision

STAGES = ("train", "quantize", "export", "compile", "simulate", "synth", "bitstream", "deploy")


@dataclass(frozen=True)
class Request:
    board: Board
    model: ModelFile
    network_frame: Size
    clock_mhz: float
    out: Path
    shell: Shell = DMA
    data: Path | None = None
    fps: float | None = None
    folding: FoldingFile | None = None
    units: Units = "auto"
    until: str = "deploy"
    bitstream: bool = False
    steps: int | None = None
    waveform: Waveform | None = None
    deploy_scans: bool = False
    show_scans: bool = False
    accept_harm: bool = False

    def __post_init__(self) -> None:
        if self.until not in STAGES:
            raise UsageError(f"There is no stage {self.until!r}. The stages are {', '.join(STAGES)}.")
        if self.units not in get_args(Units):
            raise UsageError(f"--units takes {', '.join(get_args(Units))}, not {self.units!r}.")
        if self.fps is not None and not 0 < self.fps < inf:
            raise UsageError(f"--fps must be a positive number, not {self.fps:g}.")
        if self.data is not None and not self.data.is_dir():
            raise UsageError(f"--data must be a folder, and {self.data} is not.")
        if self.data is not None and self.out.resolve().is_relative_to(self.data.resolve()):
            raise UsageError(f"{self.out} is inside --data, where its pictures would be taken for scans.")
        if self.data is None and (self.steps or self.deploy_scans or self.show_scans):
            raise UsageError("--steps, --deploy-scans and --show-scans need --data.")
        if self.steps and not (self.fine_tunes or self.model.float_network):
            raise UsageError(f"{self.model.name} is quantized already, so there are no --steps to take.")
        if self.out.exists() and not self.out.is_dir():
            raise UsageError(f"--out must be a folder, and {self.out} is a file.")
        if self.bitstream and not self.reaches("bitstream"):
            raise UsageError(f"--until {self.until} stops before the bitstream that --bitstream asks for.")
        if self.waveform and not self.reaches("simulate"):
            raise UsageError(f"--until {self.until} stops before the simulation that --waveform records.")
        if self.waveform and not (
            self.waveform.path.parent.is_dir() or self.waveform.path.parent == self.out
        ):
            raise UsageError(f"There is no folder {self.waveform.path.parent} for the waveform.")
        if not (self.board.has_processor or self.shell.video):
            raise UsageError(f"{self.board.name} has no processor to run a DMA. Add --interface video.")
        self._check_model()
        if self.bitstream and tools.vivado() is None:
            raise SonoflowError(
                "--bitstream needs `vivado` on the PATH. Source Vivado's settings64.sh first."
            )

    def _check_model(self) -> None:
        description = self.model.description
        rewritten = (
            layout.FLOAT_CHECKPOINT,
            layout.CHECKPOINT,
            layout.FLOAT_ONNX,
            layout.IMPORTED_QONNX,
            layout.QONNX,
        )
        if self.model.path.resolve() in [(self.out / name).resolve() for name in rewritten]:
            raise UsageError(f"This build would replace {self.model.path}. Copy it, or choose another --out.")
        if description and self.reaches("compile"):
            bits = min(description.bits.values()) if description.bits else Precision().weights
            kernels = [w.size for w in checkpoint.read(self.model.path).float_weights.values() if w.ndim == 4]
            check_weights_fit([(size, bits) for size in kernels], self.board)
        if description and not description.quantized and self.data is None:
            raise UsageError(f"{self.model.path} has only float weights. Add --data DIR to fine-tune them.")
        if self.model.float_network and self.data is None:
            raise UsageError(WHY_IMAGES)

    def reaches(self, stage: str) -> bool:
        return STAGES.index(stage) <= STAGES.index(self.until)

    @property
    def trains(self) -> bool:
        return self.data is not None and self.model.is_named

    @property
    def fine_tunes(self) -> bool:
        return self.data is not None and self.model.description is not None

    @property
    def frame(self) -> Size:
        """At the core's ports."""
        return self.shell.frame or self.network_frame

    @property
    def budget(self) -> Resources:
        """The core's, after the block design round it."""
        return self.board.budget - Resources(slices=self.shell.block_design_slices)

    @property
    def hertz(self) -> float:
        return self.clock_mhz * 1e6

    @property
    def active_share(self) -> float:
        return self.shell.active_share(self.network_frame[1])

    def fps_at(self, cycles: float) -> float:
        """The highest rate of a source whose frames take the core `cycles` each."""
        return self.hertz * self.active_share / cycles

    @property
    def cycles_allowed(self) -> float | None:
        """For each frame, at the rate that was asked for. Video's blanking is not among them."""
        return self.fps and self.hertz / self.fps * self.active_share


def choose_frames(model: ModelFile, shell: Shell, asked: Size | None) -> tuple[Shell, Size]:
    """The shell with the frame that its ports take, and the network's frame."""
    if not shell.video:
        return shell, model.frame(asked)
    at_ports, network_frame = model.video_frames(asked, shell.pixels_per_beat)
    return replace(shell, frame=at_ports), network_frame


def choose_clock(board: Board, shell: Shell, asked_mhz: float | None) -> float:
    """An overlay gets a clock that the board's PLL can make. A video core runs on the scanner's own."""
    wanted = float(board.clock_mhz if asked_mhz is None else asked_mhz)
    board.check_clock(wanted)
    reachable = wanted if shell.video else board.reachable_clock(wanted)
    if reachable < wanted:
        tell(
            f"{board.name} cannot make {wanted:g} MHz. The build uses the next clock down, {reachable:g} MHz."
        )
    return reachable
