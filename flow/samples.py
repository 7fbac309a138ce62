"""The images on which a build is scored, each cut to one frame."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sonoflow.board.tiling import Frame, Geometry
from sonoflow.flow.data import UserData
from sonoflow.flow.demo import interleave, middle
from sonoflow.model.demo import demo_scans
from sonoflow.model.evaluation import Trial
from sonoflow.model.scans import Scan

if TYPE_CHECKING:
    from sonoflow.flow.request import Request


@dataclass(frozen=True)
class Sample:
    input: Frame
    baseline: Frame | None = None  # the input at the output's size
    reference: Frame | None = None  # what the output should be, where that is known


@dataclass(frozen=True)
class Samples:
    """Each is made when it is asked for, so that a large folder takes no more memory than a small one."""

    origin: str  # what the scores rest on, in words
    names: Sequence[str]
    make: Callable[[int], Sample]

    def __len__(self) -> int:
        return len(self.names)

    def __iter__(self) -> Iterator[Sample]:
        return map(self.make, range(len(self)))


def demo_samples(geometry: Geometry) -> Samples:
    origin = f"the real scans that come with pydicom, which we {_made_worse(geometry)}"
    return _of_scans(demo_scans(), origin, geometry)


def user_samples(request: "Request", data: UserData, geometry: Geometry) -> Samples:
    if request.fine_tunes:
        return _of_users_scans(
            data.split[1].scans, "from the patients held out of this build's training", geometry
        )
    if request.model.float_network:
        images = data.images(geometry.channels_in)
        use = "left out of the fine-tuning" if images.held_out else "on which the network was fine-tuned"
        return _of_images(images.held_out or images.training, f"your own images, {use}", geometry)

    # sonoflow did not train this network, so it has held nothing out.
    use = "whether or not the network was trained on them"
    if not (geometry.channels_in == geometry.channels_out == 1 and not geometry.classes and data.whole.scans):
        images = data.images(geometry.channels_in)
        return _of_images(images.training + images.held_out, f"your own images, {use}", geometry)
    return _of_users_scans(data.whole.scans, f"all of them, {use}", geometry)


def _of_users_scans(scans: list[Scan], use: str, geometry: Geometry) -> Samples:
    paired = [scan for scan in scans if scan.paired and geometry.scale == 1]
    origin = "your own pairs" if paired else f"your own scans, which we {_made_worse(geometry)}"
    return _of_scans(paired or scans, f"{origin}, {use}", geometry)


def _of_images(images: list[Frame], origin: str, geometry: Geometry) -> Samples:
    """They go in as they are, so there is no reference."""
    names = [f"image {number}" for number, _ in enumerate(images, 1)]
    return Samples(
        origin, names, lambda index: Sample(middle(images[index], geometry.width, geometry.height))
    )


def _made_worse(geometry: Geometry) -> str:
    return f"reduced {geometry.scale}×" if geometry.scale > 1 else "degraded by a model of a handheld probe"


def _of_scans(scans: list[Scan], origin: str, geometry: Geometry) -> Samples:
    size, channels = (geometry.width * geometry.scale, geometry.height * geometry.scale), geometry.channels_in

    def make(index: int) -> Sample:
        scan = scans[index]
        low = None if scan.low is None or geometry.scale > 1 else middle(scan.low, *size)
        trial = Trial.of(Scan(scan.name, scan.patient, middle(scan.high, *size), low), geometry.scale)
        if geometry.classes or geometry.channels_out != channels:  # it does more than restore its input
            return Sample(interleave([trial.input] * channels))
        return Sample(
            *(interleave([grey] * channels) for grey in (trial.input, trial.baseline, trial.reference))
        )

    return Samples(origin, [scan.name for scan in scans], make)
