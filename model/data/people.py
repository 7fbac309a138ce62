"""Groups images by person: those of one declared patient or one file, and copies of each other."""

import hashlib
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from PIL import Image
from scipy.cluster.hierarchy import DisjointSet
from scipy.spatial import KDTree

from sonoflow.board.tiling import Frame
from sonoflow.model.data.scans import Scan, Unpaired

T = TypeVar("T")

THUMBNAIL = (16, 16)
LIKENESS = 2  # saving an image as JPEG moves the pixels of its thumbnail by no more than this
LEAST_CONTRAST = 32  # flatter thumbnails are that alike by chance, so they must be equal


@dataclass(frozen=True)
class Person:
    """The images that are known to be of one person."""

    names: frozenset[str]  # empty if none is declared
    images: frozenset[int]  # their places in the list of all images
    marks: frozenset[str]

    def name_hash(self, seed: int = 0) -> float:
        return max((name_hash(name, seed) for name in self.names), default=1)

    @property
    def name_mark(self) -> str:
        return f"{int(1000 * self.name_hash()):03}"

    def __str__(self) -> str:
        return " = ".join(sorted(self.names))


def thumbnails(*frames: Frame) -> tuple[bytes, ...]:
    """By these, copies of an image are known in any format. Blank frames are nobody's."""
    images = (Image.fromarray(frame) for frame in frames if np.ptp(frame))
    return tuple({image.resize(THUMBNAIL, Image.Resampling.BOX).tobytes() for image in images})


def people_in(images: Sequence[Scan | Unpaired]) -> list[Person]:
    """Images are one person's if they share a patient or a file, or are copies of each other."""
    traits: dict[int, set[Hashable]] = {
        place: {image.patient or image.identifiers.file or place, *image.identifiers.thumbnails}
        for place, image in enumerate(images)
    }
    owners = {each: place for place, image in enumerate(images) for each in image.identifiers.thumbnails}
    if distinctive := [each for each in owners if max(each) - min(each) >= LEAST_CONTRAST]:
        points = np.frombuffer(b"".join(distinctive), np.uint8).reshape(len(distinctive), -1)
        for one, other in KDTree(points).query_pairs(LIKENESS, p=np.inf):
            traits[owners[distinctive[one]]].add(distinctive[other])
    return [
        Person(
            frozenset(images[place].patient for place in places) - {""},
            frozenset(places),
            frozenset(mark for place in places for mark in _marks(images[place])),
        )
        for places in connected(traits)
    ]


def _marks(image: Scan | Unpaired) -> list[str]:
    telling = (each for each in image.identifiers.thumbnails if max(each) - min(each) > LIKENESS)  # not flat
    return [hashlib.sha256(each).hexdigest()[:10] for each in telling]


def name_hash(name: str, seed: int = 0) -> float:
    """From 0 to 1, and low for those held out. Users' checkpoints rely on it, so it must never change."""
    digest = hashlib.sha256(f"{seed} {name}".encode(errors="surrogateescape")).digest()
    return int.from_bytes(digest[:8], "big") / 2**64


def connected(traits: Mapping[T, Iterable[Hashable]]) -> list[list[T]]:
    """Groups the items that share a trait, directly or through others."""
    groups = DisjointSet(traits)
    first_with: dict[Hashable, T] = {}
    for item, own in traits.items():
        for trait in own:
            groups.merge(item, first_with.setdefault(trait, item))
    return [sorted(group) for group in groups.subsets()]
