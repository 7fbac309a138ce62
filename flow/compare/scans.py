"""Runs the models on one file, and gathers all that the page shows of it."""

import base64
from collections.abc import Callable
from dataclasses import dataclass
from io import BytesIO
from itertools import islice
from math import ceil

import numpy as np
from PIL import Image

from sonoflow.board.tiling import Frame
from sonoflow.flow.compare.figures import Figures, mean_of, measure
from sonoflow.flow.compare.frames import PageFrame, output_of, page_frame, tissue_of
from sonoflow.flow.compare.models import Mixing, Model
from sonoflow.flow.compare.selection import Budget, Selection
from sonoflow.model.media.change_meter import BARELY_VISIBLE
from sonoflow.model.media.picture import Calibration, Picture
from sonoflow.model.media.timing import USUAL_RATE

MEASURED_FRAMES = 12  # of a clip, evenly spread
THUMBNAIL = (160, 120)


@dataclass(frozen=True)
class Ruler:
    """A calibration, with its window in pixels. The right and bottom edges lie outside it."""

    width_mm: float
    height_mm: float
    left: int
    top: int
    right: int
    bottom: int


@dataclass(frozen=True)
class ScanFacts:
    """What the page knows of a scan before it unpacks a frame."""

    name: str
    first_frame: int  # counted from 1, in the file
    times: list[float]  # when each frame begins, and when the last one ends, in seconds
    has_rate: bool
    pixel_aspect: float
    rulers: list[Ruler]


@dataclass(frozen=True)
class Scan:
    facts: ScanFacts
    frames: list[PageFrame]
    figures: list[Figures]  # of the input and each model, or none if it shows too little tissue
    barely_changed_by: list[str]  # models' names
    thumbnail: str  # a JPEG file in base 64


def enhance_scan(
    selection: Selection, models: list[Model], budget: Budget, on_frame: Callable[[], object]
) -> Scan:
    """It counts each frame against the budget, since a TIFF's later pages may be larger than its first."""
    source, taken = selection.source, selection.frames
    period = float(1 / (source.rate or USUAL_RATE))
    # Counting back from the last frame gives each measured one a frame before it.
    to_measure = taken[:: -ceil(len(taken) / MEASURED_FRAMES)]
    frames, times, measured = [], [], []
    before: list[Frame] = []
    for index, picture in islice(enumerate(source.pictures()), taken.start, taken.stop):
        budget.spend(source, picture.pixels.shape)
        outputs = [output_of(picture, model) for model in models]
        frames.append(page_frame(picture, outputs))
        times.append(index * period if picture.seconds is None else picture.seconds)
        greys = [picture.grey, *map(_as_the_input, outputs, models)]
        if index in to_measure:
            is_steady = before and before[0].shape == picture.grey.shape
            measured.append(measure(greys, before if is_steady else None, tissue_of(picture)))
        before = greys
        on_frame()
    ends = times[-1] + (picture.lasts or period)
    facts = ScanFacts(
        name=selection.name,
        first_frame=taken.start + 1,
        times=[round(time - times[0], 6) for time in (*times, ends)],
        has_rate=source.rate is not None,
        pixel_aspect=float(source.pixel_aspect),
        rulers=[_ruler(calibration, picture) for calibration in source.calibrations],
    )
    figures = [mean_of(list(column)) for column in zip(*filter(None, measured), strict=True)]
    barely_changed_by = [
        model.name
        for model, of_model in zip(models, figures[1:], strict=False)
        if model.mixing is Mixing.GREY and of_model.change < BARELY_VISIBLE
    ]
    return Scan(facts, frames, figures, barely_changed_by, _thumbnail(picture))


def _as_the_input(output: Frame, model: Model) -> Frame:
    """In grey, and at the input's size."""
    return np.asarray(Image.fromarray(output).convert("L").reduce(model.enhancer.scale))


def _ruler(calibration: Calibration, picture: Picture) -> Ruler:
    (top, bottom, _), (left, right, _) = map(slice.indices, calibration.window, picture.grey.shape)
    return Ruler(calibration.width_mm, calibration.height_mm, left, top, right, bottom)


def _thumbnail(picture: Picture) -> str:
    image, file = Image.fromarray(picture.shown), BytesIO()
    image.thumbnail(THUMBNAIL)
    image.save(file, "JPEG")
    return base64.b64encode(file.getvalue()).decode()
