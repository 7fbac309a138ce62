"""The four ways to run a network (`--on`), behind one interface."""

import json
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from sonoflow.board.errors import SonoflowError, UsageError
from sonoflow.board.simulated_core import SimulatedCore
from sonoflow.board.tiling import Frame, Geometry, tiled
from sonoflow.flow import layout
from sonoflow.flow.models import ModelFile, check_range
from sonoflow.hw.emit.core import Core

if TYPE_CHECKING:
    from qonnx.core.modelwrapper import ModelWrapper

Enhance = Callable[[Frame], Frame]

ENGINES = {
    "float": "in floating point",
    "int": "in the accelerator's exact arithmetic, computed on this machine",
    "rtl": "on the simulated core",
    "board": "on the board",
}


@dataclass(frozen=True)
class Enhancer:
    """Takes a 2-D uint8 image of any size, and gives one `scale` times as large."""

    scale: int
    description: str
    enhance: Enhance

    def __call__(self, image: Frame) -> Frame:
        return self.enhance(image)


class Network:
    """A network at one frame size. Every engine pads and tiles to that frame in the same way."""

    checkpoint: Path | None
    qonnx: Path
    dataflow: "ModelWrapper"
    geometry: Geometry

    def floating(self) -> Enhance:
        from sonoflow.model.inference import float_enhancer

        return self._tiled(float_enhancer(self.checkpoint)) if self.checkpoint else self.brevitas()

    def brevitas(self) -> Enhance:
        """The quantized network in floating point: for a QONNX file, that is all that there is."""
        from sonoflow.hw.lowering.source import load_qonnx
        from sonoflow.hw.sim.reference import qonnx_enhancer
        from sonoflow.quantize.inference import brevitas_enhancer

        if self.checkpoint:
            return self._tiled(brevitas_enhancer(self.checkpoint))
        return self._tiled(
            qonnx_enhancer(load_qonnx(self.qonnx), json.loads(self.dataflow.get_metadata_prop("pixel_range")))
        )

    def integer(self) -> Enhance:
        from sonoflow.hw.sim.integer import IntegerModel

        return self._tiled(IntegerModel(self.dataflow))

    def _tiled(self, enhance_frame: Enhance) -> Enhance:
        return partial(tiled, geometry=self.geometry, enhance_frame=enhance_frame)


class BuildFolder(Network):
    def __init__(self, folder: Path) -> None:
        if not (folder / layout.DATAFLOW).is_file() or not (folder / layout.RTL / "core.json").is_file():
            raise UsageError(f"{folder} holds no compiled design. Make one with `sonoflow build --out`.")
        self.folder, self.core, self.qonnx = folder, Core.load(folder / layout.RTL), folder / layout.QONNX
        self.checkpoint = folder / layout.CHECKPOINT if (folder / layout.CHECKPOINT).is_file() else None
        self.geometry = self.core.geometry

    @cached_property
    def dataflow(self) -> "ModelWrapper":
        from google.protobuf.message import DecodeError
        from qonnx.core.modelwrapper import ModelWrapper

        try:
            return ModelWrapper(str(self.folder / layout.DATAFLOW))
        except DecodeError:
            raise SonoflowError(f"{self.folder / layout.DATAFLOW} is damaged. Run its build again.") from None

    @contextmanager
    def simulated(self) -> Iterator[Enhance]:
        from sonoflow.hw.sim.simulation import Simulation

        if not (self.folder / layout.SIMULATOR).is_file():
            raise SonoflowError(
                f"{self.folder} has no simulator. Run its build with `--until simulate` or further."
            )
        with SimulatedCore(self.folder / layout.SIMULATOR, self.folder / layout.RTL) as core:
            simulation = Simulation(self.dataflow, core)
            yield self._tiled(lambda frame: simulation.run([frame]).outputs[0])


class UnbuiltModel(Network):
    """A model as its default build would run it."""

    def __init__(self, model: ModelFile, pixel_range: tuple[float, float], scratch: Path) -> None:
        self._path, self._scratch = model.path, scratch
        self._frame, self._pixel_range = model.frame(), pixel_range
        self.checkpoint = model.path if model.description else None
        self.qonnx = scratch / layout.QONNX if model.description else model.path
        if described := model.description:
            self.geometry = Geometry(*self._frame, described.scale, described.alignment, described.halo)
        else:
            from sonoflow.hw.emit.stitch import geometry_of

            self.geometry = geometry_of(self.dataflow)

    @cached_property
    def dataflow(self) -> "ModelWrapper":
        from sonoflow.hw.lowering.passes import lower
        from sonoflow.hw.lowering.source import load_qonnx

        if self.checkpoint:
            from sonoflow.quantize.export import export

            export(self.checkpoint, self.qonnx, width=self._frame[0], height=self._frame[1])
        return lower(load_qonnx(self.qonnx), self._pixel_range)

    def simulated(self) -> AbstractContextManager[Enhance]:
        from sonoflow.cli.api import build_accelerator

        out, pixel_range = self._scratch / "build", None if self.checkpoint else self._pixel_range
        build_accelerator("pynq-z2", model=self._path, pixel_range=pixel_range, out=out, until="simulate")
        return BuildFolder(out).simulated()


@contextmanager
def open_enhancer(
    *,
    model: str | Path | None = None,
    build: str | Path | None = None,
    on: str | None = None,
    virtual: bool = False,
    pixel_range: tuple[float, float] | None = None,
) -> Iterator[Enhancer]:
    """`on` defaults to "int", or to "float" for a checkpoint that has not been quantized."""
    if on not in (None, *ENGINES):
        raise UsageError(f"--on takes {', '.join(ENGINES)}, not {on!r}.")
    if build and (model or pixel_range):
        raise UsageError("A build has its own model and range: give --build without --model and --range.")
    if virtual and on != "board":
        raise UsageError("--virtual goes with --on board.")
    if on == "board" and not build:
        raise UsageError("--on board runs a build's deploy folder: give --build DIR.")

    with ExitStack() as stack:
        network: BuildFolder | UnbuiltModel
        if build:
            name, network = f"the build in {build}", BuildFolder(Path(build))
        else:
            source, scratch = ModelFile.find(model), Path(stack.enter_context(tempfile.TemporaryDirectory()))
            if source.description and not source.description.quantized:
                if on not in (None, "float"):
                    raise UsageError(
                        f"{source.path} has only float weights. Run `sonoflow quantize` on it first."
                    )
                on = "float"
            name, network = source.name, UnbuiltModel(source, check_range(source, pixel_range), scratch)

        @cache
        def engine() -> Enhance:
            if on == "board" and build:
                from sonoflow.flow.on_board import open_board

                return stack.enter_context(open_board(Path(build), virtual=virtual))
            if on == "rtl":
                return stack.enter_context(network.simulated())
            return network.floating() if on == "float" else network.integer()

        if build:  # a model takes long to start, so it waits for an image that can be read
            engine()
        where = "on a simulated board" if virtual else ENGINES[on or "int"]
        yield Enhancer(network.geometry.scale, f"{name}, {where}", lambda image: engine()(image))
