"""Puts off a library's import of a module that is slow to load, and that it seldom uses."""

import sys
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType
from typing import Any


class StandIn(ModuleType):
    def __getattr__(self, name: str) -> Any:
        return getattr(import_module(self.__name__), name)


def import_without(library: str, modules: Sequence[str]) -> None:
    """The library gets stand-ins, which import the real modules at their first use. No one else sees them."""
    stand_ins = {name: StandIn(name) for name in modules if name not in sys.modules}
    sys.modules.update(stand_ins)
    try:
        import_module(library)
    finally:
        for name in stand_ins:
            del sys.modules[name]
