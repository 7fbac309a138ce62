"""Who each patient is, and which side of the split they are on."""

import re
import shutil
import unicodedata
from itertools import pairwise

import numpy as np
import pytest
from support.media import SCAN, dicom, region, save_dicom, save_image

from sonoflow.board.errors import SonoflowError, UsageError
from sonoflow.model.data.dataset import load_data, load_split
from sonoflow.model.data.demo import demo_frames
from sonoflow.model.data.scans import Data, Scan
from sonoflow.model.data.split import SplitHistory, folds, split_data
from sonoflow.model.media.files import input_files
from sonoflow.model.media.problems import Skipped
from sonoflow.model.networks.runs import Run

FRAMES = demo_frames(64, 48, 8)
BY_PREFIX = '"**/{patient}_*" = "{patient}"'
BY_NAME = '"**/{patient}.png" = "{patient}"'


def write(folder, names, *lines):
    for name, frame in zip(names.split(), FRAMES, strict=False):
        save_image(folder / f"{name}.png", frame)
    return declare(folder, *lines) if lines else folder


def declare(folder, *lines):
    (folder / "scans.toml").write_text("\n".join(["[patients]", *lines]))
    return folder


def write_dicoms(folder, headers):
    """Each header is an ID, a name and a study, with | between them."""
    for (name, header), frame in zip(headers.items(), FRAMES[::-1], strict=False):
        fields = zip(("PatientID", "PatientName", "StudyInstanceUID"), header.split("|"), strict=True)
        save_dicom(folder / name, dicom(frame, **dict(fields)))
    return folder


def patients(scans):
    return {scan.patient for scan in scans}


def people(*folders):
    """The names of each patient's files."""
    scans = load_data(folders, align=False).scans
    assert all(scan.patient for scan in scans)
    return sorted(sorted(scan.name for scan in scans if scan.patient == each) for each in patients(scans))


def printed_scans_toml(text):
    return "\n".join(re.findall(r"^    (.*)", text, re.MULTILINE))


@pytest.mark.parametrize(
    "names",
    [
        "DoraLeft DoraRight",
        "RUQ_01 LUQ_01",
        "patient_2023/anna_01 patient_2024/anna_01",
        "anna_01 ben_01 patient4",
        "liver/high_quality/0001 liver/high_quality/0002 low_quality/0003",
    ],
)
def test_a_path_declares_nobody_so_all_is_trained_on_until_the_printed_file_is_saved(names, tmp_path, capsys):
    training, held_out = load_split([write(tmp_path, names)])
    assert (len(training), len(held_out)) == (len(names.split()), 0)
    told = capsys.readouterr().err
    assert "no held-out score" in told and str(tmp_path / "scans.toml") in told and "Held out" not in told
    (tmp_path / "scans.toml").write_text(printed_scans_toml(told))
    assert all(load_split([tmp_path]))


def test_the_printed_file_shows_what_each_of_its_choices_would_mean(tmp_path, capsys):
    load_split([write(tmp_path, "anna/oblique_1 anna/steep_2 ben/steep_3 ben/flat_4")])
    assert printed_scans_toml(capsys.readouterr().err).splitlines()[:3] == [
        "[patients]",
        '"{patient}/**" = "{patient}"  # 2 patients: anna, ben',
        '# "**/{patient}_*" = "{patient}"  # 3 patients: flat, oblique, steep',
    ]


def test_one_undeclared_file_could_be_anybody_s(tmp_path, capsys):
    write(write_dicoms(tmp_path, {"a.dcm": "7||1.1", "b.dcm": "7||1.2", "c.dcm": "8||1.3"}), 'an"na_1')
    assert [len(side) for side in load_split([tmp_path])] == [4, 0]
    (tmp_path / "scans.toml").write_text(printed_scans_toml(capsys.readouterr().err))
    assert people(tmp_path) == [["a.dcm", "b.dcm"], ['an"na_1.png'], ["c.dcm"]]


def test_a_damaged_file_that_is_skipped_needs_no_patient(tmp_path):
    (write_dicoms(tmp_path, {"a.dcm": "7||1.1", "b.dcm": "8||1.2"}) / "c.dcm").touch()
    assert all(load_split([tmp_path], skipped=Skipped()))


@pytest.mark.parametrize("header", ["||1.{}", "ANON|Anonymous|1.{}"])
def test_a_study_is_not_a_person(header, tmp_path):
    write_dicoms(tmp_path, {f"IM{number}": header.format(number) for number in range(3)})
    assert [len(side) for side in load_split([tmp_path])] == [3, 0]


def test_one_name_may_be_spelt_in_many_ways(tmp_path):
    apart = unicodedata.normalize("NFD", "josé")
    write(
        tmp_path, f"josé_1 {apart}_2 JOSE_3 {apart}/x P03_1 patient-3_2 p30_1", '"josé/*" = "José"', BY_PREFIX
    )
    assert sorted(map(len, people(tmp_path))) == [1, 2, 4]


def test_the_first_line_that_matches_counts(tmp_path):
    write(tmp_path / "data", "Anna/left/frame1 ben/frame1 004_anna old/1")
    lines = (
        '"data/old/*" = "ben"',
        '"data/{patient}/**" = "{patient}"',
        '"**/{number}_{patient}.png" = "{patient}"',
    )
    declare(tmp_path, *lines)
    assert people(tmp_path / "data") == [
        ["004_anna.png", "Anna/left/frame1.png"],
        ["ben/frame1.png", "old/1.png"],
    ]


@pytest.mark.parametrize(("link", "target"), [("data", "store/set"), ("data/part", "store/set/part")])
def test_a_scans_toml_above_a_linked_folder_is_read(link, target, tmp_path):
    write(tmp_path / "store/set/part", "anna_1 anna_2 ben_1")
    declare(tmp_path / "store", '"set/part/{patient}_*" = "{patient}"')
    (tmp_path / link).parent.mkdir(exist_ok=True)
    (tmp_path / link).symlink_to(tmp_path / target)
    assert people(tmp_path / "data") == [["part/anna_1.png", "part/anna_2.png"], ["part/ben_1.png"]]
    assert tmp_path / "store/scans.toml" in input_files(tmp_path / "data")  # so that an edit reruns a build


def test_linked_files_are_declared_above_the_links_or_above_their_targets(tmp_path):
    write(tmp_path / "store", "1 ben_1", BY_PREFIX)
    (tmp_path / "data").mkdir()
    (tmp_path / "data/anna.png").symlink_to(tmp_path / "store/1.png")
    (tmp_path / "data/x.png").symlink_to(tmp_path / "store/ben_1.png")
    declare(tmp_path / "data", '"anna.png" = "anna"')
    assert patients(load_data([tmp_path / "data"]).scans) == {"anna", "ben"}


@pytest.mark.parametrize(
    "line",
    [
        '"./{patient}_*.png" = "{patient}"',
        "'liver\\{patient}_*.png' = '{patient}'",
        '"{Patient}_*.png" = "{Patient}"',
        '"{patient}_*.png" = "{Patient}"',
        '"{patient}_*.jpg" = "{patient}"',
        '"anna" = "anna_*.png"',
        '"{patient}" = "{patient}_*.png"',
        '"anna_*.png" = "{patient}"',
    ],
)
def test_a_line_that_cannot_work_is_refused_with_some_of_the_names(line, tmp_path):
    write(tmp_path, "anna_1 ben_1 liver/cleo_1", line, BY_NAME)
    with pytest.raises(UsageError, match=r"scans\.toml: the line .* such as anna_1\.png, ben_1\.png, liver/"):
        load_split([tmp_path])


def test_a_line_may_be_for_another_folder_than_the_one_in_use(tmp_path):
    write(
        tmp_path, "a/anna_1 a/ben_1 b/cleo", '"a/{patient}_*" = "{patient}"', '"b/{patient}.*" = "{patient}"'
    )
    assert people(tmp_path / "a") == [["anna_1.png"], ["ben_1.png"]]


@pytest.mark.parametrize(("text", "cause"), [("patient = 1", "patient: Extra"), ("[", "not valid TOML")])
def test_a_faulty_scans_toml_is_named(text, cause, tmp_path):
    (write(tmp_path, "a") / "scans.toml").write_text(text)
    with pytest.raises(UsageError, match=rf"scans\.toml.*{cause}"):
        load_data([tmp_path])


@pytest.mark.parametrize(
    "headers",
    [
        {"IM1": "7||1.1", "IM2": "||1.1"},
        {"IM1": "|Canon^Jo|1.1", "IM2": "|CANON^JO^^|1.2", "IM3": "|Jo Canon|1.3"},
        {"IM1": "7||1.1", "IM2": "|Canon^Jo|1.1", "IM3": "9|Canon^Jo^Ann|1.2", "IM4": "09||1.3"},
    ],
)
def test_ids_names_and_studies_are_joined_across_files(headers, tmp_path):
    write_dicoms(tmp_path, headers | {"IM8": "8|Anonymous|1.8", "IM9": "10|Anonymous|1.9"})
    assert people(tmp_path) == [sorted(headers), ["IM8"], ["IM9"]]


def test_a_patient_is_joined_across_folders_and_ways_of_declaring(tmp_path):
    write_dicoms(tmp_path, {"a/IM1": "7|Smith^Anna|1.1", "b/IM2": "||1.1", "b/IM3": "8||1.2"})
    write(tmp_path / "b", "anna_1", BY_PREFIX)
    assert people(tmp_path / "a", tmp_path / "b") == [["IM1", "IM2", "anna_1.png"], ["IM3"]]


def test_a_name_that_everybody_was_given_can_be_overruled(tmp_path, capsys):
    write_dicoms(tmp_path, {"IM1": "7|Doe^John|1.1", "IM2": "8|Doe^John|1.2"})
    assert [len(side) for side in load_split([tmp_path])] == [2, 0]
    (line,) = re.findall(r'of one patient.* put (".*") under', capsys.readouterr().err)
    assert people(declare(tmp_path, line)) == [["IM1"], ["IM2"]]


def test_copies_of_an_image_stay_together_in_any_format(tmp_path):
    scan, other = demo_frames(320, 240, 2)
    cropped = dicom(scan, PatientID="7", SequenceOfUltrasoundRegions=[region(20, 20, 200, 200)])
    save_dicom(tmp_path / "a.dcm", cropped)
    save_image(tmp_path / "b_1.png", scan)
    save_image(tmp_path / "c_1.jpg", scan, quality=75)
    save_image(tmp_path / "d_1.png", other)
    for name in ("b_2.png", "d_2.png"):
        save_image(tmp_path / name, np.zeros_like(scan))
    sides = sorted([scan.name for scan in side.scans] for side in load_split([declare(tmp_path, BY_PREFIX)]))
    assert sides == [["a.dcm", "b_1.png", "b_2.png", "c_1.jpg"], ["d_1.png", "d_2.png"]]


def test_the_split_is_shown(tmp_path, capsys):
    _, held_out = load_split([write(tmp_path, "anna_1 ben_1 cleo_1", BY_PREFIX)])
    assert f"Held out: 1 images, from {held_out.scans[0].patient}." in capsys.readouterr().err


SCANS = [Scan(str(index), f"patient {index % 240}", SCAN) for index in range(300)]


def hold_out(scans):
    return [side.scans for side in split_data(Data(scans, []))]


@pytest.mark.parametrize("seed", range(3))
def test_no_patient_is_on_both_sides(seed):
    splits = folds(SCANS, 5, seed=seed)
    for training, validation in [hold_out(SCANS), *splits]:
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


def test_patients_who_are_all_in_the_held_out_tenth_are_trained_on():
    assert [len(side) for side in hold_out([SCANS[4], SCANS[16]])] == [2, 0]


def test_cross_validation_needs_a_patient_for_each_fold():
    with pytest.raises(SonoflowError, match="needs at least 3"):
        folds(SCANS[:2], 3, seed=0)


def run(folder, *history):
    """The names of the scans on each side, and what the checkpoint would remember."""
    sides = load_split([folder], earlier=SplitHistory.of_history(history))
    names = [{scan.name.removesuffix(".png") for scan in side.scans} for side in sides]
    return *names, Run(sides=SplitHistory(*(side.marks for side in sides)).for_history())


def test_a_stand_in_stays_held_out_when_others_come_and_the_memory_names_nobody(tmp_path):
    _, (stand_in,), first = run(write(tmp_path, "anna_1 ben_1", BY_PREFIX))
    assert not re.search("anna|ben", str(first))
    save_image(tmp_path / "patient4_1.png", FRAMES[2])  # in the held-out tenth
    assert run(tmp_path)[1] == {"patient4_1"}
    assert run(tmp_path, first)[1] == {"patient4_1", stand_in}
    save_image(tmp_path / f"{stand_in}.png", FRAMES[3])  # known by the name alone
    assert run(tmp_path, first)[1] == {"patient4_1", stand_in}


def test_renaming_moves_nobody_across_for_a_checkpoint(tmp_path):
    *_, first = run(write(tmp_path / "old", "patient1 patient4 patient2", BY_NAME))
    write(tmp_path / "new", "patient4 patient1 patient2", BY_NAME)
    assert run(tmp_path / "new", Run(), first)[:2] == ({"patient4", "patient2"}, {"patient1"})


def test_one_who_turns_out_to_have_been_on_both_sides_is_on_neither(tmp_path):
    *_, first = run(write(tmp_path, "p1_a p4_a p2_a p16_a", BY_PREFIX))
    shutil.copy(tmp_path / "p1_a.png", tmp_path / "p4_copy.png")
    assert run(tmp_path, first)[:2] == ({"p2_a"}, {"p16_a"})


def test_those_who_were_trained_on_undeclared_are_not_scored_once_they_are_declared(tmp_path, capsys):
    *_, first = run(write(tmp_path, "p1 p4 p2"))
    assert run(declare(tmp_path, BY_NAME), first)[:2] == ({"p1", "p4", "p2"}, set())
    assert "has been trained on every patient" in capsys.readouterr().err
    save_image(tmp_path / "p3.png", FRAMES[3])
    assert run(tmp_path, first)[1] == {"p3"}


def test_those_who_were_held_out_are_not_trained_on_when_their_declaration_is_lost(tmp_path):
    *_, first = run(write(tmp_path, "p1_a p4_a p4_b p4_c p4_d p4_e", BY_PREFIX))
    (tmp_path / "scans.toml").unlink()
    assert run(tmp_path, first)[:2] == ({"p1_a"}, set())
    (tmp_path / "p1_a.png").unlink()
    with pytest.raises(SonoflowError, match="held out every patient"):
        run(tmp_path, first)
