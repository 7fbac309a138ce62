"""The four ways to run a network (`--on`), behind one interface."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from sonoflow.board.depth import top_bits, with_low_bits
from sonoflow.board.errors import SonoflowError, UsageError
from sonoflow.board.preset import Preset
from sonoflow.board.strength import FULL, to_register
from sonoflow.board.tiling import Geometry
from sonoflow.flow.engines.models import ModelFile
from sonoflow.flow.engines.networks import BuildFolder, Enhance, UnbuiltModel
from sonoflow.flow.engines.on_board import open_board
from sonoflow.flow.request import Request
from sonoflow.hw.boards import load_board

ENGINES = {
    "float": "in floating point",
    "int": "in the accelerator's exact arithmetic, computed on this machine",
    "rtl": "on the simulated core",
    "board": "on the board",
}
SIMULATED_BOARD = "pynq-z2"  # for `--on rtl` without a build


@dataclass(frozen=True)
class Enhancer:
    """Takes a uint8 image of any size, H×W or H×W×C, and gives one `scale` times as large.

    With a depth above eight bits it also takes a uint16 image, and gives one of that depth.
    """

    scale: int
    description: str
    enhance: Enhance
    channels_in: int = 1
    channels_out: int = 1
    classes: int = 0  # above 0, the output is a map of class numbers
    strength: float = 1.0
    pixel_bits: int | None = None  # as the user states it
    core_bits: int = 8  # as the build has it

    def __call__(self, image: np.ndarray) -> np.ndarray:
        bits, pixels = self.pixel_bits or self.core_bits, np.asarray(image)
        if bits == 8 or pixels.dtype.type is not np.uint16:
            return self.enhance(image)
        if (peak := int(pixels.max(initial=0))) >> bits:
            raise SonoflowError(
                f"The image has values up to {peak:,}, which do not fit a depth of {bits} bits."
            )
        return with_low_bits(self.enhance(top_bits(pixels, bits)), pixels, bits)


@contextmanager
def on_build(
    folder: Path,
    *,
    on: str,
    virtual: bool,
    strength: float,
    preset: Path | None,
    pixel_bits: int | None = None,
) -> Iterator[Enhancer]:
    network = BuildFolder(folder)
    level = _strength_register(strength, network.geometry)
    _check_pixel_bits(pixel_bits, network.geometry)
    name, weights = f"the build in {folder}", None
    if preset:
        weights = _checked_preset(preset, network, on)
        name += f" with the preset {weights.name}"
    with ExitStack() as stack:
        if on == "board":
            enhance = stack.enter_context(
                open_board(folder, virtual=virtual, strength=strength, preset=preset)
            )
        elif on == "rtl":
            enhance = stack.enter_context(network.simulated(level, weights))
        else:
            enhance = network.floating(level) if on == "float" else network.integer(level, weights)
        where = "on a simulated board" if virtual else ENGINES[on]
        enhancer = _enhancer(enhance, network.geometry, name, where, level)
        yield replace(enhancer, pixel_bits=pixel_bits, core_bits=network.core.shell.pixel_bits)


@contextmanager
def on_model(
    model: ModelFile, *, on: str | None, strength: float, pixel_bits: int | None = None
) -> Iterator[Enhancer]:
    if on not in (None, "float"):
        model.check_quantized()
    on = on or ("int" if model.is_quantized else "float")
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        network = UnbuiltModel(model, scratch)
        level = _strength_register(strength, network.geometry)
        _check_pixel_bits(pixel_bits, network.geometry)

        @cache
        def engine() -> Enhance:
            """It takes long to start, so it waits for an image that can be read."""
            if on == "rtl":
                return stack.enter_context(_temporary_build(network).simulated(level))
            return network.floating(level) if on == "float" else network.integer(level)

        enhancer = _enhancer(lambda image: engine()(image), network.geometry, model.name, ENGINES[on], level)
        yield replace(enhancer, pixel_bits=pixel_bits)


def _checked_preset(path: Path, network: BuildFolder, on: str) -> Preset:
    network.check_loadable()
    if on == "float":
        raise UsageError(
            "A preset holds no float weights. Give --model the checkpoint that it was packed from."
        )
    preset = Preset.load(path)
    preset.check_fits(network.core.build_id)
    return preset


def _temporary_build(network: UnbuiltModel) -> BuildFolder:
    from sonoflow.flow.build import run_build

    board, out, model = load_board(SIMULATED_BOARD), network.scratch / "build", network.model
    run_build(Request(board, model, model.frame(), board.clock_mhz, out, until="simulate"))
    return BuildFolder(out)


def _strength_register(strength: float, geometry: Geometry) -> int:
    level = to_register(strength)
    if level != FULL and not geometry.blends:
        raise UsageError(
            "--strength mixes the output with the input, and this network's output has another size "
            "or other channels."
        )
    return level


def _check_pixel_bits(pixel_bits: int | None, geometry: Geometry) -> None:
    if pixel_bits in (None, 8):
        return
    if pixel_bits not in range(8, 17):
        raise UsageError(f"--pixel-bits takes 8 to 16, not {pixel_bits}.")
    if not geometry.blends or geometry.channels_in != 1:
        raise UsageError(
            "--pixel-bits above 8 needs a grey network whose output has its input's size. "
            "For this one, give the files' depth with --depth."
        )


def _enhancer(enhance: Enhance, geometry: Geometry, name: str, where: str, level: int) -> Enhancer:
    strength = level / FULL
    return Enhancer(
        scale=geometry.scale,
        description=f"{name}, {where}" if level == FULL else f"{name} at strength {strength:.3g}, {where}",
        enhance=enhance,
        channels_in=geometry.channels_in,
        channels_out=geometry.channels_out,
        classes=geometry.classes,
        strength=strength,
    )
