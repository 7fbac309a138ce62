"""A network at one frame size, and the ways to run it on this machine."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from sonoflow.board.depth import top_bits
from sonoflow.board.errors import SonoflowError, UsageError
from sonoflow.board.preset import Preset
from sonoflow.board.simulated_core import SimulatedCore
from sonoflow.board.strength import FULL, blend
from sonoflow.board.tiling import Frame, Geometry, as_frame, round_up, tiled
from sonoflow.flow import layout
from sonoflow.flow.engines.exports import export_quickly
from sonoflow.hw.emit.core import Core
from sonoflow.hw.emit.shell import pixel_type
from sonoflow.hw.lowering.original import Original
from sonoflow.hw.lowering.passes import lower_file
from sonoflow.hw.lowering.source import load_graph, load_qonnx
from sonoflow.hw.ops.core.graph import Graph
from sonoflow.hw.plan.design import Design
from sonoflow.hw.sim.integer import IntegerModel
from sonoflow.hw.sim.simulation import Simulation, network_input
from sonoflow.quantize.float_import.network import FloatNetwork

if TYPE_CHECKING:
    from sonoflow.flow.engines.models import ModelFile

Enhance = Callable[[Frame], Frame]


class Network(ABC):
    """Each way gives a function for images of any size, and all pad and tile them alike."""

    checkpoint: Path | None
    float_network: FloatNetwork | None
    qonnx: Path
    geometry: Geometry  # with the frame that the core's ports take
    video: bool = False

    @cached_property
    @abstractmethod
    def graph(self) -> Graph: ...

    @property
    def has_float_model(self) -> bool:
        return bool(self.checkpoint or self.float_network)

    def floating(self, strength: int = FULL) -> Enhance:
        """The float model. For a QONNX file, the quantized network is all that there is."""
        if self.checkpoint:
            from sonoflow.model.networks.inference import float_enhancer

            return _blended(self._tiled(float_enhancer(self.checkpoint)), strength)
        if self.float_network:
            return _blended(self._tiled(self.float_network.enhancer()), strength)
        return _blended(self.quantized(), strength)

    def quantized(self) -> Enhance:
        """The quantized network in floating point, as Brevitas, ONNX Runtime or QONNX runs it."""
        if self.checkpoint:
            from sonoflow.quantize.inference import brevitas_enhancer

            return self._tiled(brevitas_enhancer(self.checkpoint))

        from sonoflow.hw.sim.reference import qonnx_enhancer

        # A video core works on a smaller frame at its own size, and the file itself may name the full one.
        if not self.video and (original := Original.of_standard_file(self.qonnx)):
            return self._tiled(original.enhancer(load_graph(self.qonnx), self.graph.pixel_range))
        return self._tiled(qonnx_enhancer(load_qonnx(self.qonnx), self.graph.pixel_range))

    @abstractmethod
    def integer(self, strength: int = FULL) -> Enhance: ...

    def integer_untiled(self) -> Enhance:
        """For large images on a small frame, where tiling would be slow or impossible."""
        model = IntegerModel(self.graph)
        return lambda image: tiled(image, _enclosing(image, self.geometry), model)

    def _tiled(self, enhance_frame: Enhance) -> Enhance:
        """`enhance_frame` takes the network's own frames, to which a video core pads each tile."""

        def enhance_tile(tile: Frame) -> Frame:
            height, width = (side * self.geometry.scale for side in tile.shape[:2])
            return enhance_frame(network_input(self.graph, tile) if self.video else tile)[:height, :width]

        def enhance(image: Frame) -> Frame:
            image = as_frame(image, self.geometry.channels_in)
            return tiled(image, _tile_for(image, self.geometry, self.video), enhance_tile)

        return enhance


class BuildFolder(Network):
    def __init__(self, folder: Path) -> None:
        if not (folder / layout.DATAFLOW).is_file() or not (folder / layout.RTL / "core.json").is_file():
            raise UsageError(f"{folder} holds no compiled design. Make one with `sonoflow build --out`.")
        self.folder, self.core, self.qonnx = folder, Core.load(folder / layout.RTL), folder / layout.QONNX
        self.checkpoint = folder / layout.CHECKPOINT if (folder / layout.CHECKPOINT).is_file() else None
        float_onnx = folder / layout.FLOAT_ONNX
        self.float_network = FloatNetwork.load(float_onnx) if float_onnx.is_file() else None
        (width, height), self.video = self.core.input_size, self.core.shell.video
        self.geometry = replace(self.core.geometry, width=width, height=height)

    @cached_property
    def design(self) -> Design:
        return Design.load(self.folder / layout.DATAFLOW)

    @cached_property
    def graph(self) -> Graph:
        return self.design.graph

    def check_loadable(self) -> None:
        if not self.core.shell.loadable:
            raise UsageError(f"The core in {self.folder} has fixed weights. Build it with --loadable.")

    def own_preset(self, name: str, note: str = "") -> Preset | None:
        """The weights that a loadable core starts with."""
        if not self.core.shell.loadable:
            return None
        return Preset(name, self.core.build_id, self.graph.preset_words(), note)

    def integer(self, strength: int = FULL, preset: Preset | None = None) -> Enhance:
        graph = self.graph.with_preset_words(preset.words) if preset else self.graph
        return _blended(self._tiled(IntegerModel(graph)), strength)

    @contextmanager
    def simulated(self, strength: int = FULL, preset: Preset | None = None) -> Iterator[Enhance]:
        if not (self.folder / layout.SIMULATOR).is_file():
            raise SonoflowError(
                f"{self.folder} has no simulator. Run its build with `--until simulate` or further."
            )
        graph = self.graph  # read first, as a build of another version has another simulator too
        with SimulatedCore(self.folder / layout.SIMULATOR, self.folder / layout.RTL) as core:
            simulation = Simulation(graph, core)
            if preset:
                simulation.load(preset)
            simulation.set_strength(strength)
            bits = graph.pixel_bits

            def through_the_ports(frame: Frame) -> Frame:
                """The ports may take less than the network's frame, and the core pads that again."""
                taken = (
                    frame[: self.geometry.height, : self.geometry.width].astype(pixel_type(bits)) << bits - 8
                )
                simulation.set_size(taken)
                return top_bits(simulation.run([taken]).outputs[0], bits)

            yield self._tiled(through_the_ports)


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
            self.geometry = replace(network.geometry, width=frame[0], height=frame[1])
        else:
            self.geometry = self.graph.geometry

    def floating(self, strength: int = FULL) -> Enhance:
        if self.float_network is None:
            return super().floating(strength)
        from sonoflow.model.data.demo import demo_frames
        from sonoflow.quantize.float_import.pixel_range import with_range

        scans = [np.dstack([scan] * self.geometry.channels_in) for scan in demo_frames(128, 128, 4)]
        run = with_range(self.float_network, scans).enhancer()  # on whole images, which need no frame
        return _blended(lambda image: tiled(image, _enclosing(image, self.geometry), run), strength)

    def integer(self, strength: int = FULL) -> Enhance:
        model = IntegerModel(self.graph)
        return _blended(lambda image: model.on_image(image, self.geometry), strength)

    @cached_property
    def graph(self) -> Graph:
        if self.checkpoint:
            export_quickly(
                self.checkpoint, self.qonnx, width=self.geometry.width, height=self.geometry.height
            )
        return lower_file(self.qonnx, self.model.pixel_range)


def _tile_for(image: Frame, frame: Geometry, video: bool) -> Geometry:
    """A video frame need not be a multiple of the network's alignment, but tiles that meet must be.

    A small image is mirrored out to the frame, except for a video core, which pads it with black.
    """

    def side(length: int, most: int) -> int:
        if length > most:
            return most - most % frame.alignment
        return length if video else most

    return replace(frame, height=side(image.shape[0], frame.height), width=side(image.shape[1], frame.width))


def _enclosing(image: Frame, geometry: Geometry) -> Geometry:
    """The smallest frame that holds the whole image."""
    height, width = (
        round_up(side, geometry.alignment) for side in as_frame(image, geometry.channels_in).shape[:2]
    )
    return replace(geometry, width=width, height=height)


def _blended(enhance: Enhance, strength: int) -> Enhance:
    if strength == FULL:
        return enhance
    return lambda image: blend(np.asarray(image), enhance(image), strength)
