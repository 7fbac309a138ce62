"""The deployed driver on the virtual board, through the real pynq."""

import numpy as np
import pytest
from support.deployed import deployed, scan_crops
from support.on_pynq import run_checks

from sonoflow.board.deployment import Manifest
from sonoflow.board.errors import SonoflowError
from sonoflow.board.tiling import tiled
from sonoflow.flow.engines import on_board
from sonoflow.flow.engines.on_board import open_board

PYNQ = {"pynq-z2": "3.1.2", "kv260": "3.0.1"}  # Kria-PYNQ pins the older one


@pytest.fixture(scope="module", params=[("small_core", "pynq-z2"), ("small_upscaler", "kv260")], ids="-".join)
def design_and_build(request, tmp_path_factory):
    fixture, board = request.param
    design = request.getfixturevalue(fixture)
    return design, deployed(tmp_path_factory.mktemp("virtual") / "a [büild]", design, board)


def test_the_checks_that_need_pynq_pass(design_and_build):
    build = design_and_build[1]
    run_checks(build, "frames", "faults", "loading", pynq=PYNQ[Manifest.load(build / "deploy").board])


def test_real_frames_of_any_size_equal_the_integer_models(design_and_build, capfd):
    design, build = design_and_build
    geometry = design.core.geometry
    with open_board(build, virtual=True) as enhance:
        for frame in scan_crops(geometry.height, geometry.width, 2):
            np.testing.assert_array_equal(enhance(frame), design.exact(frame))
        with pytest.raises(SonoflowError, match="2-D uint8 array"):
            enhance(np.zeros((4, 4, 3), np.uint8))
        for height, width in [(21, 30), (geometry.height + 9, geometry.width + 3)]:
            (image,) = scan_crops(height, width, 1)
            np.testing.assert_array_equal(enhance(image), tiled(image, geometry, design.exact))
    assert "simulated" in capfd.readouterr().err


@pytest.mark.parametrize(("virtual", "message"), [(False, "Add --virtual"), (True, "has no deployed driver")])
def test_what_is_missing_is_named(tmp_path, monkeypatch, virtual, message):
    monkeypatch.setattr(on_board, "PYNQ_PYTHON", tmp_path / "python3")
    with pytest.raises(SonoflowError, match=message), open_board(tmp_path, virtual=virtual):
        pass
