"""Streams the deploy folder's test frames, checks every pixel, and measures the rate."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import cycle, islice
from statistics import fmean

import numpy as np

from sonoflow.board.driver import Accelerator
from sonoflow.board.errors import SonoflowError
from sonoflow.board.metrics import agreement, psnr, ssim
from sonoflow.board.registers import Feature
from sonoflow.board.strength import blend, to_register
from sonoflow.board.tiling import Frame

SECONDS = 2.0  # on a real board
WARM_UP = 2  # frames before the pipeline is full
PART_STRENGTH = 0.3


@dataclass(frozen=True)
class SelfTest:
    """A self-test that passed."""

    design: str
    simulated: bool
    frames: int
    clock_mhz: float  # counted, not read back
    fps: float
    checked_crc: bool  # false if the core has no FRAME_CRC
    core_fps: float  # what the core could do at this clock with a processor that never kept it waiting
    psnr: float | None  # against the float model, where the build has one
    ssim: float | None
    agreement: float | None  # in their place for a class map: the share of pixels of the float model's class
    accepted_harm: str  # the note on built weights that failed their verdict

    def __repr__(self) -> str:
        if self.simulated:
            title = "Self-test passed on the virtual board. All of this is simulated."
            clock, rate = "simulated", "by simulated cycles, without the processor's time"
        else:
            title = "Self-test passed."
            clock, rate = "measured", "measured, with the processor's time"
        quality = "this build has none"
        if self.psnr is not None:
            quality = f"PSNR {self.psnr:.2f} dB, SSIM {self.ssim:.4f} against it"
        elif self.agreement is not None:
            quality = f"the same class in {self.agreement:.2%} of the pixels"
        rows = {
            "Design": self.design,
            "Pixels": f"{self.frames} frames, all equal to the integer model's",
            "FRAME_CRC": "equal to the manifest's" if self.checked_crc else "this core has none",
            "Clock": f"{self.clock_mhz:.1f} MHz, {clock}",
            "Rate": f"{self.fps:.1f} fps {rate} (the core's limit is {self.core_fps:.1f})",
            "Float model": quality,
        }
        lines = [title, *(f"  {name:<13}{value}" for name, value in rows.items())]
        return "\n".join(lines + self.accepted_harm.splitlines())


def self_test(accelerator: Accelerator, *, progress: Callable[[str], None] | None = None) -> SelfTest:
    """Raises `SonoflowError` at the first frame with a wrong pixel, or if FRAME_CRC is wrong."""
    tests, crcs = accelerator.deployment.test_frames(), accelerator.manifest.frame_crcs
    core_fps = accelerator.clock_mhz * 1e6 / accelerator.manifest.cycles_per_frame
    count = max(len(tests), WARM_UP + 1, 0 if accelerator.simulated else round(SECONDS * core_fps))
    failed = f"Self-test failed{' in simulation' if accelerator.simulated else ''}"

    arrivals = []
    with _as_built(accelerator):
        accepted_harm = accelerator.accepted_harm
        inputs = (test.input for test in islice(cycle(tests), count))
        with closing(accelerator.stream(inputs)) as outputs:
            for index, output in enumerate(outputs):
                arrivals.append(accelerator.now())
                _compare(output, tests[index % len(tests)].exact, f"{failed}: frame {index}")
                if progress:
                    progress(f"Frame {index + 1} of {count} is right.")
        if crcs and (crc := accelerator.frame_crc) != (right := crcs[(count - 1) % len(tests)]):
            raise SonoflowError(f"{failed}: FRAME_CRC reads {crc:08x}, and the manifest has {right:08x}.")
        if Feature.STRENGTH in accelerator.features:
            accelerator.strength = PART_STRENGTH
            mixed = blend(tests[0].input, tests[0].exact, to_register(PART_STRENGTH))
            _compare(
                accelerator.enhance(tests[0].input), mixed, f"{failed}: frame 0 at strength {PART_STRENGTH}"
            )

    # Every output was equal to the exact one, so that stands for it.
    scored = [(test.exact, test.floating) for test in tests if test.floating is not None]
    class_maps, images = (scored, []) if accelerator.manifest.geometry.classes else ([], scored)
    return SelfTest(
        design=repr(accelerator),
        simulated=accelerator.simulated,
        frames=count,
        clock_mhz=accelerator.measured_clock_mhz,
        fps=(count - WARM_UP) / (arrivals[-1] - arrivals[WARM_UP - 1]),
        checked_crc=bool(crcs),
        core_fps=core_fps,
        psnr=fmean(psnr(*pair) for pair in images) if images else None,
        ssim=fmean(ssim(*pair) for pair in images) if images else None,
        agreement=fmean(agreement(*pair) for pair in class_maps) if class_maps else None,
        accepted_harm=accepted_harm,
    )


@contextmanager
def _as_built(accelerator: Accelerator) -> Iterator[None]:
    """The test frames are for the build's own weights at full strength. The caller's come back afterwards."""
    strength, preset = accelerator.strength, accelerator.preset
    if preset and preset.checksum != (built := accelerator.deployment.built_preset()).checksum:
        accelerator.load(built)
    accelerator.strength = 1
    try:
        yield
    finally:
        accelerator.strength = strength
        if preset and accelerator.preset is not preset:
            accelerator.load(preset)


def _compare(output: Frame, exact: Frame, what: str) -> None:
    if np.array_equal(output, exact):
        return
    wrong = np.atleast_3d(output != exact).any(axis=2)
    row, column = np.argwhere(wrong)[0]
    raise SonoflowError(
        f"{what} differs from the integer model's in {wrong.sum()} of {wrong.size} pixels. The first, at row "
        f"{row} and column {column}, is {output[row, column]} instead of {exact[row, column]}."
    )
