"""The accelerator, as an application sees it."""

import os
import threading
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import chain, repeat
from pathlib import Path

from sonoflow.board import overlay
from sonoflow.board.clock import measure_clock, set_clock
from sonoflow.board.deployment import DEPLOY_VARIABLE, Deployment
from sonoflow.board.errors import SonoflowError, UsageError
from sonoflow.board.loading import check_weights, write_preset
from sonoflow.board.preset import Preset
from sonoflow.board.registers import MAGIC, Feature, Register
from sonoflow.board.strength import FULL, to_register
from sonoflow.board.tiling import Frame, Tiling
from sonoflow.board.transport import Transport


class Accelerator:
    """Loads the design in a deploy folder: by default $SONOFLOW_DEPLOY, or else the working folder."""

    def __init__(self, folder: str | Path | None = None) -> None:
        self.deployment = Deployment(Path(folder or os.environ.get(DEPLOY_VARIABLE, ".")))
        self.manifest = manifest = self.deployment.manifest
        self.features = Feature(manifest.features)
        if Feature.VIDEO in self.features:
            raise SonoflowError(
                "This core has video ports, and no overlay for this driver. Its C driver is in ip/."
            )
        self._strength = FULL
        self._preset = self.deployment.built_preset() if Feature.LOADABLE in self.features else None
        self._hardware = overlay.load(self.deployment.folder)
        self.simulated, self.now = self._hardware.simulated, self._hardware.now
        self._core = self._hardware.core

        # The clock comes first: registers are not to be trusted while it may be too fast.
        self.clock_mhz = set_clock(manifest)
        self._check_identity()
        self.measured_clock_mhz = measure_clock(self._hardware, manifest)
        self._transport = Transport(self._hardware, manifest, self.clock_mhz)
        self._in_use, self._drained = threading.Lock(), True
        if self._preset and self._core.read(Register.PRESET_CRC) != self._preset.checksum:
            self.load(self._preset)  # the bitstream is the same hardware, from another training

    def __repr__(self) -> str:
        manifest, geometry = self.manifest, self.manifest.geometry
        return (
            f"{manifest.model} on {'a simulated ' if self.simulated else ''}{manifest.board}, "
            f"{geometry.width}×{geometry.height} to {geometry.width * geometry.scale}×"
            f"{geometry.height * geometry.scale} at {self.clock_mhz:.1f} MHz, build {manifest.build_id:08x}"
        )

    @property
    def timeout(self) -> float:
        """The longest that any wait for the hardware lasts, in seconds."""
        return self._transport.timeout

    @timeout.setter
    def timeout(self, seconds: float) -> None:
        self._transport.timeout = seconds

    @property
    def strength(self) -> float:
        """From 0, an exact bypass, to 1. A stream uses a new one from the next image that it reads."""
        return self._strength / FULL

    @strength.setter
    def strength(self, strength: float) -> None:
        register = to_register(strength)
        if register != FULL and Feature.STRENGTH not in self.features:
            raise UsageError(
                "This core has no strength to set. A new build has one if its output has the input's size "
                "and channels, so that the two can be mixed."
            )
        self._strength = register

    @property
    def preset(self) -> Preset | None:
        """The weights that were loaded last, or None if the core's are fixed."""
        return self._preset

    @property
    def accepted_harm(self) -> str:
        """Empty, unless the weights in use failed their verdict: then the note that --accept-harm left."""
        return self._preset.note if self._preset else self.manifest.provenance.get("accepted_harm") or ""

    @property
    def frame_crc(self) -> int:
        """zlib's CRC-32 of the last whole frame, as it left the core. A core with no FRAME_CRC gives 0."""
        self._check_identity()
        return int(self._core.read(Register.FRAME_CRC))

    def load(self, preset: Preset | str | Path) -> None:
        """Put a preset's weights to use. A file that is damaged or does not fit changes nothing."""
        if Feature.LOADABLE not in self.features:
            raise UsageError("This core's weights are fixed. Build it with --loadable to load presets.")
        if not isinstance(preset, Preset):
            preset = Preset.load(preset)
        with self._exclusive():
            write_preset(self._core, preset, self._transport.wait)
            self._preset = preset

    def enhance(self, image: Frame) -> Frame:
        """Enhance a uint8 image of any size: H×W, or H×W×C for a network of several channels."""
        (output,) = self.stream([image])
        return output

    def stream(self, images: Iterable[Frame]) -> Generator[Frame, None, None]:
        """Enhance images in order. It reads one ahead, so that the core works while the caller does."""
        tilings: deque[Tiling] = deque()

        def frames() -> Iterator[tuple[Frame, int]]:
            for image in images:
                tilings.append(Tiling(image, self.manifest.geometry))
                yield from zip(tilings[-1].frames(), repeat(self._strength))  # one strength for all its tiles

        with self._exclusive(), closing(self._transport.run(frames())) as outputs:
            self._check_weights()
            for first in outputs:
                image = tilings.popleft().join(chain([first], outputs))
                self._check_weights()
                yield image

    @contextmanager
    def _exclusive(self) -> Iterator[None]:
        """Lends the hardware to one stream or load, and resets it unless that runs to its end."""
        if not self._in_use.acquire(blocking=False):
            raise SonoflowError(
                "The accelerator is busy with a stream. Finish that one, or call its close()."
            )
        try:
            self._check_identity()
            if not self._drained:
                self._reset()
            self._drained = False
            try:
                yield
            except BaseException:
                self._reset()
                raise
            self._drained = True
        finally:
            self._in_use.release()

    def _reset(self) -> None:
        self._transport.reset()
        self._drained = True

    def _check_weights(self) -> None:
        if self._preset:
            check_weights(self._core, self._preset)

    def _check_identity(self) -> None:
        self._hardware.check_loaded()
        if self._core.read(Register.MAGIC) != MAGIC:
            raise SonoflowError("The loaded bitstream has no sonoflow core where its .hwh file says.")
        if (loaded := self._core.read(Register.BUILD_ID)) != self.manifest.build_id:
            raise SonoflowError(
                f"The loaded bitstream is build {loaded:08x}, but {self.deployment.folder} is for build "
                f"{self.manifest.build_id:08x}. Copy the whole deploy folder from one build."
            )
