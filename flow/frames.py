"""The frames on which a build is simulated, scored and tested on the board."""

from dataclasses import replace

from sonoflow.board.tiling import Frame, Geometry
from sonoflow.flow.request import Request
from sonoflow.model.demo import demo_cine, demo_frames, demo_scans
from sonoflow.model.evaluation import Trial
from sonoflow.model.scans import Scan

MAX_SCORED_SCANS = 64


def as_input(high: Frame, scale: int) -> Frame:
    return Trial.of(Scan("", "", high), scale).input


def middle(image: Frame, geometry: Geometry) -> Frame:
    """As much of a full-size image as one output frame holds. Tiling is slow, and a small frame cannot."""
    height, width = geometry.height * geometry.scale, geometry.width * geometry.scale
    top, left = max(0, image.shape[0] - height) // 2, max(0, image.shape[1] - width) // 2
    return image[top : top + height, left : left + width]


def demo_inputs(geometry: Geometry, count: int) -> list[Frame]:
    """Whole frames of real tissue, as a handheld would give them."""
    highs = demo_frames(geometry.width * geometry.scale, geometry.height * geometry.scale, count)
    return [as_input(high, geometry.scale) for high in highs]


def cine_inputs(geometry: Geometry) -> list[Frame]:
    return [as_input(middle(high, geometry), geometry.scale) for high in demo_cine()]


def scored_scans(request: Request, geometry: Geometry) -> tuple[list[Scan], str]:
    """The scans, and what the truth is for them."""
    scale = geometry.scale
    made_worse = f"reduced {scale}×" if scale > 1 else "degraded by a model of a handheld probe"
    if request.data is None:
        scans = demo_scans()
        truth = f"the real scans that come with pydicom, which we {made_worse}, as no --data was given"
    else:
        held_out = request.split[1]
        paired = [scan for scan in held_out if scan.low is not None and scale == 1]
        scans = paired or held_out
        truth = "your own pairs" if paired else f"your own scans, which we {made_worse}"
        truth += ", from the patients held out of this build's training"

    def cropped(scan: Scan) -> Scan:
        low = None if scan.low is None or scale > 1 else middle(scan.low, geometry)
        return replace(scan, high=middle(scan.high, geometry), low=low)

    return [cropped(scan) for scan in scans[:: -(-len(scans) // MAX_SCORED_SCANS)]], truth
