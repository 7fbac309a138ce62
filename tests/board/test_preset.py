from dataclasses import replace

import numpy as np
import pytest

from sonoflow.board.errors import SonoflowError
from sonoflow.board.preset import Preset

PRESET = Preset("Schilddrüse", 0xC0FFEE01, np.uint32([1, 0x0D0A0D0A, 0xFFFFFFFF]))
# Format 1, as users have it stored. Every later release must read these bytes.
STORED = bytes.fromhex(
    "53465052 01000000 01eeffc0 03000000 3c30d797 53636869 6c646472 c3bc7365 00000000"
    "00000000 00000000 00000000 00000000 00000000 00000000 00000000 00000000 00000000"
    "00000000 00000000 00000000 00000000 00000000 0ef3a512 01000000 0a0d0a0d ffffffff"
)


@pytest.fixture
def load(tmp_path):
    def load(data):
        (tmp_path / "liver.preset").write_bytes(data)
        return Preset.load(tmp_path / "liver.preset")

    return load


def test_format_1_is_read_and_written(load):
    preset = load(STORED)
    assert (preset.name, preset.hardware_id) == ("Schilddrüse", 0xC0FFEE01)
    assert preset.words.tolist() == [1, 0x0D0A0D0A, 0xFFFFFFFF]
    assert PRESET.to_bytes() == STORED


def test_a_long_name_is_cut_between_characters(load):
    assert load(Preset("é" * 100, 1, PRESET.words).to_bytes()).name == "é" * 35


@pytest.mark.parametrize("note", ["", "It failed."])
def test_every_flipped_bit_and_every_cut_is_noticed(load, note):
    whole = replace(PRESET, note=note).to_bytes()
    assert load(whole).note == note and load(whole).words.tolist() == PRESET.words.tolist()
    number = int.from_bytes(whole, "little")
    flipped = [(number ^ 1 << bit).to_bytes(len(whole), "little") for bit in range(8 * len(whole))]
    for data in flipped + [whole[:length] for length in range(len(whole))]:
        with pytest.raises(SonoflowError, match=r"Cannot use the preset .*liver\.preset"):
            load(data)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"\x10\0\0\0\0\0\0\0{}", "not a preset file. `sonoflow pack` makes one"),
        (STORED[:4] + b"\3" + STORED[5:], "format 3, and this sonoflow reads 2"),
        (STORED.replace(b"\n\r", b"\r"), "where its header says 108. Copy it again, as a binary file"),
        (STORED[:-1] + b"\0", "its weights are damaged"),
    ],
)
def test_the_message_names_the_cause(load, data, message):
    with pytest.raises(SonoflowError, match=message):
        load(data)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(SonoflowError, match=r"Cannot read the preset .*none\.preset: No such file"):
        Preset.load(tmp_path / "none.preset")


def test_other_hardware_is_named():
    with pytest.raises(SonoflowError, match="fits hardware c0ffee01, and this is hardware 00000007"):
        PRESET.check_fits(7)
