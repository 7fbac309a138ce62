"""Strength and presets, on a loadable core. presets/other.preset has its exact outputs in other/."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sonoflow.board.deployment import Deployment
from sonoflow.board.driver import Accelerator
from sonoflow.board.errors import HardwareFault, SonoflowError, UsageError
from sonoflow.board.preset import Preset
from sonoflow.board.registers import SOFT_RESET, Register
from sonoflow.board.self_test import self_test


@pytest.fixture
def preset(deployment):
    return deployment.folder / "presets/other.preset"


@pytest.fixture
def other(deployment):
    return Deployment(deployment.folder / "other").test_frames()[0]


def mixed(test, s):
    return (test.input.astype(int) * (256 - s) + test.exact.astype(int) * s + 128) >> 8


def test_each_image_of_a_stream_has_the_strength_at_which_it_was_read(accelerator, tests):
    def camera():
        for accelerator.strength in (0, 0.25, 1, 0.5):
            yield tests[0].input

    assert_array_equal(list(accelerator.stream(camera())), [mixed(tests[0], s) for s in (0, 64, 256, 128)])


def test_the_strength_outlasts_a_bad_value_and_a_stray_reset(board, accelerator, tests):
    accelerator.strength = 0.5
    with pytest.raises(UsageError, match="must be 0 to 1"):
        accelerator.strength = 50
    accelerator.enhance(tests[0].input)
    board.core.write(Register.CONTROL, SOFT_RESET)
    with pytest.raises(HardwareFault, match="reset"):
        accelerator.enhance(tests[0].input)
    assert_array_equal(accelerator.enhance(tests[0].input), mixed(tests[0], 128))


def test_a_strength_that_another_program_wrote_gives_no_frame(board, accelerator, tests):
    board.core.write(Register.STRENGTH, 0)
    with pytest.raises(HardwareFault, match="lost its strength"):
        accelerator.enhance(tests[0].input)


def test_a_preset_outlasts_the_self_test_but_not_a_new_bitstream(accelerator, preset, other, tests):
    accelerator.load(str(preset))
    accelerator.strength = 0.5
    self_test(accelerator)
    assert accelerator.preset.name == "other"
    assert_array_equal(accelerator.enhance(other.input), mixed(other, 128))
    assert_array_equal(Accelerator().enhance(tests[0].input), tests[0].exact)


def test_the_bitstream_of_an_earlier_training_serves_a_new_folder(deployment, preset, other, tmp_path):
    folder = shutil.copytree(deployment.folder, tmp_path / "deploy")
    shutil.copy(preset, folder / "presets/built.preset")
    assert_array_equal(Accelerator(folder).enhance(other.input), other.exact)


def test_weights_with_accepted_harm_load_and_say_so(deployment, preset, other, tmp_path):
    folder = shutil.copytree(deployment.folder, tmp_path / "deploy")
    replace(deployment.built_preset(), note="Spots fade.").save(folder / "presets/built.preset")
    replace(Preset.load(preset), note="Cysts fill.").save(tmp_path / "marked.preset")
    accelerator = Accelerator(folder)
    accelerator.load(tmp_path / "marked.preset")
    assert_array_equal(accelerator.enhance(other.input), other.exact)
    assert str(self_test(accelerator)).endswith("Spots fade.")  # it tests the built weights
    assert accelerator.accepted_harm == "Cysts fill."
    accelerator.load(preset)
    assert accelerator.accepted_harm == ""


def test_a_preset_that_does_not_fit_changes_nothing(accelerator, preset, tests, tmp_path):
    good = Preset.load(preset)
    (tmp_path / "cut.preset").write_bytes(preset.read_bytes()[:-4])
    for bad, message in [
        (tmp_path / "cut.preset", "where its header says"),
        (replace(good, hardware_id=5), "fits hardware 00000005"),
        (replace(good, words=good.words[1:]), "words, and the core takes"),
    ]:
        with pytest.raises(SonoflowError, match=message):
            accelerator.load(bad)
    assert_array_equal(accelerator.enhance(tests[0].input), tests[0].exact)


@pytest.mark.parametrize("failure", [KeyboardInterrupt, HardwareFault])
def test_a_half_loaded_preset_gives_no_frame(board, accelerator, preset, other, monkeypatch, failure):
    write, words = board.core.write, []

    def faulty(address, value):
        words.extend([value] * (address == Register.LOAD_DATA))
        if address == Register.LOAD_DATA and len(words) == 5:
            if failure is KeyboardInterrupt:
                raise KeyboardInterrupt
            value ^= 1
        write(address, value)

    monkeypatch.setattr(board.core, "write", faulty)
    with pytest.raises(failure):
        accelerator.load(preset)
    with pytest.raises(SonoflowError, match="half loaded"):
        accelerator.enhance(other.input)
    accelerator.load(preset)
    assert_array_equal(accelerator.enhance(other.input), other.exact)


def test_weights_that_another_program_loaded_give_no_frame(board, accelerator, preset, tests):
    loaded = Preset.load(preset)
    board.core.write(Register.LOAD_START, loaded.hardware_id)
    board.core.write_many(Register.LOAD_DATA, loaded.words)
    board.core.write(Register.LOAD_FINISH, loaded.checksum)
    with pytest.raises(SonoflowError, match="no longer holds the preset 'small'"):
        accelerator.enhance(tests[0].input)


def test_no_preset_is_loaded_under_a_running_stream(accelerator, preset, tests):
    stream = accelerator.stream(test.input for test in tests)
    outputs = [next(stream)]
    with pytest.raises(SonoflowError, match="busy with a stream"):
        accelerator.load(preset)
    assert np.array_equal([*outputs, *stream], [test.exact for test in tests])
