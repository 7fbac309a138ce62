"""Loads folders of scans for training: pairs, high-quality scans alone and a handheld's frames alone."""

import random
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image
from tqdm import tqdm

from sonoflow.board.errors import SonoflowError
from sonoflow.board.tiling import Frame
from sonoflow.model.console import tell
from sonoflow.model.data.pairs import Pair, find_layout, named_pictures
from sonoflow.model.data.patients import identify, suggestion
from sonoflow.model.data.people import thumbnails
from sonoflow.model.data.scans import Data, FrameStore, Identifiers, Scan, StoredFrame, Unpaired
from sonoflow.model.data.screening import check_quality, without_blanks
from sonoflow.model.data.split import NO_RUNS, Split, SplitHistory, folds, split_data
from sonoflow.model.media.files import open_source
from sonoflow.model.media.problems import Skipped

FRAMES_PER_CLIP = 16  # neighbouring frames are nearly alike, and one long clip must not outweigh the rest
ASPECT_TOLERANCE = 0.05
# From this many pairs on, a larger share of failures ends the attempt to register them.
FEWEST_TRIED, MOST_FAILED = 20, 0.8


def load_split(
    folders: Iterable[Path],
    *,
    align: bool = True,
    skipped: Skipped | None = None,
    earlier: SplitHistory = NO_RUNS,
) -> tuple[Data, Data]:
    """For training and held out. The second is empty where no patient can honestly be held out."""
    return split_data(load_data(folders, align=align, skipped=skipped), earlier)


def load_data(folders: Iterable[Path], *, align: bool = True, skipped: Skipped | None = None) -> Data:
    """Bad files are an error, unless `skipped` takes them."""
    store = FrameStore()
    with nullcontext(skipped) if skipped else Skipped() as skipping:
        surveyed = [_Folder(folder, store, skipping) for folder in folders]
        groups = [files for folder in surveyed for files in folder.groups]
        patients = {files[0]: patient for files, patient in zip(groups, identify(groups), strict=True)}
        parts = [folder.load(patients, align) for folder in surveyed]
    return Data(
        [scan for part in parts for scan in part.scans],
        [frame for part in parts for frame in part.unpaired],
        sum(part.unregistered for part in parts),
        how_to_declare="\n".join(part.how_to_declare for part in parts if part.how_to_declare),
    )


def load_folds(folders: Iterable[Path], k: int, *, seed: int, scale: int, skipped: Skipped) -> list[Split]:
    """For cross-validation, which has no use for unpaired low-quality frames."""
    data = load_data(folders, align=scale == 1, skipped=skipped)
    if not (scans := without_blanks(data.scans)):
        raise SonoflowError("The folders hold only low-quality or blank images. Add high-quality ones.")
    if not all(scan.patient for scan in scans):
        raise SonoflowError(f"Cross-validation needs every scan's patient.\n{data.how_to_declare}")
    if scale == 1:
        check_quality(scans)
    return folds(scans, k, seed=seed)


@dataclass(frozen=True)
class _FileFrame:
    """One frame of one file."""

    name: str
    pixels: StoredFrame
    patient: str
    identifiers: Identifiers


class _Folder:
    """Names and headers are read first, so that a layout that will not do is refused at once."""

    def __init__(self, folder: Path, store: FrameStore, skipped: Skipped) -> None:
        self._folder, self._store, self._skipped = folder, store, skipped
        self._registered = 0
        self._layout = find_layout(folder, skipped)
        self.groups = [[pair.high, pair.low] if pair.low else [pair.high] for pair in self._layout.pairs]
        self.groups += [[low] for low in self._layout.unpaired]

    def load(self, patients: dict[Path, str], align: bool) -> Data:
        pairs: list[tuple[_FileFrame, _FileFrame]] = []
        lone: list[Scan] = []
        unpaired: list[_FileFrame] = []
        unequal = 0
        files: list[Pair | Path] = [*self._layout.pairs, *self._layout.unpaired]
        for file in tqdm(files, "Reading scans", unit="file", leave=False, disable=None):
            with self._skipped.if_bad():
                if isinstance(file, Path):
                    unpaired += self._read(file, file, patients[file])
                    continue
                highs, lows = (
                    self._read(path, file.high, patients[file.high]) for path in (file.high, file.low)
                )
                if file.low and open_source(file.low).count == open_source(file.high).count:
                    pairs += zip(highs, lows, strict=True)
                else:
                    lone += [_scan(high, declared=file.declared) for high in highs]
                    unpaired += lows
                    unequal += len(lows)

        aligned = self._aligned(pairs, align)
        failed = [pair for index, pair in enumerate(pairs) if index not in aligned]
        lone += [_scan(high, declared=True) for high, _ in failed]
        unpaired += [low for _, low in failed]
        if not (aligned or lone or unpaired):
            raise SonoflowError(f"No scan in {self._folder} can be used.")
        if unequal:
            tell(f"{unequal} frames are used as unpaired, as their clips and the partners differ in length.")
        scans = [aligned[index] for index in sorted(aligned)] + lone
        frames = [Unpaired(low.name, low.patient, low.pixels, low.identifiers) for low in unpaired]
        used = {scan.identifiers.file for scan in scans} | {frame.identifiers.file for frame in frames}
        undeclared = [first for first, *_ in self.groups if first in used and not patients[first]]
        declared = [first for first, *_ in self.groups if patients[first]]
        how_to_declare = suggestion(self._folder, undeclared, declared) if undeclared else ""
        return Data(scans, frames, len(failed) + unequal, how_to_declare=how_to_declare)

    def _read(self, path: Path | None, first: Path, patient: str) -> list[_FileFrame]:
        """`first` is the file by which a pair is known."""
        if path is None:
            return []
        sides = []
        for name, picture in named_pictures(path, path.relative_to(self._folder).as_posix(), FRAMES_PER_CLIP):
            identifiers = Identifiers(first, thumbnails(picture.scan, picture.grey))
            sides.append(_FileFrame(name, self._store.put(picture.scan), patient, identifiers))
        return sides

    def _aligned(self, pairs: list[tuple[_FileFrame, _FileFrame]], align: bool) -> dict[int, Scan]:
        """The pairs that can be trained on, by their index."""
        order = list(range(len(pairs)))
        random.Random(0).shuffle(order)  # so that the first few speak for the whole folder
        aligned: dict[int, Scan] = {}
        failed: list[str] = []
        for index in tqdm(order, "Aligning pairs", unit="pair", leave=False, disable=None if order else True):
            high, low = pairs[index]
            if scan := self._paired(high, low, align):
                aligned[index] = scan
            else:
                failed.append(high.name)
            tried = len(aligned) + len(failed)
            if tried >= FEWEST_TRIED and len(failed) > MOST_FAILED * tried:
                break
        if len(failed) > len(aligned):  # the few that passed are then more likely chance than truth
            tell(
                f"The pairs are mostly unrelated: {len(failed)} of the {tried} tried could not be "
                f"registered, such as {min(failed)}. They would teach the network to blur, so all are used "
                "as unpaired."
            )
            return {}
        if self._registered:
            tell(f"Registered {self._registered} of {len(pairs)} pairs.")
        for name in sorted(failed):
            tell(f"Used as unpaired, since its two images could not be registered: {name}")
        return aligned

    def _paired(self, high: _FileFrame, low: _FileFrame, align: bool) -> Scan | None:
        scan = _scan(high, low, declared=True)
        as_given = scan.low
        assert as_given is not None
        resized = _at_size(as_given, scan.shape)
        if resized is None:
            return None
        sides = high.pixels, low.pixels if resized is as_given else self._store.put(resized)
        if align:
            from sonoflow.model.data.registration import lines_up, register  # SimpleITK is slow to import

            if not lines_up(resized, scan.high):
                registered = register(scan, resized)
                if registered is None or registered.low is None:
                    return None
                self._registered += 1
                sides = self._store.put(registered.high), self._store.put(registered.low)
        return Scan(scan.name, scan.patient, *sides, scan.declared, scan.identifiers)


def _scan(high: _FileFrame, low: _FileFrame | None = None, *, declared: bool) -> Scan:
    if low is None:
        return Scan(high.name, high.patient, high.pixels, None, declared, high.identifiers)
    identifiers = Identifiers(high.identifiers.file, high.identifiers.thumbnails + low.identifiers.thumbnails)
    return Scan(high.name, high.patient, high.pixels, low.pixels, declared, identifiers)


def _at_size(low: Frame, shape: tuple[int, ...]) -> Frame | None:
    """Two scanners seldom export at one resolution. Other proportions, though, mean another view."""
    if low.shape == shape:
        return low
    (height, width), (low_height, low_width) = shape, low.shape
    if abs(low_width / low_height * height / width - 1) > ASPECT_TOLERANCE:
        return None
    return np.array(Image.fromarray(low).resize((width, height), Image.Resampling.BICUBIC))
