"""What a checkpoint remembers of each run of training. It names no scan, patient or path."""

from dataclasses import asdict, dataclass, field, fields
from typing import Any


@dataclass(frozen=True)
class Run:
    """A result is None where the run has none."""

    recipe: dict[str, Any] = field(default_factory=dict)  # as the release that trained it named the settings
    kept_step: int | None = None
    way: str | None = None  # how its pairs came about, in words
    had_own_pairs: bool = False  # whether it learned from two sides of the user's own, lined up or not
    discarded: bool = False  # it tuned quantized weights, and a later run began again from the float ones
    probe: dict[str, Any] | None = None  # the scanner that was fitted to the user's frames
    tone: list[int] | None = None  # the change of grey between the sides of the user's own pairs
    likeness: dict[str, dict[str, float]] | None = None  # to the cart's scans, of the input and the output
    reference: str | None = None  # what the held-out scores rest on, in words
    input_psnr: float | None = None
    psnr: float | None = None
    sides: dict[str, str] | None = None  # marks of the patients who were trained on, and of those held out
    accepted_harm: str | None = None  # the figures by which a search's winner failed its verdict

    @property
    def gain_db(self) -> float | None:
        """On the held-out patients."""
        return None if self.psnr is None or self.input_psnr is None else self.psnr - self.input_psnr

    @classmethod
    def from_json(cls, entry: dict[str, Any]) -> "Run":
        """In a file, the recipe's settings and the results lie side by side."""
        recipe = dict(entry)
        results = {each.name: recipe.pop(each.name) for each in fields(cls) if each.name in entry}
        return cls(recipe, **results)

    def to_json(self) -> dict[str, Any]:
        results = asdict(self)
        return results.pop("recipe") | results
