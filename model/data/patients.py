"""Reads from files and their paths who each patient is.

Taking two patients for one is safe, and taking one for two is a leak. So a path is believed only where it
has one reading, and `unclear` names the files about which the user must be asked.
"""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from sonoflow.model.media import dicom
from sonoflow.model.media.files import stem
from sonoflow.model.media.notes import notes_on

PLACEHOLDER = "{patient}"
# Words that say what an image is, shows or is for, and never whose it is.
COMMON = """
    capture cine clip dcm dicom dsc export file fr frame i im image img loop mov movie pic picture png pxl
    recording screen screenshot series slice snapshot ultrasound untitled us vid video
    abdomen aorta bladder breast cardiac carotid echo fetal fetus gallbladder head heart kidney liver lung msk
    muscle neck nerve ob ovary pancreas pelvis prostate spleen testis thyroid uterus vascular
    benign malignant normal left right long trans
    data dataset extra more new old other pair test train training val validation
    high highquality hq low lowquality lq quality
""".split()  # noqa: SIM905 (a table of words reads better than a list)
_WORD = rf"(?:{'|'.join(COMMON)})s?(?![^\W\d_])"
_START = r"(?<![^\W_])"
_NUMBER = r"[-_ .#]?0*(?P<number>\d+)"
# The first is believed anywhere. The others could be a position or a visit of the name before them.
LABELS = {
    "patient": re.compile(rf".*?{_START}(?:patient|participant|subject|subj|sub|pat|pt|volunteer){_NUMBER}"),
    "p": re.compile(rf"(?:{_WORD}|[\W\d_])*{_START}p{_NUMBER}(?![^\W_])"),
    "case": re.compile(rf"(?:{_WORD}|[\W\d_])*{_START}(?:case|id|mrn){_NUMBER}"),
    "exam": re.compile(rf"(?:{_WORD}|[\W\d_])*{_START}exam{_NUMBER}"),
}
NAMES_NOBODY = re.compile(rf"{_WORD}|(?:19|20)\d\d[-_]?[01]\d[-_]?[0-3]\d|[0-9a-f]{{8}}-|\W|_")
PHANTOM = re.compile(r"(?:cysts|points|fetus)-\d+-\d{4,}")  # as `sonoflow phantoms` names them
COMMON_FOLDER = re.compile(rf"(?:{_WORD}|scans?|[\W_])+")


class Evidence(Enum):
    STATED = auto()  # by scans.toml, a DICOM header, or a label such as patient3
    PREFIX = auto()  # anna_01.png
    SERIAL = auto()  # a name that tells only one file or one exam from the next
    NONE = auto()


@dataclass(frozen=True)
class Identity:
    patient: str
    evidence: Evidence
    aliases: frozenset[str] = frozenset()


NOBODY = Identity("", Evidence.NONE)


def identify(paths: list[Path], folder: Path, *, sided: bool) -> Identity:
    """Of one file, or of a pair's two. `sided` says that they lie under low_quality or high_quality."""
    by_path = _from_path(paths[0].relative_to(folder), sided)
    headers = [dicom.patient_and_study(path) for path in paths]
    stated = [_stated(path) for path in paths] + [patient for patient, _ in headers]
    names = [_labelled(name.casefold(), whole=True).patient or name.casefold() for name in stated if name]
    if names:
        return Identity(names[0], Evidence.STATED, frozenset([*names[1:], by_path.patient]))
    if (study := headers[0][1]) and by_path.evidence in (Evidence.SERIAL, Evidence.NONE):
        return Identity(study, Evidence.SERIAL, frozenset([by_path.patient]))
    return by_path


def unclear(identities: dict[Path, Identity]) -> list[Path]:
    """Of paths within one folder of data, those that name nobody or could be read another way."""

    def given(evidence: Evidence) -> list[Path]:
        return [path for path, identity in identities.items() if identity.evidence == evidence]

    serial, prefixed = given(Evidence.SERIAL), given(Evidence.PREFIX)
    in_folders = [path for path in serial if _telling_folders(path, identities[path])]
    counted = [path for path in serial if re.fullmatch(r"[^\W\d_]+\d+", identities[path].patient)]
    doubts = given(Evidence.NONE)
    # anna/a.png and ben/b.png
    if len({_telling_folders(path, identities[path]) for path in in_folders}) > 1:
        doubts += in_folders
    # anna/sweep_1.png and ben/sweep_1.png
    for namesakes in _grouped(prefixed, lambda path: path.name.casefold()):
        if len({_telling_folders(path, identities[path]) for path in namesakes} - {()}) > 1:
            doubts += namesakes
    # anna1.png, anna2.png and ben1.png
    series = _grouped(counted, _own_words)
    if len(series) > 1 and any(len({identities[path].patient for path in each}) > 1 for each in series):
        doubts += counted
    # 004_anna.png and 005_ben.png
    numbered = [path for path in prefixed if identities[path].patient.isdecimal()]
    if len({_own_words(path) for path in numbered} - {()}) > 1:
        doubts += numbered
    return sorted(set(doubts))


def _stated(path: Path) -> str:
    for notes in notes_on(path):
        relative = os.path.relpath(path, notes.folder)
        for pattern, patient in notes.patients.items():
            if match := re.fullmatch(_as_regex(pattern), relative, re.IGNORECASE | re.DOTALL):
                return patient.replace(PLACEHOLDER, match[1]) if match.groups() else patient
    return ""


def _as_regex(pattern: str) -> str:
    wildcards = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", PLACEHOLDER: "([^/]+?)"}
    pieces = re.split(f"({'|'.join(map(re.escape, wildcards))})", pattern)
    return "".join(wildcards.get(piece) or re.escape(piece) for piece in pieces)


def _from_path(relative: Path, sided: bool) -> Identity:
    name = stem(relative).casefold()
    labelled = _labelled(*(part.casefold() for part in relative.parent.parts), name)
    if labelled != NOBODY:
        return labelled
    if PHANTOM.fullmatch(name):
        return Identity(name, Evidence.STATED)
    if NAMES_NOBODY.match(name):
        return NOBODY
    prefix, *rest = re.split(r"[\W_]", name, maxsplit=1)
    if rest:
        return Identity(prefix, Evidence.PREFIX)
    if name.isdecimal():  # the USenhance challenge numbers its pairs, and says no more of them
        return Identity(name, Evidence.SERIAL) if sided else NOBODY
    return Identity(name, Evidence.SERIAL, frozenset([name.rstrip("0123456789")]))


def _labelled(*parts: str, whole: bool = False) -> Identity:
    """One spelling for Patient_03, patient3 and p3."""
    for label, pattern in LABELS.items():
        for part in parts:
            if match := (pattern.fullmatch if whole else pattern.match)(part):
                patient = f"{'patient' if label == 'p' else label} {match['number']}"
                return Identity(patient, Evidence.SERIAL if label == "exam" else Evidence.STATED)
    return NOBODY


def _telling_folders(path: Path, identity: Identity) -> tuple[str, ...]:
    """The folders on a path that might be named after a patient."""
    names = (part.casefold() for part in path.parent.parts)
    return tuple(
        name
        for name in names
        if not COMMON_FOLDER.fullmatch(name) and _labelled(name).patient != identity.patient
    )


def _own_words(path: Path) -> tuple[str, ...]:
    words = re.findall(r"[^\W\d_]+", stem(path).casefold())
    return tuple(word for word in words if not re.fullmatch(_WORD, word))


def _grouped(paths: Iterable[Path], key: Callable[[Path], Hashable]) -> list[list[Path]]:
    groups = defaultdict(list)
    for path in paths:
        groups[key(path)].append(path)
    return list(groups.values())
