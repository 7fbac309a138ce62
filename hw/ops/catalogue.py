"""Finds every operator and all their RTL, so that adding one edits no other file."""

from functools import cache
from importlib import import_module
from pathlib import Path

from sonoflow.hw.ops.core.operator import Operator

HERE = Path(__file__).parent
RTL_FILES = sorted(HERE.glob("*/*.sv"), key=lambda file: file.name)


@cache
def implementations() -> dict[str, type[Operator]]:
    """Every operator that has RTL, by its kind."""
    files = sorted(HERE.glob("*/[!_]*.py"))
    modules = [import_module(f"{__package__}.{file.parent.name}.{file.stem}") for file in files]
    classes = (each for module in modules for each in vars(module).values() if isinstance(each, type))
    return {each.kind: each for each in classes if issubclass(each, Operator) and hasattr(each, "module")}
