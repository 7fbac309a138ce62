"""The sources that a block needs."""

import re
import shutil

from support.rtl_checks.blocks import FILES

from sonoflow.hw.emit.library import stage_library
from sonoflow.hw.emit.shell_files import write_shell_sources


def write_all_sources(folder):
    """Returns their paths by the name of what each defines, in the order in which they compile."""
    names = [*stage_library(folder), *write_shell_sources(folder)]
    paths = [folder / name for name in names] + [folder / file.name for file in FILES.values()]
    for file in FILES.values():
        shutil.copy(file, folder)
    return {path.stem: path for path in paths}


def needed_by(module, sources):
    """Tools are quicker when they read no more than this."""
    needed, unread = set(), {module}
    while unread:
        needed.add(name := unread.pop())
        unread |= (set(re.findall(r"sonoflow_\w+", sources[name].read_text())) & sources.keys()) - needed
    return [path for name, path in sources.items() if name in needed]
