import json

import pytest

from sonoflow.board.deployment import MANIFEST, Deployment, Manifest
from sonoflow.board.errors import SonoflowError
from sonoflow.board.tiling import Geometry


@pytest.fixture
def folder(tmp_path):
    Manifest("net", "board", "zynq7", 50, 100, 7, Geometry(64, 48, 1, 8, 4), 1000, 1, True, 0).save(tmp_path)
    return tmp_path


def test_another_folder_is_refused(tmp_path):
    with pytest.raises(SonoflowError, match="is not a deploy folder"):
        Deployment(tmp_path)


def test_a_newer_format_is_refused(folder):
    (folder / MANIFEST).write_text(json.dumps({"format": 3, "something": "new"}))
    with pytest.raises(SonoflowError, match="has format 3, and this driver reads format 2"):
        Deployment(folder)


@pytest.mark.parametrize("text", ["", '{"format": 1, "mod', '{"format": 1}', "[]", "7"])
def test_a_damaged_manifest_is_named(folder, text):
    (folder / MANIFEST).write_text(text)
    with pytest.raises(SonoflowError, match=r"manifest\.json is damaged"):
        Deployment(folder)


def test_a_missing_frame_is_named(folder):
    with pytest.raises(SonoflowError, match=r"Cannot read .*0_input\.png"):
        Deployment(folder).test_frames()
