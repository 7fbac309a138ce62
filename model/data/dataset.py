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
from sonoflow.model.data.pairs import Pair, copied_folders, find_layout, named_pictures
from sonoflow.model.data.patients import Entry, Identity, identify
from sonoflow.model.data.readings import question
from sonoflow.model.data.scans import Data, FrameStore, Scan, StoredFrame, Traces, Unpaired
from sonoflow.model.data.split import NO_RUNS, Sides, Split, folds, hold_out, split_data, thumbnails
from sonoflow.model.media.files import open_source
from sonoflow.model.media.problems import Skipped

__all__ = ["Data", "Split", "folds", "hold_out", "load_data", "load_scans", "load_split"]

FRAMES_PER_CLIP = 16  # neighbouring frames are nearly alike, and one long clip must not outweigh the rest
ASPECT_TOLERANCE = 0.05
POLL, HOPELESS = 20, 0.8  # from this many pairs on, this share of failures ends the attempt to register them


def load_split(
    folders: Iterable[Path], *, align: bool = True, skipped: Skipped | None = None, earlier: Sides = NO_RUNS
) -> tuple[Data, Data]:
    """For training and held out. Bad files are an error, unless `skipped` takes them."""
    return split_data(_load(folders, align, skipped, needs_patients=True), earlier)


def load_data(folders: Iterable[Path], *, align: bool = True, skipped: Skipped | None = None) -> Data:
    """Where the layout does not show who a patient is, the scan's `patient` is empty."""
    return _load(folders, align, skipped, needs_patients=False)


def load_scans(folder: Path, *, align: bool = True, skipped: Skipped | None = None) -> list[Scan]:
    """The pairs and the high-quality scans, for work that has no use for unpaired low-quality frames."""
    scans = load_data([folder], align=align, skipped=skipped).scans
    if not scans:
        raise SonoflowError(f"{folder} holds only low-quality images, and this needs high-quality ones.")
    return scans


@dataclass(frozen=True)
class _Side:
    """One frame of one file."""

    name: str
    pixels: StoredFrame
    identity: Identity
    thumbnails: tuple[bytes, ...]


def _load(folders: Iterable[Path], align: bool, skipped: Skipped | None, *, needs_patients: bool) -> Data:
    store = FrameStore()
    with nullcontext(skipped) if skipped else Skipped() as skipping:
        surveyed = [_Folder(folder, store, skipping) for folder in folders]
        entries = [entry for folder in surveyed for entry in folder.entries]
        identities = {entry.files[0]: each for entry, each in zip(entries, identify(entries), strict=True)}
        if needs_patients:
            for folder in surveyed:
                folder.check_patients(identities)
        parts = [folder.load(identities, align) for folder in surveyed]
    return Data(
        [scan for part in parts for scan in part.scans],
        [frame for part in parts for frame in part.unpaired],
        sum(part.unregistered for part in parts),
    )


class _Folder:
    """Names and headers are read first, so that a layout that will not do is refused at once."""

    def __init__(self, folder: Path, store: FrameStore, skipped: Skipped) -> None:
        self._folder, self._store, self._skipped = folder, store, skipped
        self._registered = 0
        self._layout = find_layout(folder, skipped)
        copies = copied_folders(self._layout)

        def entry(first: Path, second: Path | None, sided: bool) -> Entry:
            parts = first.relative_to(folder).parts
            path = Path(*parts[1:] if parts[0] in copies else parts)
            return Entry((first, second) if second else (first,), path, sided)

        self.entries = [entry(pair.high, pair.low, pair.declared) for pair in self._layout.pairs]
        self.entries += [entry(low, None, True) for low in self._layout.unpaired]

    def check_patients(self, identities: dict[Path, Identity]) -> None:
        files = [entry.files[0] for entry in self.entries]
        if unclear := [path.relative_to(self._folder) for path in files if not identities[path].patient]:
            raise SonoflowError(question(self._folder, unclear))

    def load(self, identities: dict[Path, Identity], align: bool) -> Data:
        pairs: list[tuple[_Side, _Side]] = []
        lone: list[Scan] = []
        unpaired: list[_Side] = []
        unequal = 0
        files: list[Pair | Path] = [*self._layout.pairs, *self._layout.unpaired]
        for file in tqdm(files, "Reading scans", unit="file", leave=False, disable=None):
            with self._skipped.if_bad():
                if isinstance(file, Path):
                    unpaired += self._read(file, identities[file])
                    continue
                identity = identities[file.high]
                highs, lows = self._read(file.high, identity), self._read(file.low, identity)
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
        return Data(
            [aligned[index] for index in sorted(aligned)] + lone,
            [Unpaired(low.name, low.identity.patient, low.pixels, _traces(low)) for low in unpaired],
            len(failed) + unequal,
        )

    def _read(self, path: Path | None, identity: Identity) -> list[_Side]:
        if path is None:
            return []
        name = path.relative_to(self._folder).as_posix()
        return [
            _Side(frame_name, self._store.put(picture.scan), identity, thumbnails(picture.scan, picture.grey))
            for frame_name, picture in named_pictures(path, name, FRAMES_PER_CLIP)
        ]

    def _aligned(self, pairs: list[tuple[_Side, _Side]], align: bool) -> dict[int, Scan]:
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
            if tried >= POLL and len(failed) > HOPELESS * tried:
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
            tell(f"Used as unpaired, since its sides could not be registered: {name}")
        return aligned

    def _paired(self, high: _Side, low: _Side, align: bool) -> Scan | None:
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
        return Scan(scan.name, scan.patient, *sides, scan.declared, scan.traces)


def _scan(high: _Side, low: _Side | None = None, *, declared: bool) -> Scan:
    if low is None:
        return Scan(high.name, high.identity.patient, high.pixels, None, declared, _traces(high))
    return Scan(high.name, high.identity.patient, high.pixels, low.pixels, declared, _traces(high, low))


def _traces(*sides: _Side) -> Traces:
    return Traces(sides[0].identity.aliases, tuple(each for side in sides for each in side.thumbnails))


def _at_size(low: Frame, shape: tuple[int, ...]) -> Frame | None:
    """Two scanners seldom export at one resolution. Other proportions, though, mean another view."""
    if low.shape == shape:
        return low
    (height, width), (low_height, low_width) = shape, low.shape
    if abs(low_width / low_height * height / width - 1) > ASPECT_TOLERANCE:
        return None
    return np.array(Image.fromarray(low).resize((width, height), Image.Resampling.BICUBIC))
