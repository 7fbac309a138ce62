"""The Python API: what `sonoflow build` and `sonoflow enhance` do, as functions."""

import re
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from sonoflow.board.errors import SonoflowError, UsageError
from sonoflow.board.simulated_core import Waveform
from sonoflow.flow.engines.engine import ENGINES, Enhancer, on_build, on_model
from sonoflow.flow.engines.models import ModelFile
from sonoflow.flow.request import Request, choose_clock, choose_frames
from sonoflow.hw.boards import load_board
from sonoflow.hw.emit.shell import Interface, Shell
from sonoflow.hw.plan.design import Units
from sonoflow.hw.plan.folding_file import FoldingFile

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
    folding: str | Path | None = None,
    units: Units = "auto",
    clock_mhz: float | None = None,
    reserve: str | Mapping[str, float | str] | None = None,
    interface: Interface = "dma",
    pixels_per_beat: int = 1,
    pixel_bits: int = 8,
    mask: bool = False,
    total_lines: int | None = None,
    loadable: bool = False,
    name: str | None = None,
    out: str | Path | None = None,
    until: str = "deploy",
    bitstream: bool = False,
    steps: int | None = None,
    pixel_range: tuple[float, float] | None = None,
    classes: bool = False,
    waveform: Waveform | None = None,
    deploy_scans: bool = False,
    show_scans: bool = False,
    accept_harm: bool = False,
) -> dict[str, Any] | None:
    """Returns what report.json holds, or None if `until` stops before there is a design."""
    from sonoflow.flow.build import run_build  # every stage comes with it, and `enhance` needs none

    target, source = load_board(board, reserve), ModelFile.find(model, pixel_range, classes)
    shell = Shell(
        interface,
        pixels_per_beat,
        loadable,
        total_lines=total_lines,
        name=name,
        pixel_bits=pixel_bits,
        mask=mask,
    )
    shell, network_frame = choose_frames(source, shell, frame)
    request = Request(
        board=target,
        model=source,
        network_frame=network_frame,
        shell=shell,
        clock_mhz=choose_clock(target, shell, clock_mhz),
        out=Path(out or default_out(board)),
        data=None if data is None else Path(data),
        fps=fps,
        folding=None if folding is None else FoldingFile.read(Path(folding)),
        units=units,
        until=until,
        bitstream=bitstream,
        steps=steps,
        waveform=waveform,
        deploy_scans=deploy_scans,
        show_scans=show_scans,
        accept_harm=accept_harm,
    )
    return run_build(request)


def open_enhancer(
    *,
    model: str | Path | None = None,
    build: str | Path | None = None,
    on: str | None = None,
    virtual: bool = False,
    pixel_range: tuple[float, float] | None = None,
    strength: float = 1.0,
    preset: str | Path | None = None,
    pixel_bits: int | None = None,
) -> AbstractContextManager[Enhancer]:
    """`on` defaults to "int", or to "float" for a model that has not been quantized."""
    if on not in (None, *ENGINES):
        raise UsageError(f"--on takes {', '.join(ENGINES)}, not {on!r}.")
    if virtual and on != "board":
        raise UsageError("--virtual goes with --on board.")
    if build:
        if model or pixel_range:
            raise UsageError("A build has its own model and range: give --build without --model and --range.")
        preset = None if preset is None else Path(preset)
        return on_build(
            Path(build),
            on=on or "int",
            virtual=virtual,
            strength=strength,
            preset=preset,
            pixel_bits=pixel_bits,
        )
    if on == "board":
        raise UsageError("--on board runs a build's deploy folder: give --build DIR.")
    if preset:
        raise UsageError("A preset fits the hardware of one build: give --build DIR with it.")
    return on_model(ModelFile.find(model, pixel_range), on=on, strength=strength, pixel_bits=pixel_bits)
