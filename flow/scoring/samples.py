"""The images on which a build is scored, each cut to one frame."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from sonoflow.board.tiling import Frame, Geometry
from sonoflow.flow.data import UserData
from sonoflow.flow.scoring.demo import interleave, middle
from sonoflow.model.data.demo import demo_scans
from sonoflow.model.data.scans import Scan
from sonoflow.model.data.trials import Trial
from sonoflow.model.evaluation.tone import TONE_LEFT_OUT, LearnedTone
from sonoflow.model.sampling import spread_over
from sonoflow.model.simulation.handheld import Handheld
from sonoflow.model.simulation.probe import Probe

if TYPE_CHECKING:
    from sonoflow.flow.request import Request

MOST_TRAINING_SCANS = 32  # they only show what quantization costs, for which a few are enough


@dataclass(frozen=True)
class Unreferenced:
    """An input of which nobody knows what the output should be."""

    input: Frame


Sample = Trial | Unreferenced


@dataclass(frozen=True)
class Samples:
    """Each is made when it is asked for, so that a large folder takes no more memory than a small one."""

    origin: str  # what the scores rest on, in words
    names: Sequence[str]
    make: Callable[[int], Sample]
    real_pairs: bool = False  # whether two scanners made each input and its reference
    toned_by: LearnedTone | None = None  # a model's change of tone, which these references do not have
    trained_on: bool = False  # whether this build's training saw them, so that their gain proves nothing

    def allowing_for(self, tone: LearnedTone | None) -> "Samples":
        """A simulated probe keeps a scan's tone, so a model's own change of tone would count as error."""
        if self.real_pairs or not (tone and tone.is_a_change):
            return self
        return replace(self, origin=f"{self.origin}; {TONE_LEFT_OUT}", toned_by=tone)

    def __len__(self) -> int:
        return len(self.names)

    def __iter__(self) -> Iterator[Sample]:
        return map(self.make, range(len(self)))


def is_grey(geometry: Geometry) -> bool:
    """Whether a network makes one grey image of another."""
    return geometry.channels_in == geometry.channels_out == 1 and not geometry.classes


def demo_samples(geometry: Geometry) -> Samples:
    origin = f"the real scans that come with pydicom, which we {_made_worse(geometry)}"
    return _of_scans(demo_scans(), origin, geometry)


def user_samples(request: "Request", data: UserData, geometry: Geometry) -> Samples:
    if request.fine_tunes:
        training_set = data.training_set
        if training_set.holds_out:
            return _of_scans(training_set.scored, training_set.reference, geometry, training_set.probe)
        scans = list(spread_over(training_set.scored, MOST_TRAINING_SCANS))
        return replace(
            _of_scans(scans, training_set.reference, geometry, training_set.probe), trained_on=True
        )
    if request.model.float_network:
        images = data.images(geometry.channels_in)
        use = "left out of the fine-tuning" if images.held_out else "on which the network was fine-tuned"
        return _of_images(images.held_out or images.training, f"your own images, {use}", geometry)

    # sonoflow did not train this network, so it has held nothing out.
    use = "whether or not the network was trained on them"
    if not (is_grey(geometry) and data.whole.scans):
        images = data.images(geometry.channels_in)
        return _of_images(images.training + images.held_out, f"your own images, {use}", geometry)
    paired = [scan for scan in data.whole.scans if scan.paired and geometry.scale == 1]
    origin = "all your pairs" if paired else f"all your scans, which we {_made_worse(geometry)}"
    return _of_scans(paired or data.whole.scans, f"{origin}, {use}", geometry)


def _of_images(images: list[Frame], origin: str, geometry: Geometry) -> Samples:
    """They go in as they are, so there is no reference."""
    names = [f"image {number}" for number, _ in enumerate(images, 1)]
    return Samples(
        origin, names, lambda index: Unreferenced(middle(images[index], geometry.width, geometry.height))
    )


def _made_worse(geometry: Geometry) -> str:
    return f"reduced {geometry.scale}×" if geometry.scale > 1 else "degraded by models of handheld probes"


def _of_scans(
    scans: list[Scan], origin: str, geometry: Geometry, probe: Probe | Handheld | None = None
) -> Samples:
    size, channels = (geometry.width * geometry.scale, geometry.height * geometry.scale), geometry.channels_in

    def make(index: int) -> Sample:
        scan = scans[index]
        low = None if scan.low is None or geometry.scale > 1 else middle(scan.low, *size)
        cropped = Scan(scan.name, scan.patient, middle(scan.high, *size), low)
        trial = Trial.of(cropped, geometry.scale, probe=probe)
        if geometry.classes or geometry.channels_out != channels:  # it does more than restore its input
            return Unreferenced(interleave([trial.input] * channels))
        return Trial(
            *(interleave([grey] * channels) for grey in (trial.input, trial.baseline, trial.reference))
        )

    real_pairs = geometry.scale == 1 and all(scan.paired for scan in scans)
    return Samples(origin, [scan.name for scan in scans], make, real_pairs)
