"""Every module, package, source and memory file of a core has a name that starts with the core's prefix.

So nothing clashes with the user's own logic, and cores with different prefixes can share a project.
A named core's top is sonoflow_NAME_accel, and its other modules are sonoflow_NAME__concat and so on. With one
underscore, a core named `wide` would have a sonoflow_wide_concat, as every unnamed core has.
"""

import re
from pathlib import Path

PREFIX = "sonoflow_"  # of the sources as they are written, and of a core that has no name
TOP = f"{PREFIX}accel"


def named(identifier: str, core: str | None) -> str:
    """What a module or a file that was written with PREFIX is called in a core of that name."""
    if core is None:
        return identifier
    separator = "_" if identifier.partition(".")[0] == TOP else "__"
    return identifier.replace(PREFIX, f"{PREFIX}{core}{separator}", 1)


def node_module(node: str) -> str:
    return f"{PREFIX}{node}_node"


def name_core(folder: Path, core: str | None) -> None:
    """Renames all in a folder of RTL that was written with PREFIX."""
    for file in list(folder.iterdir()):
        if file.suffix in (".sv", ".v", ".f"):
            text = re.sub(rf"\b{PREFIX}\w*", lambda found: named(found[0], core), file.read_text("utf-8"))
            file.write_text(text, "utf-8")
        file.rename(folder / named(file.name, core))
