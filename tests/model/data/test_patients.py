"""Who each patient is, and which side of the split they are on."""

import re
import shutil
import unicodedata
from itertools import pairwise

import numpy as np
import pytest
from support.media import SCAN, dicom, region, save_dicom, save_image

from sonoflow.board.errors import SonoflowError, UsageError
from sonoflow.model.data.dataset import folds, hold_out, load_scans, load_split
from sonoflow.model.data.demo import demo_frames
from sonoflow.model.data.scans import Scan
from sonoflow.model.data.split import Sides
from sonoflow.model.networks.runs import Run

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
        ("liver/high_quality/anna_01 more/anna_02 anna/anna_part2", "high_quality/ben_01"),
        ("anna_smith_1 Smith-Anna_2", "ben_jones_1"),
        ("sub-03 sub-03/ses-1/sub-03_img2", "sub-04"),
        ("breast/case002 fetal/case002_1 case2/img1", "breast/case003"),
        ("carotid/exam00_0 carotid/exam00_1", "breast/case001"),
        ("train_datasets/liver/high_quality/0001", "train_datasets/kidney/high_quality/0002"),
        ("data/high_quality/breast000", "data/high_quality/breast001"),
        ("high_quality/cysts-0-0000", "high_quality/cysts-0-0003"),
        ("jos\u00e9_01 jose\u0301_02 JOSE_03", "josef_01"),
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
        "anna_pt1 anna_pt2",
        "anna_pt1 anna_pt2 ben_pt1 ben_pt2",
        "anna/sagittal_20240301 anna/oblique_20240301 ben/sagittal_20240302",
        "anna/case1/img1 anna/case2/img1 ben/case1/img1",
        "anna/10-15-00 anna/11-20-00 ben/10-45-00",
        "oblique_anna_1 oblique_ben_1 steep_anna_1",
        "oblique_4471823 steep_4471823",
        "007/case1 007/case2",
        "exam1/007 exam2/007",
        "anna/patient_20240301 anna/patient_20240302",
    ],
)
def test_a_layout_that_does_not_is_asked_about(names, tmp_path):
    write(tmp_path, names.split())
    with pytest.raises(SonoflowError, match=r"does not show which patient.*scans\.toml"):
        load_split([tmp_path])
    with pytest.raises(SonoflowError, match="Nothing shows which patient"):
        hold_out(load_scans(tmp_path))


def test_the_question_shows_each_reading_and_its_scans_toml_works(tmp_path):
    write(tmp_path, ["anna/oblique_1", "anna/steep_2", "ben/steep_1", "ben/oblique_2"])
    with pytest.raises(SonoflowError) as asked:
        load_split([tmp_path])
    readings = re.findall(r"they are (.*)\n(.*\n.*)", str(asked.value))
    assert readings[0][0] == "anna (anna/oblique_1.png), ben (ben/oblique_2.png)."
    found = []
    for _, toml in readings:
        (tmp_path / "scans.toml").write_text(toml)
        found.append(patients(load_scans(tmp_path)))
    assert found[:3] == [{"anna", "ben"}, {"oblique", "steep"}, {"1", "2"}]


def test_folders_that_hold_the_same_scans_are_not_people(tmp_path):
    for probe in ("narrow", "wide"):
        write(tmp_path / probe / "high_quality", ["case1", "case2"])
        write(tmp_path / probe / "low_quality", ["case1", "case2"])
    assert patients(load_scans(tmp_path, align=False)) == {"case 1", "case 2"}
    write(tmp_path / "wide/high_quality", ["case2", "case1"])
    with pytest.raises(SonoflowError, match="does not show which patient"):
        load_split([tmp_path], align=False)


def test_an_accent_is_one_letter_however_it_is_stored(tmp_path):
    apart = unicodedata.normalize("NFD", "josé")
    write(tmp_path, ["josé_01", f"{apart}_02", f"{apart}/x", "ben_01"])
    (tmp_path / "scans.toml").write_text('[patients]\n"josé/*" = "José"\n"{patient}_*" = "{patient}"')
    assert patients(load_scans(tmp_path)) == {"josé", "ben"}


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


def write_dicoms(folder, headers):
    """Each header is an ID, a name and a study, with | between them."""
    for (name, header), frame in zip(headers.items(), FRAMES, strict=False):
        fields = zip(("PatientID", "PatientName", "StudyInstanceUID"), header.split("|"), strict=True)
        save_dicom(folder / name, dicom(frame, **dict(fields)))
    return folder


@pytest.mark.parametrize(
    "headers",
    [
        {"a_1.dcm": "7||1.1", "b_1.dcm": "||1.1"},
        {"a_1.dcm": "||1.1", "b_1.dcm": "||1.1"},
        {"IM1": "|Canon^Jo|1.1", "IM2": "|CANON^JO^^|1.2", "IM3": "|Jo Canon|1.3"},
        {"IM1": "7||1.1", "IM2": "|Canon^Jo|1.1", "IM3": "9|Canon^Jo^Ann|1.2", "IM4": "09||1.3"},
        {"anna/IM1": "7||1.1", "anna/IM2": "||1.2"},
        {"anna_pt1.dcm": "ANON|Anonymous|1.1", "anna_pt2.dcm": "ANON|Anonymous|1.2"},
    ],
)
def test_ids_names_and_studies_are_joined_across_files(headers, tmp_path):
    write_dicoms(tmp_path, headers | {"IM8": "8|Anonymous|1.8", "IM9": "ANON|Anonymous|1.9"})
    assert len(patients(load_scans(tmp_path))) == 3
    assert sorted(headers) in people(tmp_path, 3)


def test_a_patient_is_joined_across_folders_of_data(tmp_path):
    write_dicoms(tmp_path, {"a/IM1": "7||1.1", "b/IM1": "||1.1", "b/IM2": "8||1.2"})
    sides = load_split([tmp_path / "a", tmp_path / "b"])
    assert sorted(sorted(scan.patient for scan in side.scans) for side in sides) == [["7", "7"], ["8"]]


def test_a_name_that_everybody_was_given_can_be_overruled(tmp_path):
    write_dicoms(tmp_path, {"IM1": "7|Doe^John|1.1", "IM2": "8|Doe^John|1.2"})
    with pytest.raises(SonoflowError, match=r'needs at least 2.*"\*\*" = "{PatientID}"'):
        load_split([tmp_path])
    (tmp_path / "scans.toml").write_text('[patients]\n"**" = "{PatientID}"')
    assert people(tmp_path, 2) == [["IM1"], ["IM2"]]


def test_copies_of_an_image_stay_together_in_any_format(tmp_path):
    scan, other = demo_frames(320, 240, 2)
    cropped = dicom(scan, PatientID="7", SequenceOfUltrasoundRegions=[region(20, 20, 200, 200)])
    save_dicom(tmp_path / "a.dcm", cropped)
    save_image(tmp_path / "b.png", scan)
    save_image(tmp_path / "c.jpg", scan, quality=75)
    save_image(tmp_path / "d.png", other)
    for name in ("b_2.png", "d_2.png"):
        save_image(tmp_path / name, np.zeros_like(scan))
    assert people(tmp_path, 2) == [["a.dcm", "b.png", "b_2.png", "c.jpg"], ["d.png", "d_2.png"]]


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


def run(folder, *history):
    """The names of the scans on each side, and what the checkpoint would remember."""
    sides = load_split([folder], earlier=Sides.of_history(history))
    names = [{scan.name.removesuffix(".png") for scan in side.scans} for side in sides]
    return *names, Run(sides=Sides(*(side.marks for side in sides)).for_history())


def test_a_stand_in_stays_held_out_when_others_come_and_the_memory_names_nobody(tmp_path):
    _, (stand_in,), first = run(write(tmp_path, ["anna_1", "ben_1"]))
    assert not re.search("anna|ben", str(first))
    save_image(tmp_path / "patient4.png", FRAMES[2])  # in the held-out tenth
    assert run(tmp_path)[1] == {"patient4"}
    assert run(tmp_path, first)[1] == {"patient4", stand_in}
    save_image(tmp_path / f"{stand_in}.png", FRAMES[3])  # known by the name alone
    assert run(tmp_path, first)[1] == {"patient4", stand_in}


def test_renaming_moves_nobody_across_for_a_checkpoint(tmp_path):
    *_, first = run(write(tmp_path / "old", ["patient1", "patient4", "patient2"]))
    write(tmp_path / "new", ["patient4", "patient1", "patient2"])
    assert run(tmp_path / "new", Run(), first)[:2] == ({"patient4", "patient2"}, {"patient1"})


def test_one_who_turns_out_to_have_been_on_both_sides_is_on_neither(tmp_path):
    *_, first = run(write(tmp_path, ["patient1", "patient4", "patient2", "patient16"]))
    shutil.copy(tmp_path / "patient1.png", tmp_path / "patient4_copy.png")
    assert run(tmp_path, first)[:2] == ({"patient2"}, {"patient16"})
    for name in ("patient4", "patient4_copy", "patient16"):
        (tmp_path / f"{name}.png").unlink()
    with pytest.raises(SonoflowError, match="trained on every patient"):
        run(tmp_path, first)
