"""Deploy folders of format 2 and presets of format 1. make_loadable_fixtures.py says how they were made."""

import json
import struct
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from sonoflow.board.deployment import Deployment
from sonoflow.board.loading import write_preset
from sonoflow.board.preset import Preset
from sonoflow.board.registers import Register
from sonoflow.cli.api import open_enhancer

RELEASED = Path(__file__).parent / "0.1.0-loadable"
DEPLOY = RELEASED / "deploy"


def test_the_deploy_folder_opens_whole():
    deployment, stored = Deployment(DEPLOY), json.loads((DEPLOY / "manifest.json").read_text())
    assert stored.pop("format") == 2
    assert {key: asdict(deployment.manifest)[key] for key in stored} == stored
    assert deployment.manifest.frame_crcs == []  # so the self-test does not ask its core for FRAME_CRC
    assert (len(deployment.test_frames()), len(deployment.cine())) == (2, 2)
    assert [path.stem for path in deployment.presets()] == ["built", "thyroid"]


def test_the_models_give_the_bytes_that_the_released_core_gave():
    with open_enhancer(model=RELEASED / "built.onnx") as enhance:
        for test in Deployment(DEPLOY).test_frames():
            np.testing.assert_array_equal(enhance(test.input), test.exact)
    with open_enhancer(model=RELEASED / "thyroid.onnx") as enhance:
        image, expected = (np.array(Image.open(RELEASED / f"{name}.png")) for name in ("input", "thyroid"))
        np.testing.assert_array_equal(enhance(image), expected)


@pytest.mark.parametrize("name", ["built", "thyroid"])
def test_a_preset_opens_and_reaches_its_core_as_it_was_stored(name):
    file = (DEPLOY / f"presets/{name}.preset").read_bytes()
    version, hardware_id, count, crc = struct.unpack_from("<4I", file, 4)
    preset, writes = Preset.load(DEPLOY / f"presets/{name}.preset"), []
    assert version == 1 and preset.to_bytes() == file

    class ReleasedCore:
        def read(self, offset):
            return {0x04: Deployment(DEPLOY).manifest.build_id, 0x34: count}.get(offset, 0)

        def write(self, offset, value):
            writes.append((offset, value))

    write_preset(ReleasedCore(), preset, lambda *_: None)
    words = struct.unpack_from(f"<{count}I", file, 96)
    assert writes == [(0x3C, hardware_id), *((0x40, word) for word in words), (0x44, crc)]


def test_the_registers_are_where_they_were():
    names = (
        "STRENGTH ACTIVE_SIZE FEATURES PRESET_WORDS PRESET_CRC LOAD_START LOAD_DATA LOAD_FINISH LOAD_STATUS"
    )
    assert [Register[name] for name in names.split()] == list(range(0x28, 0x4C, 4))
