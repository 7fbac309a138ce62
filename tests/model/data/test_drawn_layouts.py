"""Draws people, and ways of filing their scans. No person is ever on both sides."""

import random
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass

import numpy as np
from support.media import dicom, save_dicom, save_image

from sonoflow.board.errors import SonoflowError
from sonoflow.model.data.dataset import load_split

NAMES = "anna ben cleo josé zoë müller canon li pat long joão åsa mary-jane o'neil işık 山田".split()  # noqa: SIM905
# Half of the views are words that sonoflow has never heard of.
VIEWS = ["sagittal", "transverse", "liver", "left", "oblique", "längs", "a4c", "fast"]
# What else a path may say. Each is drawn afresh for every file, so people share them.
DETAILS = [
    lambda rng: rng.choice(VIEWS),
    lambda rng: f"202403{rng.randint(1, 3):02}",
    lambda rng: f"2024-03-{rng.randint(1, 3):02}",
    lambda rng: f"{rng.randint(9, 11):02}-{rng.choice([15, 45])}-00",
    *(
        lambda rng, label=label: f"{label}{rng.randint(1, 3)}"
        for label in ("", "0", "pt", "part", "p", "case", "exam", "visit", "sub", "img", "IMG_000", "site")
    ),
]


@dataclass
class Person:
    name: str
    number: int


def respelt(name, rng):
    """As another computer, or another colleague, would write it."""
    cased = rng.choice([str.lower, str.lower, str.title, str.upper])(name)
    return unicodedata.normalize(rng.choice(["NFC", "NFD"]), cased)


def draw_path(rng):
    """A function from a person to a path, with the person at any place among the details."""
    label = rng.choice(["{name}"] * 4 + ["patient{number}", "Subject_{number:03}", "{name}{number}"])
    fields = [None, *rng.sample(DETAILS, rng.choice([0, 1, 1, 1, 2, 3]))]
    if rng.random() < 0.6:
        rng.shuffle(fields)
    joints = [rng.choice("__-/ /") for _ in fields[1:]] + [""]
    top = rng.choice(["", "", "liver/", "high_quality/", "clinic/"])

    def path(person):
        own = label.format(name=respelt(person.name, rng), number=person.number)
        return top + "".join(
            (field(rng) if field else own) + joint for field, joint in zip(fields, joints, strict=True)
        )

    return path


def draw_header(person, study, blanks, rng):
    fields = {
        "PatientID": f"MRN{person.number}",
        "PatientName": f"{respelt(person.name, rng)}^Sam{person.number}",
    }
    kept = {
        key: rng.choice(["", "Anonymous"]) if rng.random() < blanks else text for key, text in fields.items()
    }
    return kept | {"StudyInstanceUID": f"1.2.{person.number}.{study}", "SpecificCharacterSet": "ISO_IR 192"}


def write_layout(folder, rng):
    """Returns whose each file is. Every image is different, so that only the layout can show who is who."""
    people = [Person(*each) for each in zip(rng.sample(NAMES, 4), rng.sample(range(1, 40), 4), strict=True)]
    path_of, dicom_share, blanks = draw_path(rng), rng.choice([0, 0, 0.5, 1]), rng.choice([0, 0.5, 1])
    # Where the paths name nobody, only the headers can, and a blank one has only its study to go by.
    opaque = dicom_share == 1 and rng.random() < 0.5
    owners = {}
    for person in people[: rng.randint(1, 4)]:
        for _ in range(rng.randint(2, 3)):
            pixels = np.frombuffer(rng.randbytes(256), np.uint8).reshape(16, 16)
            name = f"IM{len(owners)}" if opaque else path_of(person)
            if rng.random() < dicom_share:
                header = draw_header(person, 1 if opaque and blanks else rng.randint(1, 2), blanks, rng)
                path = save_dicom(folder / f"{name}.dcm", dicom(pixels, **header))
            else:
                path = save_image(folder / f"{name}.png", pixels)
            owners[path.relative_to(folder).as_posix()] = person.number
    return owners


def test_the_split_is_true_or_sonoflow_asks(tmp_path, request):
    outcomes = Counter()
    for seed in range(request.config.getoption("--layouts")):
        owners = write_layout(tmp_path / str(seed), random.Random(seed))
        try:
            sides = load_split([tmp_path / str(seed)])
        except SonoflowError as error:
            assert re.search(r"scans\.toml|never trained on", str(error)), seed
            outcomes["asked"] += 1
            continue
        # Not only this split: no person may count as two patients, whatever their lots.
        names = {(owners[scan.name], scan.patient) for side in sides for scan in side.scans}
        assert len(names) == len(set(owners.values())), (seed, owners, names)
        assert not set.intersection(*({owners[scan.name] for scan in side.scans} for side in sides)), seed
        outcomes["split"] += 1
    print(outcomes)
    assert min(outcomes["asked"], outcomes["split"]) > outcomes.total() / 5
