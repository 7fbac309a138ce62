"""The Vivado stage: a folder of Tcl that Vivado builds, here or on another machine, and its results."""

from sonoflow.hw.backends.vivado.project import (
    COMMAND,
    NEWEST_VERSION,
    OLDEST_VERSION,
    run_vivado,
    write_project,
)
from sonoflow.hw.backends.vivado.results import Power, Results, read_results

__all__ = [
    "COMMAND",
    "NEWEST_VERSION",
    "OLDEST_VERSION",
    "Power",
    "Results",
    "read_results",
    "run_vivado",
    "write_project",
]
