"""Whose a DICOM file says that it is."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sonoflow.model.media.dicom.reading import begins_as_dicom
from sonoflow.model.media.dicom.stream import read_header
from sonoflow.model.media.problems import BadFile, decoding

# What anonymisers and scanners write for everybody. With a number, as in Anon^12, it is one patient's.
PLACEHOLDER = re.compile(
    r"(anon|anonymous|anonymi[sz]ed|unknown|none|null|removed|no ?name|no ?id|n/a|patient|[\W_])*",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class DicomPatient:
    """Each field is empty if the file does not say."""

    id: str = ""
    name: str = ""
    study: str = ""

    @property
    def names(self) -> list[str]:
        """The family and the given name, in each script that the file has them in."""
        return [" ".join(group.split("^")[:2]) for group in self.name.split("=")]


def read_patient(path: Path) -> DicomPatient:
    """What is wrong with a bad file is told when it is opened."""
    with suppress(BadFile), decoding(path):
        if begins_as_dicom(path):
            tags = ["PatientID", "PatientName", "StudyInstanceUID"]
            header = read_header(path, tags)
            fields = (str(header.get(tag) or "").strip("^ ") for tag in tags)
            return DicomPatient(*("" if PLACEHOLDER.fullmatch(field) else field for field in fields))
    return DicomPatient()
