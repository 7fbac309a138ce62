"""The deploy folder: its manifest, its frames and its presets."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from sonoflow.board.errors import SonoflowError
from sonoflow.board.preset import SUFFIX, Preset
from sonoflow.board.tiling import Frame, Geometry

FORMAT = 3
ORIGIN = "frames-origin.txt"
MANIFEST = "manifest.json"
BITSTREAM = "sonoflow.bit"
HANDOFF = "sonoflow.hwh"  # pynq looks for it beside the bitstream, under the same name
PRESETS = "presets"
BUILT_PRESET = f"{PRESETS}/built{SUFFIX}"  # the weights that a loadable core starts with
DEPLOY_VARIABLE = "SONOFLOW_DEPLOY"


@dataclass(frozen=True)
class TestFrame:
    """An input, what the accelerator must make of it, and what the float model makes of it."""

    __test__ = False  # pytest would take the name for a test's

    input: Frame
    exact: Frame
    floating: Frame | None


@dataclass(frozen=True)
class Manifest:
    model: str
    board: str
    family: str
    crystal_mhz: float
    clock_mhz: float  # what the design was timed for
    build_id: int
    geometry: Geometry
    cycles_per_frame: int
    test_frames: int
    float_outputs: bool
    cine_frames: int
    features: int  # the core's FEATURES register
    pll_mhz: float | None  # for the virtual board: a real one's is read from its registers
    provenance: dict[str, Any]  # versions, hashes and the training's history
    frame_crcs: list[int]  # what FRAME_CRC must read after each test frame. Empty if the core has none

    def save(self, folder: Path) -> None:
        text = json.dumps({"format": FORMAT, **asdict(self)}, indent=2)
        (folder / MANIFEST).write_text(text + "\n", encoding="utf-8")

    @staticmethod
    def load(folder: Path) -> "Manifest":
        path = folder / MANIFEST
        if not path.is_file():
            raise SonoflowError(f"{folder.absolute()} is not a deploy folder: it has no {MANIFEST}.")
        try:
            fields = json.loads(path.read_bytes())
            if (version := fields.pop("format")) > FORMAT:
                raise SonoflowError(
                    f"{path} has format {version}, and this driver reads format {FORMAT}. "
                    "Install the wheel that lies beside it."
                )
            fields = _migrated(fields, version)
            return Manifest(geometry=Geometry(**fields.pop("geometry")), **fields)
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise SonoflowError(f"{path} is damaged ({error}). Copy the deploy folder again.") from None


def _migrated(fields: dict[str, Any], version: int) -> dict[str, Any]:
    """Brings an earlier release's manifest up to date. Nothing else knows of old formats."""
    if version < 2:  # its cores are grey, as a geometry is by default, and have no strength and no presets
        fields = {"features": 0, "pll_mhz": None, "provenance": {}} | fields
    if version < 3:  # its cores have no FRAME_CRC
        fields = {"frame_crcs": []} | fields
    return fields


def _test_path(folder: Path, index: int, kind: str) -> Path:
    return folder / "frames" / f"{index}_{kind}.png"


def _cine_path(folder: Path, index: int) -> Path:
    return folder / "cine" / f"{index:03}.png"


def _save(path: Path, frame: Frame) -> None:
    path.parent.mkdir(exist_ok=True)
    Image.fromarray(frame).save(path)


def _load(path: Path) -> Frame:
    try:
        with Image.open(path) as image:
            return np.array(image)
    except OSError as error:
        raise SonoflowError(f"Cannot read {path} ({error}). Copy the deploy folder again.") from None


def save_frames(folder: Path, test_frames: Sequence[TestFrame], cine: Sequence[Frame]) -> None:
    for index, test in enumerate(test_frames):
        for kind, frame in {"input": test.input, "exact": test.exact, "float": test.floating}.items():
            if frame is not None:
                _save(_test_path(folder, index, kind), frame)
    for index, frame in enumerate(cine):
        _save(_cine_path(folder, index), frame)


def save_built_preset(folder: Path, preset: Preset) -> None:
    (folder / PRESETS).mkdir(exist_ok=True)
    preset.save(folder / BUILT_PRESET)


class Deployment:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self.manifest = Manifest.load(folder)

    def test_frames(self) -> list[TestFrame]:
        return [
            TestFrame(
                _load(_test_path(self.folder, index, "input")),
                _load(_test_path(self.folder, index, "exact")),
                _load(_test_path(self.folder, index, "float")) if self.manifest.float_outputs else None,
            )
            for index in range(self.manifest.test_frames)
        ]

    def cine(self) -> list[Frame]:
        return [_load(_cine_path(self.folder, index)) for index in range(self.manifest.cine_frames)]

    def origin(self) -> str:
        """Where the test frames and the clip are from, if the folder says."""
        path = self.folder / ORIGIN
        return path.read_text(encoding="utf-8") if path.is_file() else ""

    def built_preset(self) -> Preset:
        return Preset.load(self.folder / BUILT_PRESET)

    def presets(self) -> list[Path]:
        """The files in presets/, the build's own first."""
        # macOS leaves a hidden ._NAME beside each file that it copies to a shared folder.
        files = (self.folder / PRESETS).glob(f"[!.]*{SUFFIX}")
        return sorted(files, key=lambda file: (file != self.folder / BUILT_PRESET, file.name))
