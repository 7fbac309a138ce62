"""Opens a DICOM file so that its header can be read without its pixels, even if the file is deflated."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import pydicom
from pydicom.filereader import read_dataset, read_preamble
from pydicom.uid import DeflatedExplicitVRLittleEndian

from sonoflow.model.media.inflating import BARE, inflated
from sonoflow.model.media.problems import BadFile

META_GROUP = 2


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    """A deflated file is given unpacked, in a file that has no name and so cannot be left behind."""
    with path.open("rb") as file:
        read_preamble(file, force=True)
        meta = read_dataset(file, False, True, stop_when=lambda tag, *_: tag.group != META_GROUP)
        if meta.get("TransferSyntaxUID") != DeflatedExplicitVRLittleEndian:
            # pydicom would take any bytes for elements, to the file's end. A first group is a small number.
            if not any(first := file.read(8)) or min(first[:2]):
                raise BadFile(path, "is cut short, or is no DICOM image.")
            file.seek(0)
            yield file
            return
        with tempfile.TemporaryFile() as plain:
            shutil.copyfileobj(inflated(file, BARE), plain)
            plain.seek(0)
            yield plain


def read_header(path: Path, tags: Sequence[str] = ()) -> pydicom.FileDataset:
    """All that comes before the pixels, or only the elements that `tags` names."""
    with opened(path) as file:
        return pydicom.dcmread(file, force=True, stop_before_pixels=True, specific_tags=[*tags] or None)


def functional_groups(header: pydicom.Dataset, frame: int, name: str) -> list[pydicom.Dataset]:
    """An enhanced multi-frame file's settings of one kind: those for all frames, and then the frame's own."""
    shared = header.get("SharedFunctionalGroupsSequence") or []
    own = header.get("PerFrameFunctionalGroupsSequence") or []
    return [item for groups in [*shared[:1], *own[frame : frame + 1]] for item in groups.get(name) or []]
