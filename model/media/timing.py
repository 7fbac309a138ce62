"""When each frame of a clip or an animation begins, and how long it lasts, in a format's own ticks."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import chain, pairwise
from statistics import median

from sonoflow.model.console import tell
from sonoflow.model.media.picture import Picture, Source
from sonoflow.model.media.problems import BadFile

USUAL_RATE = Fraction(25)  # for files that give none
NOTICEABLE = 0.006  # seconds: just over the rounding of a GIF's hundredths


def typical_rate(intervals: Iterable[float]) -> Fraction | None:
    """Of frames that are so many seconds apart."""
    steps = [interval for interval in intervals if interval > 0]
    return Fraction(1 / median(steps)).limit_denominator(1001) if steps else None


def timed(
    source: Source, pictures: Iterable[Picture], tick: Fraction, *, holds_last: bool = True
) -> Iterator[tuple[Picture, int, int]]:
    """Each picture with its start and its length, in ticks. It tells the user of any time that is lost.

    Without `holds_last`, the format shows its last frame for one usual period, however long it lasted.
    """
    period = 1 / (source.rate or USUAL_RATE)
    start, worst = 0, 0.0
    for index, (picture, following) in enumerate(pairwise(chain(pictures, [None]))):
        assert picture is not None
        seconds = float(index * period) if picture.seconds is None else picture.seconds
        if following is None:
            ends = seconds + (picture.lasts or period)
        else:
            _check_same_size(source, picture, following, index + 2)
            ends = float((index + 1) * period) if following.seconds is None else following.seconds
        end = max(round(ends / tick) if following or holds_last else start + round(period / tick), start + 1)
        yield picture, start, end - start
        start, worst = end, max(worst, abs(end * tick - ends))
    if source.rate is None:
        tell(
            f"{source.path} does not say when its frames were taken, so they are written at {USUAL_RATE} fps."
        )
    elif worst > min(NOTICEABLE, float(period)):
        tell(
            f"{source.path}: the output's format cannot hold its frames' times, which move by up to "
            f"{round(1000 * worst, 1):g} ms. MP4 keeps them."
        )


def _check_same_size(source: Source, before: Picture, after: Picture, number: int) -> None:
    sizes = ["{1}×{0}".format(*picture.pixels.shape) for picture in (before, after)]
    if sizes[0] != sizes[1]:
        raise BadFile(
            source.path,
            f"changes size at frame {number}, from {sizes[0]} to {sizes[1]} in the output, and a clip "
            "has one size. Write it as .tif, whose pages keep their own.",
        )
