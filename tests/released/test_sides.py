"""A released checkpoint's patients stay on their sides. make_sides.py says how the files were made."""

import json
import runpy
from pathlib import Path

import pytest

from sonoflow.model.data.training_set import load_training_set
from sonoflow.model.networks.checkpoint import describe

HERE = Path(__file__).parent
MAKER = runpy.run_path(str(HERE / "make_sides.py"))
UPGRADE_STEP = '[patients]\n"**/{patient}_*" = "{patient}"\n'  # as the changelog gives it


def held_out_then(kind, release):
    return set(json.loads((HERE / f"sides/{kind}-{release}.json").read_text())["held_out"])


def sides_now(folder, checkpoint):
    training_set = load_training_set([folder], scale=1, parent=describe(HERE / f"{checkpoint}.safetensors"))
    return [{scan.name for scan in side} for side in (training_set.training, training_set.validation)]


@pytest.mark.parametrize("release", [2, 3])
@pytest.mark.parametrize("kind", MAKER["FOLDERS"])
def test_each_file_is_on_the_side_that_its_release_gave_it(kind, release, tmp_path):
    folder, held_out = MAKER["write_folder"](tmp_path, kind), held_out_then(kind, release)
    if kind != "declared":
        (folder / "scans.toml").write_text(UPGRADE_STEP)
    expected = [set(MAKER["FOLDERS"][kind]) - held_out, held_out]
    assert held_out and sides_now(folder, f"sides/{kind}-{release}") == expected


@pytest.mark.parametrize("release", [2, 3])
def test_a_stray_file_ends_the_score_but_brings_no_held_out_patient_into_training(release, tmp_path):
    folder = MAKER["write_folder"](tmp_path, "declared")
    (folder / "stray.png").write_bytes((HERE / "0.1.0/checkpoints/input.png").read_bytes())
    trained = {*MAKER["FOLDERS"]["declared"], "stray.png"} - held_out_then("declared", release)
    assert sides_now(folder, f"sides/declared-{release}") == [trained, set()]


def test_without_the_upgrade_step_the_images_that_a_checkpoint_remembers_stay_out(tmp_path, capsys):
    training, held_out = sides_now(MAKER["write_folder"](tmp_path, "named"), "sides/named-3")
    left_out = set(MAKER["FOLDERS"]["named"]) - training
    assert not held_out and len(left_out) == 3 and left_out < held_out_then("named", 3)
    assert "other images out of training too, declare the patients" in capsys.readouterr().err


def test_a_checkpoint_that_recorded_no_patients_is_said_to_make_the_score_doubtful(tmp_path, capsys):
    sides_now(MAKER["write_folder"](tmp_path, "declared"), "0.1.0/checkpoints/ssc-unet")
    assert "does not record whom it was trained on" in capsys.readouterr().err
