"""Who each patient is, and which side of the split they are on."""

from itertools import pairwise

import numpy as np
import pytest
from support.media import SCAN, dicom, region, save_dicom, save_image

from sonoflow.board.errors import SonoflowError, UsageError
from sonoflow.model.data.dataset import folds, hold_out, load_scans, load_split
from sonoflow.model.data.demo import demo_frames
from sonoflow.model.data.scans import Scan

FRAMES = demo_frames(64, 48, 8)


def write(folder, names):
    for name, frame in zip(names, FRAMES, strict=False):
        save_image(folder / f"{name}.png", frame)
    return folder


def patients(scans):
    return {scan.patient for scan in scans}


def people(folder, count):
    """The names of each person's scans, as the folds of a study group them."""
    scans = load_scans(folder, align=False)
    with pytest.raises(SonoflowError, match=f"needs at least {count + 1}"):
        folds(scans, count + 1, seed=0)
    return sorted(sorted(scan.name for scan in held_out) for _, held_out in folds(scans, count, seed=0))


@pytest.mark.parametrize(
    ("one", "another"),
    [
        ("breast/Anna_1 breast/anna liver/anna_2_left anna-05", "liver/ben_1"),
        ("patient3/frame004 patient3/frame005 004_patient3 Patient_03-05 p3", "patient4/frame004"),
        ("004_patient3 005_patient3", "004_patient30"),
        ("site1/anna_case1 site2/anna_p2", "site1/ben_case1"),
        ("breast/case002 fetal/case002", "unrelated/breast-case003"),
        ("carotid/exam00_0 carotid/exam00_1", "carotid/exam01_0"),
        ("010_HC 010_2HC", "011_HC"),
        ("train_datasets/liver/high_quality/0001", "train_datasets/kidney/high_quality/0002"),
        ("high_quality/cysts-0-0000", "high_quality/cysts-0-0003"),
    ],
)
def test_a_layout_that_shows_the_patient(one, another, tmp_path):
    write(tmp_path, [*one.split(), another])
    assert people(tmp_path, 2) == sorted(
        sorted(f"{name}.png" for name in names.split()) for names in (one, another)
    )


@pytest.mark.parametrize(
    "names",
    [
        "frame001 frame002",
        "IMG_0001_a IMG_0001_b",
        "001 002",
        "anna/frame1 ben/frame2",
        "anna/a ben/b",
        "anna/high_quality/001 ben/high_quality/002",
        "anna/liver_1 anna/kidney_1",
        "anna/sweep_1 anna/still_1 ben/sweep_1",
        "anna/exam1/frame1 anna/exam2/frame1 ben/exam3/frame1",
        "anna1 anna2 ben1",
        "004_anna 005_anna 006_ben",
        "20240131_1200 20240201_0900",
    ],
)
def test_a_layout_that_does_not_is_asked_about(names, tmp_path):
    write(tmp_path, names.split())
    with pytest.raises(SonoflowError, match=r"does not show which patient.*scans\.toml"):
        load_split([tmp_path])
    with pytest.raises(SonoflowError, match="Nothing shows which patient"):
        hold_out(load_scans(tmp_path))


def test_the_user_s_word_settles_it(tmp_path):
    write(tmp_path / "data", ["Anna/left/frame1", "ben/frame1", "004_anna", "old/1"])
    (tmp_path / "scans.toml").write_text(
        '[patients]\n"data/old/*" = "ben"\n"data/{patient}/**" = "{patient}"\n'
        '"**/*_{patient}.png" = "{patient}"'
    )
    assert people(tmp_path / "data", 2) == [
        ["004_anna.png", "Anna/left/frame1.png"],
        ["ben/frame1.png", "old/1.png"],
    ]


@pytest.mark.parametrize(("text", "cause"), [("patient = 1", "patient: Extra"), ("[", "not valid TOML")])
def test_a_faulty_scans_toml_is_named(text, cause, tmp_path):
    (write(tmp_path, ["a"]) / "scans.toml").write_text(text)
    with pytest.raises(UsageError, match=rf"scans\.toml.*{cause}"):
        load_scans(tmp_path)


def test_a_dicom_header_outranks_the_path_and_still_meets_its_namesakes(tmp_path):
    headers = {"x_1": {"PatientID": "7"}, "x_2": {"PatientID": "8"}, "anna_1": {"PatientID": "7"}}
    headers |= {name: {"StudyInstanceUID": "1.2"} for name in ("IM1", "IM2")}
    for (name, header), frame in zip(headers.items(), FRAMES[1:], strict=False):
        save_dicom(tmp_path / name, dicom(frame, **header))
    write(tmp_path, ["anna_2"])
    assert people(tmp_path, 3) == [["IM1", "IM2"], ["anna_1", "anna_2.png", "x_1"], ["x_2"]]


def test_copies_of_an_image_stay_together_in_any_format(tmp_path):
    scan, other = demo_frames(320, 240, 2)
    cropped = dicom(scan, PatientID="7", SequenceOfUltrasoundRegions=[region(20, 20, 200, 200)])
    save_dicom(tmp_path / "a.dcm", cropped)
    save_image(tmp_path / "b.png", scan)
    save_image(tmp_path / "c.jpg", scan, quality=75)
    save_image(tmp_path / "d.png", other)
    for name in ("b_blank.png", "d_blank.png"):
        save_image(tmp_path / name, np.zeros_like(scan))
    assert people(tmp_path, 2) == [["a.dcm", "b.png", "b_blank.png", "c.jpg"], ["d.png", "d_blank.png"]]


def test_the_split_is_shown(tmp_path, capsys):
    _, held_out = load_split([write(tmp_path, ["anna_1", "ben_1", "cleo_1"])])
    assert f"Held out: 1 images, from {held_out.scans[0].patient}." in capsys.readouterr().err


SCANS = [Scan(str(index), f"patient {index % 240}", SCAN) for index in range(300)]


@pytest.mark.parametrize("seed", range(3))
def test_no_patient_is_on_both_sides(seed):
    splits = folds(SCANS, 5, seed=seed)
    for training, validation in [hold_out(SCANS, seed=seed), *splits]:
        assert validation and len(training) + len(validation) == len(SCANS)
        assert not patients(training) & patients(validation)
    assert sorted(int(scan.name) for _, validation in splits for scan in validation) == list(range(300))


def test_adding_patients_moves_nobody_but_a_stand_in():
    splits = [[patients(side) for side in hold_out(SCANS[:count])] for count in range(2, 241)]
    for_good = splits[-1][1]
    assert 12 <= len(for_good) <= 36
    for (trained, held_out), (trained_next, held_out_next) in pairwise(splits):
        assert trained <= trained_next
        assert held_out <= held_out_next or (len(held_out) == 1 and not held_out & for_good)


def test_the_split_is_the_same_in_every_release_and_order():
    assert patients(hold_out(SCANS[39::-1])[1]) == {f"patient {n}" for n in (4, 16, 18, 29)}


def test_one_patient_cannot_be_split():
    with pytest.raises(SonoflowError, match="needs at least 2"):
        hold_out(SCANS[:1])
