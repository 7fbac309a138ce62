"""Writes deploy/: everything that goes to the board, in one folder."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sonoflow.board.deployment import (
    BITSTREAM,
    HANDOFF,
    ORIGIN,
    Manifest,
    TestFrame,
    save_built_preset,
    save_frames,
)
from sonoflow.board.preset import Preset
from sonoflow.board.tiling import Frame
from sonoflow.flow.deploy.wheel import DRIVER, write_wheel
from sonoflow.hw.boards import Board
from sonoflow.hw.emit.core import Core
from sonoflow.hw.emit.shell_files import licence_file

NOTEBOOK = "demo.ipynb"

NO_BITSTREAM = """\
THE BITSTREAM IS MISSING: this folder was made without Vivado, and cannot run on a board yet.
Run the same `sonoflow build` with --bitstream where Vivado is on the PATH.
Until then, `sonoflow virtual --build BUILD_FOLDER` runs it on a simulated board.

"""
INSTRUCTIONS = """\
Copy this folder to a board with PYNQ 3:

    scp -r deploy {board.user}@{board.host}:

Then, in a root login shell there (`sudo -i`, or a terminal in Jupyter):

    cp -r ~{board.user}/deploy {board.notebooks}/
    cd {board.notebooks}/deploy
    pip install --no-index {wheel}
    python3 -m sonoflow.board

The last command tests the accelerator and prints its frame rate. Then open {notebook}.
"""
VIDEO_INSTRUCTIONS = """\
This core has video ports, so it has no overlay. The ip folder beside this one puts it in your design.
frames/ has test vectors for it: at full strength, N_input.png must give N_exact.png.
The register FRAME_CRC must then read the Nth of the manifest's frame_crcs.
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
    origin: str = "",
    preset: Preset | None = None,
    provenance: dict[str, Any] | None = None,
    notices: Sequence[Path] = (),
) -> None:
    """Fill an empty folder. The driver never runs the core faster than `clock_mhz`.

    `origin` says where the test frames and the clip are from.
    """
    Manifest(
        model=model_name,
        board=board.name,
        family=board.part_family,
        crystal_mhz=board.crystal_mhz,
        clock_mhz=clock_mhz,
        build_id=core.build_id,
        geometry=core.geometry,
        cycles_per_frame=cycles_per_frame,
        test_frames=len(test_frames),
        float_outputs=all(test.floating is not None for test in test_frames),
        cine_frames=len(cine),
        features=int(core.features),
        pll_mhz=board.pll_mhz,
        provenance=provenance or {},
        frame_crcs=[core.shell.frame_crc(test.exact) for test in test_frames],
    ).save(folder)
    save_frames(folder, test_frames, cine)
    (folder / ORIGIN).write_text(origin, encoding="utf-8")
    for notice in notices:
        shutil.copyfile(notice, folder / notice.name)
    shutil.copyfile(licence_file("pydicom"), folder / "LICENSE-pydicom.txt")  # the heart is its example
    if preset:
        save_built_preset(folder, preset)
    instructions = VIDEO_INSTRUCTIONS if core.shell.video else _write_overlay(folder, board, bitstream)
    title = f"{model_name} for the {board.name}, build {core.build_id:08x}"
    (folder / "README.txt").write_text(
        f"{title}\n\n{instructions}\n{origin}\nThis is not a medical device.\n",
        encoding="utf-8",
        errors="replace",
    )


def _write_overlay(folder: Path, board: Board, bitstream: Path | None) -> str:
    """The bitstream, the driver and the notebook. Returns the instructions for them."""
    shutil.copyfile(DRIVER / NOTEBOOK, folder / NOTEBOOK)
    instructions = INSTRUCTIONS.format(board=board, wheel=write_wheel(folder).name, notebook=NOTEBOOK)
    if bitstream is None:
        return NO_BITSTREAM + instructions
    shutil.copyfile(bitstream, folder / BITSTREAM)
    shutil.copyfile(bitstream.with_suffix(".hwh"), folder / HANDOFF)
    return instructions
