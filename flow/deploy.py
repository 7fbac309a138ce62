"""The deploy stage: everything that goes to the board, in one folder."""

import shutil
from pathlib import Path

from sonoflow.board.deployment import BITSTREAM, HANDOFF, Manifest, TestFrame, save_frames
from sonoflow.board.tiling import Frame
from sonoflow.flow.wheel import DRIVER, write_wheel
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
{model} for the {board}, build {build_id:08x}

Copy this folder into /home/xilinx/jupyter_notebooks on a board with PYNQ 3.
In a root login shell there (`sudo -i`, or a terminal in Jupyter), go into the folder and run:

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
    ).save(folder)
    save_frames(folder, test_frames, cine)
    shutil.copyfile(DRIVER / NOTEBOOK, folder / NOTEBOOK)
    wheel = write_wheel(folder)
    if bitstream:
        shutil.copyfile(bitstream, folder / BITSTREAM)
        shutil.copyfile(bitstream.with_suffix(".hwh"), folder / HANDOFF)
    instructions = INSTRUCTIONS.format(
        model=model_name, board=board.name, build_id=core.build_id, wheel=wheel.name, notebook=NOTEBOOK
    )
    (folder / "README.txt").write_text(("" if bitstream else NO_BITSTREAM) + instructions, encoding="utf-8")
