"""Which frames of which files go on the page, and under what names. No model runs unless they fit."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tqdm import tqdm

from sonoflow.board.errors import SonoflowError, UsageError
from sonoflow.model.console import printable
from sonoflow.model.media.dicom.reading import DicomFile
from sonoflow.model.media.files import find_scans
from sonoflow.model.media.picture import Source
from sonoflow.model.media.problems import BadFile, Skipped

MOST_PIXELS = 500_000_000  # of the inputs and all their outputs. A browser keeps the whole page in memory
MOST_FRAMES = 3000
MOST_FILES = 200
REMEDY = "Give fewer files or models, or a part of each clip with --frames FIRST-LAST."


@dataclass(frozen=True)
class Selection:
    name: str
    source: Source
    frames: range


class Budget:
    """Counts frames against the page's limits."""

    def __init__(self, scales: Sequence[int]) -> None:
        """`scales` says by how much each model enlarges."""
        self._copies = 1 + sum(scale**2 for scale in scales)
        self._frames = self._pixels = 0

    def spend(self, source: Source, shape: tuple[int, ...], frames: int = 1) -> None:
        height, width = shape[:2]
        room = min(
            MOST_FRAMES - self._frames, (MOST_PIXELS - self._pixels) // (height * width * self._copies)
        )
        if frames > room:
            raise UsageError(
                printable(
                    f"A page holds at most {MOST_FRAMES:,} frames, and {MOST_PIXELS // 10**6} million pixels "
                    f"of inputs and outputs. That leaves room for {room:,} frames of {width}×{height} from "
                    f"{source.path}, not {frames:,}. {REMEDY}"
                )
            )
        self._frames += frames
        self._pixels += frames * height * width * self._copies


def select(
    paths: Sequence[Path],
    frames: slice,
    open_file: Callable[[Path], Source],
    budget: Budget,
    skipped: Skipped,
) -> list[Selection]:
    """`frames` applies to clips. A still image is always taken."""
    files = dict(_named_files(paths))
    if len(files) > MOST_FILES:
        raise UsageError(f"A page holds at most {MOST_FILES} files, not {len(files):,}. Give fewer.")
    selections = []
    for path, name in tqdm(files.items(), "Opening", unit="file", leave=False, delay=1, disable=None):
        with skipped.if_bad():
            source = open_file(path)
            taken = range(source.count)[frames] if source.count > 1 else range(1)
            if not taken:
                raise BadFile(path, f"has {source.count} frames, and --frames begins after them.")
            budget.spend(source, next(source.pictures()).pixels.shape, len(taken))
            selections.append(Selection(name, source, taken))
    if not selections:
        raise SonoflowError("None of the files can be shown, so no page was written.")
    words = {word for selection in selections for word in _patient_words(selection.source)}
    return [replace(each, name=printable(_without(words, each.name))) for each in selections]


def _named_files(paths: Sequence[Path]) -> Iterator[tuple[Path, str]]:
    """A name says nothing of the folders above those that the user gave."""
    for path in paths:
        if path.is_dir():
            yield from ((file, str(file.relative_to(path))) for file in find_scans(path))
        else:
            yield path, path.name


def _patient_words(source: Source) -> list[str]:
    """Scanners name their exports after the patient. An initial or a short number identifies nobody."""
    if not isinstance(source, DicomFile):
        return []
    name, number = (str(source.header.get(tag) or "") for tag in ("PatientName", "PatientID"))
    words = [word for word in re.findall(r"[^\W\d_]+", name) if len(word) > 1 or not word.isascii()]
    return [*words, number] if len(number) > 3 else words


def _without(words: set[str], name: str) -> str:
    longest_first = sorted(words, key=len, reverse=True)
    return re.sub("|".join(map(re.escape, longest_first)), "…", name, flags=re.IGNORECASE) if words else name
