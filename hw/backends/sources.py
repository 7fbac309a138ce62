"""Copies what Vivado needs of an rtl/ folder, for a project or for an IP."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from sonoflow.hw.emit.core import sources

CLOCK_CONSTRAINT = "sonoflow_ooc.xdc"


def copy_core(rtl: Path, folder: Path, clock_mhz: float) -> list[str]:
    """The sources, their memory files, and the clock of the core on its own. Returns the memory files."""
    memories = sorted(path.name for path in rtl.glob("*.dat"))
    _copy(["files.f", *sources(rtl), *memories], rtl, folder)
    (folder / CLOCK_CONSTRAINT).write_text(
        "# Only for the core out of context. In a design, the design's own clock applies.\n"
        f"create_clock -name aclk -period {1000 / clock_mhz:.3f} [get_ports aclk]\n"
    )
    return memories


def copy_notices(rtl: Path, folder: Path) -> list[str]:
    """The licences and the data's credit, which travel with every copy of the core. Returns their names."""
    notices = sorted(path.name for path in rtl.glob("*.txt"))
    _copy(notices, rtl, folder)
    return notices


def _copy(names: Iterable[str], source: Path, folder: Path) -> None:
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / name, folder / name)
