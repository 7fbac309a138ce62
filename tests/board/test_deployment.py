import json
from dataclasses import astuple

import numpy as np
import pytest

from sonoflow.board.deployment import (
    MANIFEST,
    Deployment,
    Manifest,
    TestFrame,
    save_built_preset,
    save_frames,
)
from sonoflow.board.errors import SonoflowError
from sonoflow.board.preset import Preset
from sonoflow.board.tiling import Geometry


@pytest.fixture
def folder(tmp_path):
    geometry = Geometry(64, 48, 1, 8, 4)
    Manifest("net", "board", "zynq7", 50, 100, 7, geometry, 1000, 1, True, 0, 0, None, {}, []).save(tmp_path)
    return tmp_path


def test_another_folder_is_refused(tmp_path):
    with pytest.raises(SonoflowError, match="is not a deploy folder"):
        Deployment(tmp_path)


def test_a_newer_format_is_refused(folder):
    (folder / MANIFEST).write_text(json.dumps({"format": 4, "something": "new"}))
    with pytest.raises(SonoflowError, match="has format 4, and this driver reads format 3"):
        Deployment(folder)


@pytest.mark.parametrize("text", ["", '{"format": 1, "mod', '{"format": 1}', "[]", "7"])
def test_a_damaged_manifest_is_named(folder, text):
    (folder / MANIFEST).write_text(text)
    with pytest.raises(SonoflowError, match=r"manifest\.json is damaged"):
        Deployment(folder)


def test_format_1_opens_as_a_grey_core_with_no_features(tmp_path):
    geometry = {"width": 64, "height": 48, "scale": 1, "alignment": 8, "halo": 4}
    facts = {"model": "net", "board": "pynq-z2", "family": "zynq7", "crystal_mhz": 50, "clock_mhz": 100}
    counts = {"build_id": 7, "cycles_per_frame": 9, "test_frames": 1, "float_outputs": True, "cine_frames": 0}
    (tmp_path / MANIFEST).write_text(json.dumps({"format": 1, "geometry": geometry, **facts, **counts}))
    manifest = Deployment(tmp_path).manifest
    assert (manifest.features, manifest.provenance, manifest.geometry.output_shape) == (0, {}, (48, 64))


@pytest.mark.parametrize("channels", [2, 3, 4])
def test_frames_of_several_channels_come_back_whole(folder, channels):
    frames = np.random.default_rng(0).integers(0, 256, (3, 6, 8, channels), dtype=np.uint8)
    frames[:, 0, :, -1] = 0  # a PNG would call these pixels transparent
    save_frames(folder, [TestFrame(*frames)], [])
    np.testing.assert_array_equal(astuple(Deployment(folder).test_frames()[0]), frames)


def test_presets_are_listed_with_the_builds_own_first(folder):
    save_built_preset(folder, Preset("net", 7, np.uint32([1])))
    for name in ("thyroid.preset", "abdomen.preset", "._abdomen.preset", "notes.txt"):
        (folder / "presets" / name).touch()
    assert [path.stem for path in Deployment(folder).presets()] == ["built", "abdomen", "thyroid"]


def test_a_missing_frame_is_named(folder):
    with pytest.raises(SonoflowError, match=r"Cannot read .*0_input\.png"):
        Deployment(folder).test_frames()
