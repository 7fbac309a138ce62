"""The images on which a float network is calibrated. Any that it will meet will do: they need no targets."""

import zlib
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from sonoflow.board.errors import SonoflowError
from sonoflow.board.tiling import Frame
from sonoflow.model.data.pairs import is_low_quality
from sonoflow.model.media.files import find_scans, open_source
from sonoflow.model.media.picture import Picture
from sonoflow.model.media.problems import Skipped
from sonoflow.model.sampling import spread_over

WHY_IMAGES = (
    "A float network needs --data: its quantizers must be set to the range of values in each layer, and "
    "only images can show that. Give a folder of a few dozen like those that it will see."
)
# More would only cost memory, as the fine-tuning draws under two thousand patches.
MOST_FILES, MOST_FRAMES, LONGEST_SIDE = 200, 200, 768
FRAMES_PER_CLIP = 8
HELD_OUT_ONE_IN = 8


@dataclass(frozen=True)
class Images:
    training: list[Frame]
    held_out: list[Frame]  # empty where there is only one file


def read_images(folders: Iterable[Path], channels: int, skipped: Skipped | None = None) -> Images:
    """A file is held out whole. Bad files are an error, unless `skipped` takes them."""
    paths = spread_over([path for folder in folders for path in _inputs_in(folder)], MOST_FILES)
    frames_each = min(FRAMES_PER_CLIP, MOST_FRAMES // len(paths))
    files: dict[int, list[Frame]] = {}  # by their pixels, so that a copy is not on both sides
    with nullcontext(skipped) if skipped else Skipped() as skipping:
        for path in tqdm(paths, "Reading images", unit="file", leave=False, disable=None):
            with skipping.if_bad():
                source = open_source(path)
                frames = [_seen(each, channels) for each in source.pictures(-(-source.count // frames_each))]
                files[zlib.crc32(frames[0].tobytes())] = frames
    if not files:
        raise SonoflowError("No image in --data can be used.")
    ordered = [files[key] for key in sorted(files)]
    held_out = -(-(len(ordered) - 1) // HELD_OUT_ONE_IN)
    return Images(
        [frame for frames in ordered[held_out:] for frame in frames],
        [frame for frames in ordered[:held_out] for frame in frames],
    )


def window(image: Frame, height: int, width: int, rng: np.random.Generator | None = None) -> Frame:
    """A random part of the image, or without `rng` its middle. A small image is mirrored to fill it."""
    for axis, side in enumerate((height, width)):
        spare = max(0, image.shape[axis] - side)
        start = int(rng.integers(spare + 1)) if rng else spare // 2
        places = np.pad(np.arange(image.shape[axis]), (0, side), mode="symmetric")
        image = image.take(places[start : start + side], axis)
    return image


def _inputs_in(folder: Path) -> list[Path]:
    """Of a folder of pairs, the network sees the low-quality side."""
    paths = find_scans(folder)
    return [path for path in paths if is_low_quality(path.relative_to(folder))] or paths


def _seen(picture: Picture, channels: int) -> Frame:
    image = picture.for_network(channels)
    return window(image, min(image.shape[0], LONGEST_SIDE), min(image.shape[1], LONGEST_SIDE))
