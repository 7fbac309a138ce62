"""A network at one frame size, and the ways to run it on this machine."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from sonoflow.board.errors import SonoflowError, UsageError
from sonoflow.board.simulated_core import SimulatedCore
from sonoflow.board.strength import FULL, blend
from sonoflow.board.tiling import Frame, Geometry, as_frame, round_up, tiled
from sonoflow.flow import layout
from sonoflow.hw.emit.core import Core
from sonoflow.hw.ops.graph import Graph
from sonoflow.hw.plan.design import Design
from sonoflow.hw.sim.integer import IntegerModel
from sonoflow.hw.sim.simulation import Simulation
from sonoflow.quantize.float_import.network import FloatNetwork

if TYPE_CHECKING:
    from sonoflow.flow.models import ModelFile

Enhance = Callable[[Frame], Frame]


class Network:
    """Each way gives a function for images of any size, and all pad and tile them alike."""

    checkpoint: Path | None
    float_network: FloatNetwork | None
    qonnx: Path
    graph: Graph
    geometry: Geometry

    @property
    def has_float_model(self) -> bool:
        return bool(self.checkpoint or self.float_network)

    def floating(self, strength: int = FULL) -> Enhance:
        """The float model. For a QONNX file, the quantized network is all that there is."""
        if self.checkpoint:
            from sonoflow.model.inference import float_enhancer

            return _blended(self._tiled(float_enhancer(self.checkpoint)), strength)
        if self.float_network:
            return _blended(self._tiled(self.float_network.enhancer()), strength)
        return _blended(self.quantized(), strength)

    def quantized(self) -> Enhance:
        """The quantized network in floating point, as Brevitas and QONNX run it."""
        if self.checkpoint:
            from sonoflow.quantize.inference import brevitas_enhancer

            return self._tiled(brevitas_enhancer(self.checkpoint))

        from sonoflow.hw.lowering.source import load_qonnx
        from sonoflow.hw.sim.reference import qonnx_enhancer

        return self._tiled(qonnx_enhancer(load_qonnx(self.qonnx), self.graph.pixel_range))

    def integer(self, strength: int = FULL) -> Enhance:
        return _blended(self._tiled(IntegerModel(self.graph)), strength)

    def _tiled(self, enhance_frame: Enhance) -> Enhance:
        def enhance(image: Frame) -> Frame:
            image = as_frame(image, self.geometry.channels_in)
            return tiled(image, self._tile(image), enhance_frame)

        return enhance

    def _tile(self, image: Frame) -> Geometry:
        return self.geometry


class BuildFolder(Network):
    def __init__(self, folder: Path) -> None:
        if not (folder / layout.DATAFLOW).is_file() or not (folder / layout.RTL / "core.json").is_file():
            raise UsageError(f"{folder} holds no compiled design. Make one with `sonoflow build --out`.")
        self.folder, self.core, self.qonnx = folder, Core.load(folder / layout.RTL), folder / layout.QONNX
        self.checkpoint = folder / layout.CHECKPOINT if (folder / layout.CHECKPOINT).is_file() else None
        float_onnx = folder / layout.FLOAT_ONNX
        self.float_network = FloatNetwork.load(float_onnx) if float_onnx.is_file() else None
        self.geometry = self.core.geometry

    @cached_property
    def design(self) -> Design:
        return Design.load(self.folder / layout.DATAFLOW)

    @cached_property
    def graph(self) -> Graph:
        return self.design.graph

    @contextmanager
    def simulated(self, strength: int = FULL) -> Iterator[Enhance]:
        if not (self.folder / layout.SIMULATOR).is_file():
            raise SonoflowError(
                f"{self.folder} has no simulator. Run its build with `--until simulate` or further."
            )
        with SimulatedCore(self.folder / layout.SIMULATOR, self.folder / layout.RTL) as core:
            simulation = Simulation(self.graph, core)
            if strength != FULL:
                raise UsageError("This core has no STRENGTH register. Build it again.")
            yield self._tiled(lambda frame: simulation.run([frame]).outputs[0])


class UnbuiltModel(Network):
    """A model as its default build would run it."""

    def __init__(self, model: "ModelFile", scratch: Path) -> None:
        self.model, self.float_network, self.scratch = model, model.float_network, scratch
        self.checkpoint = model.path if model.description else None
        self.qonnx = scratch / layout.QONNX if model.description else model.path
        frame = model.frame()
        if described := model.description:
            self.geometry = Geometry(*frame, described.scale, described.alignment, described.halo)
        elif network := model.float_network:
            channels = network.channels_in, network.channels_out, network.classes
            self.geometry = Geometry(*frame, network.scale, network.alignment, 0, *channels)
        else:
            self.geometry = self.graph.geometry

    def _tile(self, image: Frame) -> Geometry:
        if self.float_network is None:
            return self.geometry
        # Only the compiler can tell its halo, so it takes each image whole.
        height, width = (round_up(side, self.geometry.alignment) for side in image.shape[:2])
        return replace(self.geometry, width=width, height=height)

    @cached_property
    def graph(self) -> Graph:
        from sonoflow.hw.lowering.passes import lower
        from sonoflow.hw.lowering.source import load_qonnx

        if self.checkpoint:
            from sonoflow.quantize.export import export

            export(self.checkpoint, self.qonnx, width=self.geometry.width, height=self.geometry.height)
        return lower(load_qonnx(self.qonnx), self.model.pixel_range)


def _blended(enhance: Enhance, strength: int) -> Enhance:
    if strength == FULL:
        return enhance
    return lambda image: blend(np.asarray(image), enhance(image), strength)
