"""Whose each file is, as a scans.toml or a DICOM header declares it. Nothing is guessed from a path."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from unicodedata import combining, normalize

from sonoflow.board.errors import UsageError
from sonoflow.model.console import printable
from sonoflow.model.data.pairs import SIDE
from sonoflow.model.data.people import connected, name_hash
from sonoflow.model.media.dicom.reading import begins_as_dicom
from sonoflow.model.media.dicom.stream import read_header
from sonoflow.model.media.files import walk
from sonoflow.model.media.notes import NAME, notes_files, read_notes
from sonoflow.model.media.problems import BadFile, decoding

PATIENT, DICOM_ID = "{patient}", "{PatientID}"
WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "{number}": r"\d+", PATIENT: "([^/]+?)"}
TAGS = ("PatientID", "PatientName", "StudyInstanceUID")
# What anonymisers and scanners write for everybody. With a number, as in Anon^12, it is one patient's.
NOBODY = re.compile(
    r"(?i)(anon(ymous|ymi[sz]ed)?|unknown|none|null|removed|no ?(name|id)|n/a|patient|[\W_])*"
)
# P03 and Patient_3 are both "patient 3". A name decides a side of the split, so this must never change.
LABEL = "(?:(case|exam|id|mrn)|p|pt|pat|patient|participant|sub|subj|subject|volunteer)"
SUGGESTIONS = ("{patient}/**", "**/{patient}/*", "**/{patient}_*", "**/{patient}-*", "**/{patient}.*")


def identify(groups: Sequence[Sequence[Path]]) -> list[str]:
    """The patient of each file or pair, or "" if none is declared.

    Taking one patient for two is a leak, so files that share any name, ID or study are one patient's.
    """
    _check_patterns([file for files in groups for file in files])
    found = [[_declarations(file) for file in files] for files in groups]
    declared = {key for each in found for _, keys, _ in each for key in keys}
    traits = [{key for _, keys, hints in each for key in keys | (hints & declared)} for each in found]
    patients = [""] * len(groups)
    for members in connected(dict(enumerate(traits))):
        names = {name for index in members for name, _, _ in found[index] if name}
        name = max(names, key=name_hash, default="")  # so that it is trained on if any of its names would be
        for index in members:
            patients[index] = name
    return patients


def suggestion(folder: Path, undeclared: Sequence[Path], declared: Sequence[Path]) -> str:
    """A scans.toml for the user to check. Of the patterns that fit, that with the fewest patients leads."""
    paths, others = ([file.relative_to(folder) for file in files] for files in (undeclared, declared))
    choices: dict[tuple[str, ...], str] = {}
    for pattern in SUGGESTIONS:
        names = sorted({_named(pattern, PATIENT, path) for path in paths})
        fits = len(names) > 1 and all(names) and not any(map(SIDE.fullmatch, names))
        if fits and not any(_match(pattern, path) for path in others):
            choices.setdefault(
                tuple(names), f'"{pattern}" = "{PATIENT}"  # {len(names)} patients: {_few(names)}'
            )
    lines = ["# " * (rank > 0) + choices[names] for rank, names in enumerate(sorted(choices, key=len))]
    lines = lines or [f"{_quoted(path.as_posix())} = {_quoted(path.stem)}" for path in paths]
    more = f" and {len(paths) - 1} more" if len(paths) > 1 else ""
    return "\n".join([
        f"No patient is declared for {printable(str(paths[0]))}{more} in {folder}.",
        f"Add this to {folder / NAME}, and correct it until each person has exactly one name:",
        *(f"    {line}" for line in ["[patients]", *lines]),
    ])  # fmt: skip


def _declarations(file: Path) -> tuple[str, set[str], set[str]]:
    """The patient's name, the keys that surely mean that patient, and those that do if a file claims them."""
    number = name = study = ""
    with suppress(BadFile), decoding(file):  # what is wrong with a file is told when its pixels are read
        if begins_as_dicom(file):
            header = read_header(file, TAGS)
            fields = (str(header.get(tag) or "").strip("^ ") for tag in TAGS)
            number, name, study = ("" if NOBODY.fullmatch(field) else field for field in fields)
    # The family and the given name, in each script. They are often typed the other way round.
    words = [sorted(_key(" ".join(script.split("^")[:2])).split()) for script in name.split("=")]
    keys = {_key(number), _key(study), *map(" ".join, words)} - {""}
    for notes, path in notes_files(file):
        for pattern, patient in read_notes(notes).patients.items():
            if stated := _named(pattern, patient.replace(DICOM_ID, number), path):
                return _spelt(stated), {_key(stated) or stated}, keys
    return _spelt(number or name), keys, set().union(*words)


def _check_patterns(files: Sequence[Path]) -> None:
    """A line that does nothing would leave its files to a later line, or to nobody, unnoticed."""
    seen: dict[Path, list[Path]] = {}
    for notes, path in (each for file in files for each in notes_files(file)):
        seen.setdefault(notes, []).append(path)
    for notes, paths in seen.items():
        for pattern, patient in read_notes(notes).patients.items():
            plain = patient.replace(DICOM_ID, "").replace(PATIENT, "" if PATIENT in pattern else PATIENT)
            elsewhere = (file.relative_to(notes.parent) for file in walk(notes.parent))  # outside --data
            if not any(_match(pattern, path) for some in (paths, elsewhere) for path in some):
                problem = "matches no file"
            elif re.search("[*{}]", plain):
                problem = "has a wildcard on its right that nothing fills in"
            else:
                continue
            raise UsageError(
                f'{notes}: the line "{pattern}" = "{patient}" {problem}. Its left side is a pattern of paths '
                f"such as {_few(paths)}, with the wildcards *, **, {{number}} and {PATIENT}."
            )


def _named(pattern: str, patient: str, path: Path) -> str:
    match = _match(pattern, path)
    return "" if match is None else patient.replace(PATIENT, match[1] if match.groups() else "")


def _match(pattern: str, path: Path) -> re.Match[str] | None:
    return _regex(pattern).fullmatch(normalize("NFC", path.as_posix()))


@cache
def _regex(pattern: str) -> re.Pattern[str]:
    pieces = re.split(f"({'|'.join(map(re.escape, WILDCARDS))})", normalize("NFC", pattern))
    return re.compile("(?is)" + "".join(WILDCARDS.get(piece) or re.escape(piece) for piece in pieces))


def _spelt(name: str) -> str:
    name = normalize("NFC", name.casefold())
    match = re.fullmatch(rf"{LABEL}[-_ .#]?0*(\d+)", name)
    return f"{match[1] or 'patient'} {match[2]}" if match else name


def _key(name: str) -> str:
    """The same for names that differ only in letter case, accents, punctuation and leading zeros."""
    plain = "".join(
        each for each in normalize("NFKD", _spelt(name).upper().casefold()) if not combining(each)
    )
    return " ".join(piece.lstrip("0") or "0" for piece in re.findall(r"\d+|[^\W\d_]+", plain))


def _few(things: Sequence[object]) -> str:
    return printable(", ".join(map(str, things[:3])))


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
