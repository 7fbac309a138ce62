"""Writes deploy/: everything that goes to the board, in one folder."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sonoflow.board.deployment import BITSTREAM, HANDOFF, Manifest, TestFrame, save_frames
from sonoflow.board.tiling import Frame
from sonoflow.flow.wheel import DRIVER, licence_of, write_wheel
from sonoflow.hw.boards import Board
from sonoflow.hw.emit.core import Core

__all__ = ["TestFrame", "write_deploy"]

NOTEBOOK = "demo.ipynb"

NO_BITSTREAM = """\
THE BITSTREAM IS MISSING: this folder was made without Vivado, and cannot run on a board yet.
Run the same `sonoflow build` with --bitstream where Vivado is on the PATH.
Until then, `sonoflow virtual --build BUILD_FOLDER` runs it on a simulated board.

"""
INSTRUCTIONS = """\
{model} for the {board.name}, build {build_id:08x}

Copy this folder to a board with PYNQ 3:

    scp -r deploy {board.user}@{board.host}:

Then, in a root login shell there (`sudo -i`, or a terminal in Jupyter):

    cp -r ~{board.user}/deploy {board.notebooks}/
    cd {board.notebooks}/deploy
    pip install --no-index {wheel}
    python3 -m sonoflow.board

The second command tests the accelerator and prints its frame rate. Then open {notebook}.
This is not a medical device.
"""


def write_deploy(
    folder: Path,
    *,
    core: Core,
    board: Board,
    model_name: str,
    clock_mhz: float,
    cycles_per_frame: int,
    test_frames: list[TestFrame],
    cine: list[Frame],
    bitstream: Path | None,
    provenance: dict[str, Any] | None = None,
    notices: Sequence[Path] = (),
) -> None:
    """Fill an empty folder. The driver never runs the core faster than `clock_mhz`."""
    Manifest(
        model=model_name,
        board=board.name,
        family=board.family,
        crystal_mhz=board.crystal_mhz,
        clock_mhz=clock_mhz,
        build_id=core.build_id,
        geometry=core.geometry,
        cycles_per_frame=cycles_per_frame,
        test_frames=len(test_frames),
        float_outputs=all(test.floating is not None for test in test_frames),
        cine_frames=len(cine),
        pll_mhz=board.pll_mhz,
        provenance=provenance or {},
    ).save(folder)
    save_frames(folder, test_frames, cine)
    for notice in notices:
        shutil.copyfile(notice, folder / notice.name)
    shutil.copyfile(
        licence_of("pydicom"), folder / "LICENSE-pydicom.txt"
    )  # the frames are cut from its scans
    shutil.copyfile(DRIVER / NOTEBOOK, folder / NOTEBOOK)
    wheel = write_wheel(folder)
    if bitstream:
        shutil.copyfile(bitstream, folder / BITSTREAM)
        shutil.copyfile(bitstream.with_suffix(".hwh"), folder / HANDOFF)
    instructions = INSTRUCTIONS.format(
        model=model_name, board=board, build_id=core.build_id, wheel=wheel.name, notebook=NOTEBOOK
    )
    (folder / "README.txt").write_text(("" if bitstream else NO_BITSTREAM) + instructions, encoding="utf-8")
