"""An operator whose constants come from training, and can be rewritten while the core runs."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, Self

from sonoflow.hw.boards.board import Family
from sonoflow.hw.ops.core.operator import Operator, Parameters
from sonoflow.hw.ops.core.rows import Words


@dataclass(frozen=True, eq=False, kw_only=True)
class Trained(Operator):
    """Its module has the parameters FILES and LOADABLE, and the outputs of sonoflow_load_port as ports."""

    trained_fields: ClassVar[tuple[str, ...]]

    loadable: bool = False  # then nothing but its memory files may depend on those fields

    @abstractmethod
    def preset_words(self) -> Words:
        """In the order in which its module takes them."""

    @abstractmethod
    def with_preset_words(self, words: Words) -> Self: ...

    def with_constants_of(self, other: "Trained") -> Self:
        return replace(self, **{name: getattr(other, name) for name in self.trained_fields})

    def made_loadable(self) -> Self:
        return replace(self, loadable=True)

    @property
    def side_ports(self) -> dict[str, tuple[str, int]]:
        bus = {"load_valid": ("input", 1), "load_address": ("input", 24), "load_data": ("input", 32)}
        return super().side_ports | (bus if self.loadable else {})

    @property
    def side_connections(self) -> dict[str, str]:
        port = {name: name if self.loadable else "'0" for name in ("load_restart", "load_write", "load_word")}
        return {name: wire for name, wire in super().side_connections.items() if "load" not in name} | port

    def build_parameters(self, family: Family) -> Parameters:
        return {"LOADABLE": int(self.loadable)}
