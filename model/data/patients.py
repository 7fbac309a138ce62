"""Works out whose each file is, from scans.toml, DICOM headers and paths. Nothing is guessed.

Taking two patients for one is safe, and taking one for two is a leak. So files that share any name, ID or
study are one patient's, and a file whose path could be read in two ways is nobody's until the user says.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sonoflow.model.console import tell
from sonoflow.model.data.paths import NAMES_NOBODY, patient_in_path, possible_names, spelling, stated_name
from sonoflow.model.data.split import connected, lot
from sonoflow.model.media.dicom.patient import DicomPatient, read_patient
from sonoflow.model.media.notes import stated_patient


@dataclass(frozen=True)
class Entry:
    """One file, or the two of a pair."""

    files: tuple[Path, ...]
    path: Path  # of the first, less the folders that are known to be nobody's
    sided: bool  # it lies under low_quality or high_quality


@dataclass(frozen=True)
class Identity:
    patient: str = ""  # empty where the user must be asked
    aliases: frozenset[str] = frozenset()  # the spellings of all that the patient is known by


@dataclass(frozen=True)
class _Evidence:
    name: str  # empty if there is none, or only a study
    claims: frozenset[str]  # what the patient is surely known by
    mentions: frozenset[str]  # what the patient may be known by, which counts if another file claims it
    headers: tuple[DicomPatient, ...] = ()  # unless scans.toml overrules them
    words: frozenset[str] = frozenset()  # of a name that only the path gives
    is_serial: bool = False  # the name is a number that only tells one pair from the next


def identify(entries: Sequence[Entry]) -> list[Identity]:
    evidence = _without_rival_words([_evidence(entry) for entry in entries])
    for index in _thinly_named(evidence):
        evidence[index] = replace(evidence[index], claims=evidence[index].claims | _clues(entries[index]))

    identities, studies = [Identity()] * len(entries), 0
    for group in _sharing(evidence, with_mentions=True):
        aliases = frozenset().union(*(evidence[index].claims for index in group))
        names = {evidence[index].name for index in group} - {""}
        if len(names) > 1:
            tell(
                f"Taken for one patient, as they share a name, an ID or a study: {' = '.join(sorted(names))}."
            )
        if not names:
            names = {header.study for index in group for header in evidence[index].headers} - {""}
            studies += 1
        for index in group:
            identities[index] = Identity(max(names, key=lot), aliases)  # trained on if any name would be
    numbers = {each.name for each in evidence if each.is_serial}
    for count, things in ((studies, "DICOM studies that name nobody"), (len(numbers), "files' numbers")):
        if count:
            tell(f"Each of the {count} {things} counts as a patient. If not, say so in a scans.toml.")
    return identities


def _evidence(entry: Entry) -> _Evidence:
    headers = [read_patient(file) for file in entry.files]
    # A family name and a given name are often typed the other way round.
    parts = [sorted(spelling(name).split()) for each in headers for name in each.names]
    numbers = [text for each in headers for text in (stated_name(each.id), each.study)]
    known_as = _spellings([*numbers, *map(" ".join, parts)])
    mentions = known_as.union(_clues(entry), *parts)
    stated = [stated_patient(file, header.id) for file, header in zip(entry.files, headers, strict=True)]
    if names := [stated_name(name) for name in stated if name]:
        return _Evidence(names[0], frozenset(spelling(name) or name for name in names), mentions)
    by_path = patient_in_path(entry.path, sided=entry.sided)
    if known_as:
        name = next(filter(None, (each.id or each.name for each in headers)), "")
        return _Evidence(stated_name(name) or by_path, known_as, mentions, tuple(headers))
    words = possible_names(entry.path) if by_path.isalpha() else frozenset()
    return _Evidence(
        by_path, _spellings([by_path, *words]), mentions, words=words, is_serial=by_path.isdecimal()
    )


def _clues(entry: Entry) -> frozenset[str]:
    """All in a path that could stand for a patient."""
    folders = [part for part in entry.path.parent.parts if spelling(NAMES_NOBODY.sub("", part.casefold()))]
    words = [word for word in possible_names(entry.path) if len(word) > 1]
    return _spellings([patient_in_path(entry.path, sided=entry.sided), *map(stated_name, folders), *words])


def _without_rival_words(evidence: list[_Evidence]) -> list[_Evidence]:
    """In anna_smith_1.png the words are one name. Beside ben_smith_1.png, either could be the patient."""
    company = defaultdict(set)
    for each in evidence:
        for word in each.words:
            company[word].add(each.words)
    nobody = _Evidence("", frozenset(), frozenset())
    return [nobody if any(len(company[word]) > 1 for word in each.words) else each for each in evidence]


def _thinly_named(evidence: list[_Evidence]) -> list[int]:
    """DICOM files whose headers cannot tell them from another patient's, so that their paths must help."""
    groups = _sharing(evidence, with_mentions=False)
    headers = [[header for index in group for header in evidence[index].headers] for group in groups]
    if all(any(header.name for header in own) for own in headers if own):
        return []
    return [
        index
        for group, own in zip(groups, headers, strict=True)
        if own and not any(header.id for header in own)
        for index in group
    ]


def _sharing(evidence: list[_Evidence], *, with_mentions: bool) -> list[list[int]]:
    """The indices of each patient's files. A file that claims nothing is nobody's."""
    claimed = frozenset().union(*(each.claims for each in evidence)) if with_mentions else frozenset()
    return connected(
        {index: each.claims | (each.mentions & claimed) for index, each in enumerate(evidence) if each.claims}
    )


def _spellings(names: Iterable[str]) -> frozenset[str]:
    return frozenset(map(spelling, names)) - {""}
