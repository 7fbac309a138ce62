"""What a file's path says about whose scan it is.

A path is believed only if it has one of a few forms, in which nothing else could be the patient. A word that
is not known here might be anybody's name, so one that is missing from the lists leads to a question.
"""

import re
import unicodedata
from pathlib import Path

from sonoflow.model.media.files import stem

ORGANS = """
    abdomen aorta bladder breast cardiac carotid fetal fetus gallbladder heart kidney liver lung muscle neck
    nerve ovary pancreas pelvis prostate spleen testis thyroid uterus
"""
# These say what an image is, shows or is for, and never whose it is.
DESCRIPTIONS = """
    capture cine clip dcm dicom dsc export file frame igs im image img loop movie picture pxl recording scan
    screenshot seq series slice snapshot still study sweep ultrasound untitled us video
    apical axial coronal left longitudinal parasternal plax psax right sagittal subcostal transverse view
    benign malignant normal part ses session visit cases patient subject
    data dataset extra more other pair test train training val validation
"""
_ORGAN, _DESCRIPTION = "|".join(ORGANS.split()), "|".join(DESCRIPTIONS.split())
_WORD, _GAP, _NO_LETTER_BEFORE, _NO_LETTER_AFTER = r"[^\W\d_]+", r"[\W_]", r"(?<![^\W\d_])", r"(?![^\W\d_])"
_JOINT = r"[-_ .#]?(?!(?:19|20)\d\d[-_]?[01]\d[-_]?[0-3]\d)0*"  # from a label to its number, which is no date

NAMES_NOBODY = re.compile(
    rf"{_NO_LETTER_BEFORE}(?:{_ORGAN}|{_DESCRIPTION}|(?:low|high)[-_ ]?quality)s?{_NO_LETTER_AFTER}"
)
# This label is believed wherever it stands.
PATIENT = re.compile(rf"{_NO_LETTER_BEFORE}(?:patient|participant|subject|volunteer){_JOINT}(\d+)")
# These could be a position or a case of a person, so only numbers may stand beside them, and only after them.
CASE = re.compile(rf"{_GAP}*(p|sub|subj|case|id|mrn){_JOINT}(\d+)(?!\d)(?:[\W\d_]|\1{_JOINT}\2(?!\d))*")
EXAM = re.compile(rf"exam{_JOINT}(\d+)(?:_\d\d?)*")
PAIR_NUMBER = re.compile(rf"(?:{_ORGAN})?(\d{{1,5}})")  # as the USenhance challenge numbers its pairs
PHANTOM = re.compile(r"(?:cysts|points|fetus)-\d+-\d{4,}")  # as `sonoflow phantoms` names them
# A longer number could be the patient's, and the word the name of a view.
NAME = re.compile(rf"{_GAP}*({_WORD})(?:{_GAP}+(?:{_WORD}|\d{{1,4}}))*{_GAP}*")


def patient_in_path(path: Path, *, sided: bool) -> str:
    """Empty unless the path has one reading. `sided` says that it is under low_quality or high_quality."""
    folders, name = lowered(path.parent.as_posix()), lowered(stem(path))
    if numbers := set(PATIENT.findall(f"{folders}/{name}")):
        return f"patient {numbers.pop()}" if len(numbers) == 1 else ""
    if PHANTOM.fullmatch(name):
        return name
    rest_of_folders, rest_of_name = NAMES_NOBODY.sub("/", folders), NAMES_NOBODY.sub("/", name)
    if case := CASE.fullmatch(f"{rest_of_folders}/{rest_of_name}"):
        return f"{case[1] if case[1] in ('case', 'id', 'mrn') else 'patient'} {case[2]}"
    if not set(_pieces(rest_of_folders)) <= set(re.findall(_WORD, rest_of_name)):
        return ""  # a folder could be the patient
    if exam := EXAM.fullmatch(name):
        return f"exam {exam[1]}"
    if sided and (number := PAIR_NUMBER.fullmatch(name)):
        return number[1]
    return named[1] if (named := NAME.fullmatch(rest_of_name)) else ""


def stated_name(text: str) -> str:
    """Of a patient in scans.toml or a DICOM header, with one spelling for Patient_03, patient3 and p3."""
    name = lowered(text)
    is_label = re.fullmatch(rf"{_WORD}{_JOINT}\d+", name) and "/" not in name
    return (is_label and patient_in_path(Path(name), sided=False)) or name


def possible_names(path: Path) -> frozenset[str]:
    """The words of a path that could be somebody's name."""
    rest = NAMES_NOBODY.sub("/", lowered(f"{path.parent}/{stem(path)}"))
    return frozenset(map(spelling, re.findall(_WORD, rest)))


def lowered(text: str) -> str:
    """macOS stores an accent apart from its letter, and other systems store the two as one."""
    return unicodedata.normalize("NFC", text.casefold())


def spelling(name: str) -> str:
    """The same for names that differ only in letter case, accents, punctuation and leading zeros."""
    letters = unicodedata.normalize("NFKD", name.upper().casefold())  # through capitals, for Turkish's two i
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return " ".join(piece.lstrip("0") or "0" for piece in _pieces(plain))


def _pieces(text: str) -> list[str]:
    return re.findall(rf"\d+|{_WORD}", text)
