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
    ours, finn = licence_file("sonoflow").read_text("utf-8"), metadata.version("finn-plus")
    text = TEMPLATES.get_template("LICENSE.txt.j2").render(licence=ours, finn_version=finn)
    (folder / "LICENSE.txt").write_text(text, "utf-8")
    shutil.copyfile(licence_file("finn-plus"), folder / "LICENSE-FINN.txt")


def licence_file(package: str) -> Path:
    # A wheel keeps it in its .dist-info folder, and a checkout at its top.
    licences = [file for file in metadata.files(package) or [] if file.stem == "LICENSE"]
    return Path(min(licences, key=lambda file: not file.parts[0].endswith(".dist-info")).locate())
