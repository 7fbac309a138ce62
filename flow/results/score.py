"""score/results.json."""

from pydantic import Field

from sonoflow.flow.results.record import Record
from sonoflow.model.evaluation.harm import Harm
from sonoflow.model.evaluation.scoring import Score
from sonoflow.model.evaluation.targets import Targets


class LimitResult(Record):
    label: str
    value: float
    measured: str
    limit: str
    passed: bool


class VerdictSummary(Record):
    """Whether the model improves the image, within the limits on hallucination and harm."""

    passed: bool
    checks: dict[str, LimitResult]
    text: str


class Quality(Record):
    """Measured on the host, in the accelerator's exact integer arithmetic."""

    targets: Targets | None
    """Resolution and hallucination on a simulated phantom, for a grey network that keeps the size."""
    harm: Harm | None
    """What a grey network does to things that it should leave alone."""
    frames: int
    frame_names: list[str]
    """For your own scans, this is empty without --show-scans."""
    reference: str
    """Which images were scored, in words."""
    real_pairs: bool
    """Whether the inputs were your own low-quality images, and not simulated from their references."""
    trained_on: bool
    """Whether the build was trained on these scans, as nobody could be held out."""
    input: Score | None
    float_model: Score | None = Field(alias="float")
    accelerator: Score | None = Field(alias="int")
    int_vs_float_db: float | None
    """The mean PSNR between the accelerator and the float model. 100 stands for equal images."""
    int_vs_brevitas_db: float | None
    """The same against the quantized network in floating point, for the worst image."""
    class_agreement: float | None
    """For a class map, the share of pixels that get the same class as from the float model."""


class PictureRow(Record):
    name: str
    panels: dict[str, str]
    """The file in score/ for each caption."""


class ScoreResults(Record):
    verdict: VerdictSummary | None
    quality: Quality
    pictures: list[PictureRow]
    pictures_of: str
