"""Holds patients out of training.

A patient's side follows from a hash of the patient's name alone, so it stays the same as data is added.
Two cases bend that rule, and both only ever move a patient into training, never out of it: patients who turn
out to be one person go to training if any of them would, and a stand-in is held out while nobody else is.
"""

import hashlib
from collections.abc import Sequence

import numpy as np
from PIL import Image
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from sonoflow.board.errors import SonoflowError
from sonoflow.board.tiling import Frame
from sonoflow.model.console import tell
from sonoflow.model.data.scans import Data, Scan, Unpaired

VALIDATION_SHARE = 0.1
THUMBNAIL = (16, 16)
LIKENESS = 2  # saving an image as JPEG moves the pixels of its thumbnail by no more than this
LEAST_CONTRAST = 32  # flatter thumbnails are that alike by chance, so they must be equal
HOW_TO_NAME = (
    "Name the files as in anna_01.png, or say who is who in a scans.toml beside them. "
    'For a folder to each patient, its two lines are [patients] and "{patient}/**" = "{patient}".'
)

Split = tuple[list[Scan], list[Scan]]  # training, validation
Person = frozenset[str]  # every name under which one patient appears


def thumbnails(*frames: Frame) -> tuple[bytes, ...]:
    """By these, copies of an image are known in any format. Blank frames are nobody's."""
    images = (Image.fromarray(frame) for frame in frames if np.ptp(frame))
    return tuple({image.resize(THUMBNAIL, Image.Resampling.BOX).tobytes() for image in images})


def split_data(data: Data) -> tuple[Data, Data]:
    """For training and held out. It tells the user who is held out."""
    people = _people([*data.scans, *data.unpaired], needed=2)
    chosen = _held_out(people, seed=0)
    held_out = frozenset().union(*chosen)
    training, validation = _split(data.scans, held_out)
    sides = (
        Data(training, [each for each in data.unpaired if each.patient not in held_out], data.unregistered),
        Data(validation, [each for each in data.unpaired if each.patient in held_out], data.unregistered),
    )
    trained, held = (len(side.scans) + len(side.unpaired) for side in sides)
    tell(f"For training: {trained} images, from {len(people) - len(chosen)} of {len(people)} patients.")
    tell(f"Held out: {held} images, from {', '.join(sorted(map(_names, chosen)))}.")
    if _lot(chosen[0], seed=0) >= VALIDATION_SHARE:
        tell("No patient is in the held-out tenth yet, so this one stands in until more are added.")
    for person in people:
        if len(person) > 1:
            tell(f"Taken for one patient, as they share an image or a name: {_names(person)}.")
    return sides


def hold_out(scans: list[Scan], *, seed: int = 0) -> Split:
    """Validation gets about a tenth of the patients, and at least one."""
    return _split(scans, frozenset().union(*_held_out(_people(scans, needed=2), seed)))


def folds(scans: list[Scan], k: int, *, seed: int) -> list[Split]:
    """Each patient is in the validation set of exactly one fold."""
    people = sorted(_people(scans, needed=k), key=lambda person: _lot(person, seed))
    return [_split(scans, frozenset().union(*people[fold::k])) for fold in range(k)]


def _lot(person: Person, seed: int) -> float:
    """From 0 to 1, and low for those held out. Users' checkpoints rely on it, so it must never change."""
    digests = (hashlib.sha256(f"{seed} {name}".encode(errors="surrogateescape")) for name in person)
    return max(int.from_bytes(digest.digest()[:8], "big") for digest in digests) / 2**64


def _held_out(people: list[Person], seed: int) -> list[Person]:
    held_out = [person for person in people if _lot(person, seed) < VALIDATION_SHARE]
    if len(held_out) == len(people):
        raise SonoflowError("Every patient is in the tenth that is never trained on. Add another patient.")
    return held_out or [min(people, key=lambda person: _lot(person, seed))]


def _people(scans: Sequence[Scan | Unpaired], *, needed: int) -> list[Person]:
    if nameless := next((scan for scan in scans if not scan.patient), None):
        raise SonoflowError(f"Nothing shows which patient {nameless.name} is from. {HOW_TO_NAME}")
    patients = sorted({scan.patient for scan in scans})
    number = {patient: index for index, patient in enumerate(patients)}
    links = [(scan.patient, alias) for scan in scans for alias in scan.traces.aliases if alias in number]
    links += _sharing_an_image(scans)
    ends = np.array([(number[one], number[other]) for one, other in links], int).reshape(-1, 2)
    graph = coo_array((np.ones(len(ends)), ends.T), shape=(len(patients),) * 2)
    count, labels = connected_components(graph, directed=False)
    people = [frozenset(patients[index] for index in np.flatnonzero(labels == n)) for n in range(count)]
    if count < needed:
        found = ", ".join(map(_names, people))
        joined = " Those joined by = share an image or a name." if count < len(patients) else ""
        raise SonoflowError(
            f"Validation on unseen patients needs at least {needed}, but the scans show only {found}."
            f"{joined} {HOW_TO_NAME}"
        )
    return people


def _sharing_an_image(scans: Sequence[Scan | Unpaired]) -> list[tuple[str, str]]:
    owners: dict[bytes, str] = {}
    links = [
        (scan.patient, owners.setdefault(thumbnail, scan.patient))
        for scan in scans
        for thumbnail in scan.traces.thumbnails
    ]
    distinctive = [thumbnail for thumbnail in owners if max(thumbnail) - min(thumbnail) >= LEAST_CONTRAST]
    if distinctive:
        points = np.frombuffer(b"".join(distinctive), np.uint8).reshape(len(distinctive), -1)
        alike = KDTree(points).query_pairs(LIKENESS, p=np.inf)
        links += [(owners[distinctive[one]], owners[distinctive[other]]) for one, other in alike]
    return links


def _names(person: Person) -> str:
    return " = ".join(sorted(person))


def _split(scans: list[Scan], held_out: frozenset[str]) -> Split:
    return (
        [scan for scan in scans if scan.patient not in held_out],
        [scan for scan in scans if scan.patient in held_out],
    )
