"""The Python API: what `sonoflow build` and `sonoflow enhance` do, as functions."""

import re
from pathlib import Path
from typing import Any

from sonoflow.board.errors import SonoflowError, UsageError
from sonoflow.board.simulated_core import Waveform
from sonoflow.flow.engines import Enhancer, open_enhancer
from sonoflow.flow.flow import Flow
from sonoflow.flow.models import ModelFile, check_range
from sonoflow.flow.request import Request
from sonoflow.hw.boards import load_board
from sonoflow.model.media.problems import Skipped

__all__ = [
    "Enhancer",
    "SonoflowError",
    "UsageError",
    "Waveform",
    "build_accelerator",
    "default_out",
    "open_enhancer",
]


def default_out(board: str | Path) -> Path:
    """build/BOARD, where a board file is named by its stem."""
    return Path("build", re.sub(r"(?i)\.toml$", "", Path(board).name))


def build_accelerator(
    board: str | Path,
    *,
    model: str | Path | None = None,
    data: str | Path | None = None,
    frame: tuple[int, int] | None = None,
    fps: float | None = None,
    clock_mhz: float | None = None,
    out: str | Path | None = None,
    until: str = "deploy",
    bitstream: bool = False,
    steps: int | None = None,
    pixel_range: tuple[float, float] | None = None,
    waveform: Waveform | None = None,
    deploy_scans: bool = False,
) -> dict[str, Any] | None:
    """Returns what report.json holds, or None if `until` stops before there is a design."""
    target, source = load_board(board), ModelFile.find(model)
    with Skipped() as skipped:
        request = Request(
            board=target,
            model=source,
            frame=source.frame(frame),
            clock_mhz=float(target.clock_mhz if clock_mhz is None else clock_mhz),
            out=Path(out or default_out(board)),
            pixel_range=check_range(source, pixel_range),
            data=None if data is None else Path(data),
            fps=fps,
            until=until,
            bitstream=bitstream,
            steps=steps,
            waveform=waveform,
            deploy_scans=deploy_scans,
            skipped=skipped,
        )
        return Flow(request).run()
