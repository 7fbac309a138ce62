"""scans.toml, in which users state what their files do not: who the patient is, and how deep a pixel."""

import os
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import tomllib
from pydantic import BaseModel, Field, ValidationError

from sonoflow.board.errors import UsageError

NAME = "scans.toml"
PATIENT = "{patient}"
DICOM_ID = "{PatientID}"
WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "{number}": r"\d+", PATIENT: "([^/]+?)"}


class _Contents(BaseModel, extra="forbid"):
    depth: int | None = Field(None, ge=8, le=16)
    patients: dict[str, str] = {}


@dataclass(frozen=True)
class Notes:
    """They hold for every file in the folder and below it."""

    folder: Path
    depth: int | None
    patients: dict[str, str]  # a pattern of paths within the folder, and whose files they are


def notes_files(path: Path) -> list[Path]:
    """Those that bear on a file, the nearest first."""
    folders = Path(os.path.normpath(path.absolute())).parents
    return [folder / NAME for folder in folders if (folder / NAME).is_file()]


def notes_on(path: Path) -> Iterator[Notes]:
    for file in notes_files(path):
        try:
            contents = _Contents.model_validate(tomllib.loads(file.read_text("utf-8-sig")))
        except ValidationError as error:
            problem = error.errors()[0]
            raise UsageError(f"{file}: {problem['loc'][0]}: {problem['msg']}.") from None
        except ValueError as error:
            raise UsageError(f"{file} is not valid TOML: {error}.") from None
        yield Notes(file.parent, contents.depth, contents.patients)


def stated_patient(path: Path, dicom_id: str) -> str:
    """Empty if no scans.toml says whose the file is."""
    for notes in notes_on(path):
        relative = os.path.relpath(path, notes.folder)
        for pattern, patient in notes.patients.items():
            if name := patient_by_pattern(pattern, patient.replace(DICOM_ID, dicom_id), relative):
                return name
    return ""


def patient_by_pattern(pattern: str, patient: str, path: str) -> str:
    """Empty if the pattern does not match the path."""
    pattern, path = (unicodedata.normalize("NFC", text) for text in (pattern, path))
    pieces = re.split(f"({'|'.join(map(re.escape, WILDCARDS))})", pattern)
    regex = "".join(WILDCARDS.get(piece) or re.escape(piece) for piece in pieces)
    if match := re.fullmatch(regex, path, re.IGNORECASE | re.DOTALL):
        return patient.replace(PATIENT, match[1]) if match.groups() else patient
    return ""
