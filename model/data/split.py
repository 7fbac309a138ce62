"""Holds patients out of training.

A patient's side follows from a hash of the patient's name alone, so it stays the same as data is added.
Patients who turn out to be one person go to training if any of them would, and a stand-in is held out while
nobody else is. Above all that, a checkpoint remembers its sides, and its later runs keep them.

An image with no declared patient could be anybody's. With even one of them, no score would be honest.
"""

import hashlib
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from PIL import Image
from scipy.cluster.hierarchy import DisjointSet
from scipy.spatial import KDTree

from sonoflow.board.errors import SonoflowError
from sonoflow.board.tiling import Frame
from sonoflow.model.console import tell, tell_lines
from sonoflow.model.data.scans import Data, Scan, Unpaired
from sonoflow.model.networks.runs import Run

T = TypeVar("T")

VALIDATION_SHARE = 0.1
THUMBNAIL = (16, 16)
LIKENESS = 2  # saving an image as JPEG moves the pixels of its thumbnail by no more than this
LEAST_CONTRAST = 32  # flatter thumbnails are that alike by chance, so they must be equal
ONE_NAME_FOR_ALL = (
    'If an anonymiser gave everybody one name, put "**" = "{PatientID}" under [patients] in a scans.toml.'
)

Split = tuple[list[Scan], list[Scan]]  # training, validation


@dataclass(frozen=True)
class Sides:
    """Who a checkpoint has been trained on and who was held out, as marks that name nobody.

    A patient's marks are short hashes of images, so they outlast any renaming. A stand-in has one more, for
    images that come later: three digits of the name's hash, which one name in a thousand shares.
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


@dataclass(frozen=True)
class _Person:
    """The images that are known to be of one person."""

    names: frozenset[str]  # empty if none is declared
    images: frozenset[int]  # their places in the list of all images
    marks: frozenset[str]

    def lot(self, seed: int = 0) -> float:
        return max((lot(name, seed) for name in self.names), default=1)

    @property
    def name_mark(self) -> str:
        return f"{int(1000 * self.lot()):03}"

    def __str__(self) -> str:
        return " = ".join(sorted(self.names))


def thumbnails(*frames: Frame) -> tuple[bytes, ...]:
    """By these, copies of an image are known in any format. Blank frames are nobody's."""
    images = (Image.fromarray(frame) for frame in frames if np.ptp(frame))
    return tuple({image.resize(THUMBNAIL, Image.Resampling.BOX).tobytes() for image in images})


def split_data(data: Data, earlier: Sides = NO_RUNS) -> tuple[Data, Data]:
    """For training and held out, with the sides of `earlier` runs kept. It tells the user who is held out."""
    people = _people([*data.scans, *data.unpaired])
    unseen = [person for person in people if not person.marks & earlier.trained]
    kept_out = {person for person in people if person.marks & earlier.held_out}
    kept_out |= {person for person in unseen if person.name_mark in earlier.held_out}
    chosen = [person for person in unseen if person.lot() < VALIDATION_SHARE or person in kept_out]
    stand_ins = [] if chosen else sorted(unseen, key=_Person.lot)[:1]
    chosen += stand_ins
    if len(kept_out) == len(people):
        raise SonoflowError("The checkpoint has held out every patient here. Add another to train on.")
    if obstacle := _obstacle_to_a_score(data, people, chosen, kept_out):
        tell_lines(obstacle)
        chosen = stand_ins = []
    untrained = kept_out.union(chosen)
    trained = [person for person in people if person not in untrained]
    training, held_out = _side(data, trained), _side(data, chosen, *(each.name_mark for each in stand_ins))

    if left_out := sum(len(person.images) for person in untrained.difference(chosen)):
        tell(
            f"Left out: {left_out} images that the checkpoint held out before, and that cannot be scored now."
        )
        if data.how_to_declare:
            tell("To keep their patients' other images out of training too, declare the patients.")
    of_whom = "" if data.how_to_declare else f", from {len(trained)} of {len(people)} patients"
    tell(f"For training: {len(training)} images{of_whom}.")
    if chosen:
        tell(f"Held out: {len(held_out)} images, from {', '.join(sorted(map(str, chosen)))}.")
    if stand_ins:
        tell("No patient is in the held-out tenth, so this one stands in.")
    for person in people:
        if len(person.names) > 1:
            tell(f"Taken for one patient, as they share an image: {person}.")
    return training, held_out


def folds(scans: list[Scan], k: int, *, seed: int) -> list[Split]:
    """Each patient is in the validation set of exactly one fold. Every scan must have a patient."""
    people = sorted(_people(scans), key=lambda person: person.lot(seed))
    if len(people) < k:
        raise SonoflowError(
            f"Cross-validation needs at least {k} patients, but the scans show only "
            f"{', '.join(map(str, people))}. {ONE_NAME_FOR_ALL}"
        )
    fold_of = {name: place % k for place, person in enumerate(people) for name in person.names}
    return [
        (
            [scan for scan in scans if fold_of[scan.patient] != fold],
            [scan for scan in scans if fold_of[scan.patient] == fold],
        )
        for fold in range(k)
    ]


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


def _obstacle_to_a_score(
    data: Data, people: list[_Person], chosen: list[_Person], kept_out: set[_Person]
) -> str:
    """Why nobody can be held out, or nothing."""
    opening = "There will be no held-out score, since"
    if data.how_to_declare:
        return f"{opening} that needs every file's patient.\n{data.how_to_declare}"
    if len(people) == 1:
        return f"{opening} all the scans are of one patient, {people[0]}. {ONE_NAME_FOR_ALL}"
    if not chosen:
        return f"{opening} the checkpoint has been trained on every patient here. Add another to score on."
    if len(kept_out.union(chosen)) == len(people):
        return f"{opening} that would leave nobody to train on. Add another patient."
    return ""


def _side(data: Data, people: list[_Person], *more_marks: str) -> Data:
    places = {place for person in people for place in person.images}
    return Data(
        [scan for place, scan in enumerate(data.scans) if place in places],
        [frame for place, frame in enumerate(data.unpaired, len(data.scans)) if place in places],
        data.unregistered,
        frozenset(more_marks).union(*(person.marks for person in people)),
    )


def _people(images: Sequence[Scan | Unpaired]) -> list[_Person]:
    """Images are one person's if they share a patient or a file, or are copies of each other."""
    traits: dict[int, set[Hashable]] = {
        place: {image.patient or image.traces.file or place, *image.traces.thumbnails}
        for place, image in enumerate(images)
    }
    owners = {each: place for place, image in enumerate(images) for each in image.traces.thumbnails}
    if distinctive := [each for each in owners if max(each) - min(each) >= LEAST_CONTRAST]:
        points = np.frombuffer(b"".join(distinctive), np.uint8).reshape(len(distinctive), -1)
        for one, other in KDTree(points).query_pairs(LIKENESS, p=np.inf):
            traits[owners[distinctive[one]]].add(distinctive[other])
    return [
        _Person(
            frozenset(images[place].patient for place in places) - {""},
            frozenset(places),
            frozenset(mark for place in places for mark in _marks(images[place])),
        )
        for places in connected(traits)
    ]


def _marks(image: Scan | Unpaired) -> list[str]:
    telling = (each for each in image.traces.thumbnails if max(each) - min(each) > LIKENESS)  # not flat
    return [hashlib.sha256(each).hexdigest()[:10] for each in telling]
