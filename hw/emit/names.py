"""Every module, package, source and memory file of a core has a name that starts with the core's prefix.

So nothing clashes with the user's own logic, and cores with different prefixes can share a project.
"""

import re
from pathlib import Path

PREFIX = "sonoflow_"  # of the sources as they are written, and of a core that has no name
TOP = f"{PREFIX}accel"


def node_module(node: str, prefix: str = PREFIX) -> str:
    return f"{prefix}{node}_node"


def change_prefix(folder: Path, prefix: str) -> None:
    """Of a folder of RTL that was written with PREFIX."""
    for file in list(folder.iterdir()):
        if file.suffix in (".sv", ".v", ".f"):
            file.write_text(re.sub(rf"\b{PREFIX}", prefix, file.read_text("utf-8")), "utf-8")
        file.rename(folder / file.name.replace(PREFIX, prefix))
