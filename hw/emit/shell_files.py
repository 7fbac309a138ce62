"""Writes the files that every core has round its graph: the shell's sources, and the licences."""

import shutil
from importlib import metadata
from pathlib import Path

from sonoflow.board import registers
from sonoflow.hw.emit.nodes import TEMPLATES

BLOCKS = sorted(Path(__file__).parent.glob("rtl/*.sv"))
PACKAGE = "sonoflow_registers.sv"


def write_shell_sources(folder: Path) -> list[str]:
    """Returns the files' names, in the order in which they compile."""
    bits = {
        "SOFT_RESET": registers.SOFT_RESET,
        "FRAMING_ERROR": registers.FRAMING_ERROR,
        **registers.Feature.__members__,
        **registers.LoadStatus.__members__,
    }
    package = TEMPLATES.get_template(f"{PACKAGE}.j2")
    text = package.render(magic=registers.MAGIC, descriptions=registers.DESCRIPTIONS, bits=bits)
    (folder / PACKAGE).write_text(text)
    return [PACKAGE, *(shutil.copyfile(block, folder / block.name).name for block in BLOCKS)]


def write_licences(folder: Path) -> None:
    ours = TEMPLATES.get_template("LICENSE.txt.j2")
    text = ours.render(licence=licence_of("sonoflow"), finn_version=metadata.version("finn-plus"))
    (folder / "LICENSE.txt").write_text(text, "utf-8")
    (folder / "LICENSE-FINN.txt").write_text(licence_of("finn-plus"), "utf-8")


def licence_of(package: str) -> str:
    installed = metadata.files(package) or []
    # A wheel keeps it in its .dist-info folder, and a checkout at its top.
    licences = [file for file in installed if file.stem == "LICENSE"]
    licence = min(licences, key=lambda file: not file.parts[0].endswith(".dist-info"))
    return licence.read_text("utf-8")
