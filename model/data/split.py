"""Holds patients out of training.

A patient's side follows from a hash of the patient's name alone, so it stays the same as data is added.
Patients who turn out to be one person go to training if any of them would, and a stand-in is held out while
nobody else is. Above all that, a checkpoint remembers its sides, and its later runs keep them.

An image with no declared patient could be anybody's. With even one of them, no score would be honest.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from sonoflow.board.errors import SonoflowError
from sonoflow.model.console import tell, tell_lines
from sonoflow.model.data.people import Person, people_in
from sonoflow.model.data.scans import Data, Scan
from sonoflow.model.networks.runs import Run

VALIDATION_SHARE = 0.1
ONE_NAME_FOR_ALL = (
    'If an anonymiser gave everybody one name, put "**" = "{PatientID}" under [patients] in a scans.toml.'
)

Split = tuple[list[Scan], list[Scan]]  # training, validation


@dataclass(frozen=True)
class SplitHistory:
    """Who a checkpoint has been trained on and who was held out, as marks that name nobody.

    A patient's marks are short hashes of images, so they outlast any renaming. A stand-in has one more, for
    images that come later: three digits of the name's hash, which one name in a thousand shares.
    """

    trained: frozenset[str] = frozenset()
    held_out: frozenset[str] = frozenset()

    @classmethod
    def of_history(cls, history: Iterable[Run]) -> "SplitHistory":
        runs = [run.sides for run in history if run.sides]
        return cls(*(frozenset(" ".join(run[side] for run in runs).split()) for side in vars(cls())))

    def for_history(self) -> dict[str, str]:
        return {side: " ".join(sorted(marks)) for side, marks in vars(self).items()}


NO_RUNS = SplitHistory()


def split_data(data: Data, earlier: SplitHistory = NO_RUNS) -> tuple[Data, Data]:
    """For training and held out, with the sides of `earlier` runs kept. It tells the user who is held out."""
    people = people_in([*data.scans, *data.unpaired])
    unseen = [person for person in people if not person.marks & earlier.trained]
    kept_out = {person for person in people if person.marks & earlier.held_out}
    kept_out |= {person for person in unseen if person.name_mark in earlier.held_out}
    chosen = [person for person in unseen if person.name_hash() < VALIDATION_SHARE or person in kept_out]
    stand_ins = [] if chosen else sorted(unseen, key=Person.name_hash)[:1]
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
    people = sorted(people_in(scans), key=lambda person: person.name_hash(seed))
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


def _obstacle_to_a_score(
    data: Data, people: list[Person], chosen: list[Person], kept_out: set[Person]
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


def _side(data: Data, people: list[Person], *more_marks: str) -> Data:
    places = {place for person in people for place in person.images}
    return Data(
        [scan for place, scan in enumerate(data.scans) if place in places],
        [frame for place, frame in enumerate(data.unpaired, len(data.scans)) if place in places],
        data.unregistered,
        frozenset(more_marks).union(*(person.marks for person in people)),
    )
