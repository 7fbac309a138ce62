"""Typed facts that are kept as a JSON file."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict
from pydantic.json_schema import GenerateJsonSchema

from sonoflow.board.errors import SonoflowError


class Record(BaseModel):
    """A field's docstring becomes its description in the JSON schema."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        serialize_by_alias=True,
        use_attribute_docstrings=True,
    )

    @classmethod
    def from_json(cls, saved: Any) -> Self:
        """A missing key is an error even where its field has a default, or a lost count would read as 0."""
        record = cls.model_validate(saved)
        if missing := list(_missing_keys(record.to_json(), saved)):
            raise ValueError(f"These keys are missing: {', '.join(missing)}")
        return record

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls.from_json(json.loads(path.read_bytes()))
        except ValueError as error:
            raise SonoflowError(
                f"{path} is damaged, or is from another release. Run its build again.\n{error}"
            ) from None

    @classmethod
    def read_if_there(cls, path: Path) -> Self | None:
        return cls.read(path) if path.exists() else None

    @classmethod
    def json_schema(cls) -> dict[str, Any]:
        schema = cls.model_json_schema(mode="serialization", schema_generator=_EveryKeyRequired)
        return {"$schema": _EveryKeyRequired.schema_dialect, **schema}

    def to_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json")

    def save(self, path: Path) -> None:
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(self.to_json(), indent=2, allow_nan=False) + "\n")


class _EveryKeyRequired(GenerateJsonSchema):
    def field_is_required(self, field: object, total: bool) -> bool:
        return True


def _missing_keys(whole: Any, saved: Any, place: str = "") -> Iterator[str]:
    if isinstance(whole, list):
        for index, (item, saved_item) in enumerate(zip(whole, saved, strict=True)):
            yield from _missing_keys(item, saved_item, f"{place}{index}.")
    elif isinstance(whole, dict):
        for key, value in whole.items():
            yield from _missing_keys(value, saved[key], f"{place}{key}.") if key in saved else [place + key]
