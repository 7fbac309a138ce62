import subprocess
import time
from zipfile import ZipFile

import numpy as np
import pytest
from support.deployed import deployed

from sonoflow.board.deployment import Deployment
from sonoflow.hw.tools import board_python


@pytest.fixture(scope="module")
def folder(small_core, tmp_path_factory):
    return deployed(tmp_path_factory.mktemp("build"), small_core, "pynq-z2") / "deploy"


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_it_holds_the_frames_and_says_that_the_bitstream_is_missing(folder, small_core):
    deployment, geometry = Deployment(folder), small_core.core.geometry
    assert (deployment.manifest.build_id, deployment.manifest.geometry) == (
        small_core.core.build_id,
        geometry,
    )
    assert len(deployment.test_frames()) == 3
    for test in deployment.test_frames():
        np.testing.assert_array_equal(test.exact, small_core.exact(test.input))
        np.testing.assert_array_equal(test.floating, test.exact ^ 1)
    assert [frame.shape for frame in deployment.cine()] == [(geometry.height, geometry.width)] * 4
    assert not [path for path in contents(folder) if path.suffix in {".bit", ".hwh"}]
    assert "THE BITSTREAM IS MISSING" in (folder / "README.txt").read_text()


def test_it_is_the_same_on_another_day(folder, small_core, tmp_path, monkeypatch):
    later = time.time() + 10**6
    monkeypatch.setattr(time, "time", lambda: later)
    assert contents(deployed(tmp_path, small_core, "pynq-z2") / "deploy") == contents(folder)


def test_vivados_files_are_copied_under_the_names_that_pynq_pairs(small_core, tmp_path):
    for suffix in (".bit", ".hwh"):
        (tmp_path / "design").with_suffix(suffix).write_text(f"the {suffix} file")
    folder = deployed(tmp_path, small_core, "pynq-z2", bitstream=tmp_path / "design.bit") / "deploy"
    assert (folder / "sonoflow.bit").read_text() == "the .bit file"
    assert (folder / "sonoflow.hwh").read_text() == "the .hwh file"
    assert "MISSING" not in (folder / "README.txt").read_text()


def test_the_wheel_holds_the_driver_alone_and_installs_offline(folder, tmp_path):
    (wheel,) = folder.glob("*.whl")
    with ZipFile(wheel) as archive:
        assert all(name.startswith(("sonoflow/board/", "sonoflow_board-")) for name in archive.namelist())
    install = [board_python(), "-m", "pip", "install", "--no-index", "--target", tmp_path, wheel]
    subprocess.run(install, check=True)
    result = subprocess.run(
        [board_python(), "-m", "sonoflow.board", folder], cwd=tmp_path, capture_output=True, text=True
    )
    assert result.returncode == 1
    assert "has no sonoflow.bit" in result.stderr and "Traceback" not in result.stderr
