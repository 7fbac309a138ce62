"""Build folders around the small cores, as far as the board needs them."""

import shutil

from sonoflow.board.registers import Register
from sonoflow.board.simulated_core import SimulatedCore
from sonoflow.flow.deploy import TestFrame, write_deploy
from sonoflow.hw.boards import load_board
from sonoflow.model.demo import demo_cine


def scan_crops(height, width, count):
    """Real ultrasound, from the middle of the demo loop, and different from one another."""
    cine = demo_cine()
    top, left = (cine[0].shape[0] - height) // 2, (cine[0].shape[1] - width) // 2
    return [frame[top : top + height, left : left + width].copy() for frame in cine[: 3 * count : 3]]


def cycles_per_frame(design, frame):
    with SimulatedCore(design.simulator, design.rtl) as core:
        for _ in range(3):
            core.send(frame.tobytes())
        for _ in range(3):
            assert core.run(10**7, accept=10**7).last
        return core.read(Register.FRAME_CYCLES)


def deployed(build, design, board_name, **overrides):
    """The stand-in for the float output is one grey level off in every pixel, which makes 48.13 dB."""
    board, geometry = load_board(board_name), design.core.geometry
    frames = scan_crops(geometry.height, geometry.width, 3)
    shutil.copytree(design.rtl, build / "rtl")
    (build / "sim").mkdir()
    shutil.copy(design.simulator, build / "sim" / "core")
    (build / "deploy").mkdir()
    options = {
        "core": design.core,
        "board": board,
        "model_name": "small",
        "clock_mhz": board.clock_mhz,
        "cycles_per_frame": cycles_per_frame(design, frames[0]),
        "test_frames": [TestFrame(frame, design.exact(frame), design.exact(frame) ^ 1) for frame in frames],
        "cine": scan_crops(geometry.height, geometry.width, 4),
        "bitstream": None,
    }
    write_deploy(build / "deploy", **options | overrides)
    return build
