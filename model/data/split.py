"""Holds patients out of training.

A patient's side follows from a hash of the patient's name alone, so it stays the same as data is added.
Patients who turn out to be one person go to training if any of them would, and a stand-in is held out while
nobody else is. Above all that, a checkpoint remembers its sides, and its later runs keep them.
"""

import hashlib
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from PIL import Image
from scipy.cluster.hierarchy import DisjointSet
from scipy.spatial import KDTree

from sonoflow.board.errors import SonoflowError
from sonoflow.board.tiling import Frame
from sonoflow.model.console import tell
from sonoflow.model.data.scans import Data, Scan, Unpaired
from sonoflow.model.networks.runs import Run

T = TypeVar("T")

VALIDATION_SHARE = 0.1
THUMBNAIL = (16, 16)
LIKENESS = 2  # saving an image as JPEG moves the pixels of its thumbnail by no more than this
LEAST_CONTRAST = 32  # flatter thumbnails are that alike by chance, so they must be equal
MARKS_PER_PATIENT = 3
HOW_TO_NAME = (
    "Name the files as in anna_01.png, or say who is who in a scans.toml beside them. "
    'For a folder to each patient, its two lines are [patients] and "{patient}/**" = "{patient}". '
    'To go by DICOM\'s Patient ID alone, the second is "**" = "{PatientID}".'
)

Split = tuple[list[Scan], list[Scan]]  # training, validation
Person = frozenset[str]  # every name under which one patient appears


@dataclass(frozen=True)
class Sides:
    """Who a checkpoint has been trained on and who was held out, as marks that name nobody.

    A patient's marks are short hashes of a few images, so they outlast any renaming. A stand-in has one more,
    for images that come later: three digits of the name's hash, which one name in a thousand shares.
    """

    trained: frozenset[str] = frozenset()
    held_out: frozenset[str] = frozenset()

    @classmethod
    def of_history(cls, history: Iterable[Run]) -> "Sides":
        runs = [run.sides for run in history if run.sides]
        return cls(*(frozenset(" ".join(run[side] for run in runs).split()) for side in vars(cls())))

    def for_history(self) -> dict[str, str]:
        return {side: " ".join(sorted(marks)) for side, marks in vars(self).items()}


NO_RUNS = Sides()


def thumbnails(*frames: Frame) -> tuple[bytes, ...]:
    """By these, copies of an image are known in any format. Blank frames are nobody's."""
    images = (Image.fromarray(frame) for frame in frames if np.ptp(frame))
    return tuple({image.resize(THUMBNAIL, Image.Resampling.BOX).tobytes() for image in images})


def split_data(data: Data, earlier: Sides = NO_RUNS) -> tuple[Data, Data]:
    """For training and held out, with the sides of `earlier` runs kept. It tells the user who is held out."""
    scans: list[Scan | Unpaired] = [*data.scans, *data.unpaired]
    people = _people(scans, needed=2)
    marks = _image_marks(people, scans)
    was_trained = {person for person in people if marks[person] & earlier.trained}
    was_held_out = {person for person in people if marks[person] & earlier.held_out}
    for person in sorted(was_trained & was_held_out, key=_names):
        tell(f"Left out, as the checkpoint was trained on a part and a part was held out: {_names(person)}.")
    unseen = [person for person in people if person not in was_trained]
    if not unseen:
        raise SonoflowError("The checkpoint has been trained on every patient here. Add another to score on.")
    chosen = [
        person
        for person in unseen
        if _lot(person) < VALIDATION_SHARE or person in was_held_out or _name_mark(person) in earlier.held_out
    ]
    stand_ins = [] if chosen else [min(unseen, key=_lot)]
    chosen += stand_ins
    trained = _rest(people, [*chosen, *was_held_out])

    def side(members: list[Person], *more_marks: str) -> Data:
        names = frozenset().union(*members)
        kept = {mark for person in members for mark in sorted(marks[person])[:MARKS_PER_PATIENT]}
        return Data(
            [scan for scan in data.scans if scan.patient in names],
            [frame for frame in data.unpaired if frame.patient in names],
            data.unregistered,
            frozenset({*kept, *more_marks}),
        )

    sides = side(trained), side(chosen, *map(_name_mark, stand_ins))
    counts = [len(each.scans) + len(each.unpaired) for each in sides]
    tell(f"For training: {counts[0]} images, from {len(trained)} of {len(people)} patients.")
    tell(f"Held out: {counts[1]} images, from {', '.join(sorted(map(_names, chosen)))}.")
    if stand_ins:
        tell("No patient is in the held-out tenth, so this one stands in.")
    for person in people:
        if len(person) > 1:
            tell(f"Taken for one patient, as they share an image: {_names(person)}.")
    return sides


def hold_out(scans: list[Scan], *, seed: int = 0) -> Split:
    """Validation gets about a tenth of the patients, and at least one."""
    people = sorted(_people(scans, needed=2), key=lambda person: _lot(person, seed))
    chosen = [person for person in people if _lot(person, seed) < VALIDATION_SHARE] or people[:1]
    return _split(scans, frozenset().union(*people).difference(*_rest(people, chosen)))


def folds(scans: list[Scan], k: int, *, seed: int) -> list[Split]:
    """Each patient is in the validation set of exactly one fold."""
    people = sorted(_people(scans, needed=k), key=lambda person: _lot(person, seed))
    return [_split(scans, frozenset().union(*people[fold::k])) for fold in range(k)]


def lot(name: str, seed: int = 0) -> float:
    """From 0 to 1, and low for those held out. Users' checkpoints rely on it, so it must never change."""
    digest = hashlib.sha256(f"{seed} {name}".encode(errors="surrogateescape")).digest()
    return int.from_bytes(digest[:8], "big") / 2**64


def connected(traits: Mapping[T, Iterable[Hashable]]) -> list[list[T]]:
    """Groups the items that share a trait, directly or through others."""
    groups = DisjointSet(traits)
    first_with: dict[Hashable, T] = {}
    for item, own in traits.items():
        for trait in own:
            groups.merge(item, first_with.setdefault(trait, item))
    return [sorted(group) for group in groups.subsets()]


def _lot(person: Person, seed: int = 0) -> float:
    return max(lot(name, seed) for name in person)


def _rest(people: list[Person], held_out: list[Person]) -> list[Person]:
    taken = set(held_out)
    if rest := [person for person in people if person not in taken]:
        return rest
    raise SonoflowError("Every patient here is one that is never trained on. Add another patient.")


def _name_mark(person: Person) -> str:
    return f"{int(1000 * _lot(person)):03}"


def _image_marks(people: list[Person], scans: Sequence[Scan | Unpaired]) -> dict[Person, set[str]]:
    person_of = {name: person for person in people for name in person}
    marks: dict[Person, set[str]] = defaultdict(set)
    for scan in scans:
        for thumbnail in scan.traces.thumbnails:
            if max(thumbnail) - min(thumbnail) > LIKENESS:  # a flat one could be anybody's
                marks[person_of[scan.patient]].add(hashlib.sha256(thumbnail).hexdigest()[:10])
    return marks


def _people(scans: Sequence[Scan | Unpaired], *, needed: int) -> list[Person]:
    if nameless := next((scan for scan in scans if not scan.patient), None):
        raise SonoflowError(f"Nothing shows which patient {nameless.name} is from. {HOW_TO_NAME}")
    traits: dict[str, set[Hashable]] = defaultdict(set)
    for scan in scans:
        traits[scan.patient] |= scan.traces.aliases
    for pair in _sharing_an_image(scans):
        for patient in pair:
            traits[patient].add(pair)
    people = [frozenset(names) for names in sorted(connected(traits))]
    if len(people) < needed:
        found = ", ".join(map(_names, people))
        joined = " Those joined by = share an image." if len(people) < len(traits) else ""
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
