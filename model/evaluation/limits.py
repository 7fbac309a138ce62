"""Figures that are held to limits. Each limit is written once, on the field that holds its figure."""

from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

# Rounding, or a faint haze of one grey, gains less than this. So a model that passes its input on fails.
LEAST_GAIN_DB = 0.3
CERTAIN_DEVIATIONS = 2


@dataclass(frozen=True)
class Check:
    """One figure against its limit."""

    name: str  # its key in JSON
    value: float
    label: str
    unit: str
    limit: float
    is_floor: bool  # whether the limit is the least that passes, and not the most
    noise: float = 0  # its standard deviation between draws of the speckle: see scripts/verdict_noise.py

    @property
    def passed(self) -> bool:
        return self.value >= self.limit if self.is_floor else self.value <= self.limit

    def is_in_doubt(self, draws: int) -> bool:
        """Whether chance may have decided it, as a mean over so many draws."""
        return abs(self.value - self.limit) < CERTAIN_DEVIATIONS * self.noise / draws**0.5

    @property
    def excess(self) -> float:
        """How far it is beyond its limit, as a share of the limit. It is 0 if it passes."""
        return 0.0 if self.passed else abs(self.value - self.limit) / self.limit

    @property
    def measured(self) -> str:
        return f"{self.value:.{2 if self.unit else 3}f} {self.unit}".strip()

    @property
    def allowed(self) -> str:
        return f"at {'least' if self.is_floor else 'most'} {self.limit:g}"

    def __str__(self) -> str:
        return f"{self.label}: {self.measured}, and must be {self.allowed}"


def at_least(limit: float, label: str, unit: str = "", *, noise: float = 0) -> Any:
    return field(metadata={"label": label, "unit": unit, "limit": limit, "is_floor": True, "noise": noise})


def at_most(limit: float, label: str, unit: str = "", *, noise: float = 0) -> Any:
    return field(metadata={"label": label, "unit": unit, "limit": limit, "is_floor": False, "noise": noise})


def checks_of(figures: "DataclassInstance") -> list[Check]:
    """Of a dataclass whose fields are made by `at_least` and `at_most`. None stands for no figure."""
    return [
        Check(figure.name, value, **figure.metadata)
        for figure in fields(figures)
        if (value := getattr(figures, figure.name)) is not None
    ]
