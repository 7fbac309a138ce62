"""Build folders around the small cores, as far as the board needs them."""

import json
import shutil
import subprocess
from math import prod

from sonoflow.board.preset import Preset
from sonoflow.board.registers import Register
from sonoflow.board.simulated_core import SimulatedCore
from sonoflow.flow.deploy.folder import TestFrame, write_deploy
from sonoflow.flow.engines.on_board import board_environment
from sonoflow.hw.boards import load_board
from sonoflow.model.data.demo import demo_cine


def scan_crops(height, width, count):
    """Real ultrasound, from the middle of the demo loop, and different from one another."""
    cine = demo_cine()
    top, left = (cine[0].shape[0] - height) // 2, (cine[0].shape[1] - width) // 2
    return [frame[top : top + height, left : left + width].copy() for frame in cine[: 3 * count : 3]]


def cycles_per_frame(design):
    with SimulatedCore(design.simulator, design.rtl) as core:
        for _ in range(3):
            core.send(bytes(prod(design.core.geometry.input_shape)))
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
        "cycles_per_frame": cycles_per_frame(design),
        "cine": scan_crops(geometry.height, geometry.width, 4),
        "bitstream": None,
    }
    if "test_frames" not in overrides:
        options["test_frames"] = [
            TestFrame(frame, exact := design.exact(frame), exact ^ 1) for frame in frames
        ]
    if design.core.shell.loadable:
        options["preset"] = Preset("small", design.core.build_id, design.graph.preset_words())
    write_deploy(build / "deploy", **options | overrides)
    return build


def run_notebook(build, folder):
    """What each code cell of the deployed notebook put out, as text."""
    with board_environment(build, virtual=True) as (python, environment):
        files = build / "deploy/demo.ipynb", folder / "done.ipynb"
        subprocess.run(
            [python, "-m", "sonoflow.board.virtual.run_notebook", *files], env=environment, check=True
        )
    cells = json.loads(files[1].read_bytes())["cells"]
    return [json.dumps(cell["outputs"]) for cell in cells if cell["cell_type"] == "code"]
