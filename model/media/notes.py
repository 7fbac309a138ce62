"""scans.toml, in which users state what their files do not: who the patient is, and how deep a pixel."""

import os
from functools import cache
from pathlib import Path

import tomllib
from pydantic import BaseModel, Field, ValidationError

from sonoflow.board.errors import UsageError

NAME = "scans.toml"


class Notes(BaseModel, extra="forbid"):
    """They hold for every file in their folder and below it."""

    depth: int | None = Field(None, ge=8, le=16)
    patients: dict[str, str] = {}  # a pattern of paths within the folder, and whose files they are


def notes_files(path: Path) -> list[tuple[Path, Path]]:
    """Each scans.toml above the file or above a link's target, the nearest first, with the path from it."""
    given = Path(os.path.normpath(path.absolute()))
    routes = [given, *(part.resolve() / given.relative_to(part) for part in (*given.parents[::-1], given))]
    found = [
        (folder.resolve() / NAME, route.relative_to(folder))
        for route in dict.fromkeys(routes)
        for folder in route.parents
        if (folder / NAME).is_file()
    ]
    return sorted(dict.fromkeys(found), key=lambda each: len(each[1].parts))


def read_notes(file: Path) -> Notes:
    try:
        return _parsed(file.read_text("utf-8-sig"))
    except ValidationError as error:
        problem = error.errors()[0]
        raise UsageError(f"{file}: {problem['loc'][0]}: {problem['msg']}.") from None
    except ValueError as error:
        raise UsageError(f"{file} is not valid TOML: {error}.") from None


@cache  # every scan asks, and the file may have a line for each
def _parsed(text: str) -> Notes:
    return Notes.model_validate(tomllib.loads(text))
