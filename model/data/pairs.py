"""Matches the files of low_quality folders with those of high_quality folders."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path

from sonoflow.board.errors import UsageError
from sonoflow.model.data.scans import Scan
from sonoflow.model.media.files import find_scans, open_source, stem
from sonoflow.model.media.picture import Picture
from sonoflow.model.media.problems import BadFile, Skipped

SIDE = re.compile(r"(low|high)[-_ ]?quality", re.IGNORECASE)
_POOR = r"low[-_ ]?(?:q|quality|res|resolution)|low|lo|lq|lr|noisy|degraded"
_GOOD = r"high[-_ ]?(?:q|quality|res|resolution)|high|hi|hq|hr|clean|gt"
POOR_FOLDER = re.compile(rf"(?:(?:train|val|test)[-_ ])?(?:{_POOR}|handheld)(?:[-_ ]images)?")
POOR_IN_NAME = re.compile(rf"(?<![^\W_])(?:{_POOR}|inputs?)(?![^\W_])")
GOOD_IN_NAME = re.compile(rf"(?<![^\W_])(?:{_GOOD}|targets?)(?![^\W_])")


@dataclass(frozen=True)
class Pair:
    """A high-quality file, with its low-quality partner if it has one."""

    name: str
    high: Path
    low: Path | None
    declared: bool = False  # it lies in a high_quality folder

    def scans(self) -> Iterator[Scan]:
        """Every frame as it is, for scoring. It does not matter there who the patient is."""
        if self.low and len(counts := {open_source(path).count for path in (self.low, self.high)}) > 1:
            raise BadFile(self.low, f"and {self.high} differ in length: {sorted(counts)} frames.")
        lows = (picture.scan for _, picture in named_pictures(self.low, "")) if self.low else repeat(None)
        for (name, picture), low in zip(named_pictures(self.high, self.name), lows, strict=False):
            yield Scan(name, "", picture.scan, low, self.declared)


@dataclass(frozen=True)
class Layout:
    pairs: list[Pair]
    unpaired: list[Path]  # low-quality files with no partner


def named_pictures(path: Path, name: str, most: int | None = None) -> Iterator[tuple[str, Picture]]:
    """Each frame of a file, or at most `most` evenly spaced ones."""
    source = open_source(path)
    step = -(-source.count // most) if most else 1
    for index, picture in enumerate(source.pictures(step)):
        yield f"{name} frame {index * step + 1}" if source.count > 1 else name, picture


def find_layout(folder: Path, skipped: Skipped) -> Layout:
    """A file that is in no low_quality folder counts as high quality, with or without a partner."""
    groups: dict[tuple[str, ...], dict[str, list[Path]]] = defaultdict(lambda: defaultdict(list))
    for path in find_scans(folder):
        key, side = _place(Path(folder.resolve().name, path.relative_to(folder)))
        groups[key][side].append(path)
    _refuse_other_layouts({key: group[""][0] for key, group in groups.items() if group[""]})

    layout = Layout([], [])
    for group in groups.values():
        lows, highs = group["low"], group["high"] + group[""]
        partners: dict[Path, Path] = {}
        if highs:
            for low in lows:
                with skipped.if_bad():
                    partners[_partner(low, highs, lows)] = low
        else:
            layout.unpaired.extend(lows)
        for high in highs:
            name = high.relative_to(folder).as_posix()
            layout.pairs.append(Pair(name, high, partners.get(high), declared=high in group["high"]))
    return layout


def find_pairs(folder: Path, skipped: Skipped) -> list[Pair]:
    """For scoring, where a low-quality file is of no use without its partner."""
    layout = find_layout(folder, skipped)
    for low in layout.unpaired:
        with skipped.if_bad():
            raise BadFile(low, "has no partner of the same name in a high_quality folder.")
    return layout.pairs


def is_low_quality(path: Path) -> bool:
    return _place(path)[1] == "low"


def _place(path: Path) -> tuple[tuple[str, ...], str]:
    """What both files of a pair have in common, and which of the two this is, if either."""
    parts = [part.casefold() for part in (*path.parent.parts, stem(path))]
    for index in reversed(range(len(parts) - 1)):
        if side := SIDE.fullmatch(parts[index]):
            return (*parts[:index], "*", *parts[index + 1 :]), side[1]
    return tuple(parts), ""


def _refuse_other_layouts(sideless: dict[tuple[str, ...], Path]) -> None:
    """Low-quality images that passed for high-quality ones would teach a network to add speckle."""
    good = {GOOD_IN_NAME.sub("*", "/".join(parts[1:])) for parts in sideless}
    for parts, path in sideless.items():
        text = "/".join(parts[1:])
        has_good_twin = POOR_IN_NAME.search(text) and POOR_IN_NAME.sub("*", text) in good
        if has_good_twin or any(POOR_FOLDER.fullmatch(part) for part in parts[:-1]):
            raise UsageError(
                f"By its path {path} is a low-quality image, but it would be taken for a high-quality one. "
                "Put low-quality images in a folder named low_quality, and high-quality ones in a folder "
                "named high_quality beside it. The two files of a pair have the same name."
            )


def _partner(low: Path, highs: list[Path], lows: list[Path]) -> Path:
    matches = highs if len(highs) == len(lows) == 1 else [high for high in highs if high.name == low.name]
    if len(matches) != 1:
        raise BadFile(low, "has no clear partner: several files differ only in extension or letter case.")
    return matches[0]
