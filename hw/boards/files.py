"""Finds and checks a board file. docs/boards.md describes its keys."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import tomllib
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from sonoflow.board.errors import SonoflowError, UsageError
from sonoflow.hw.boards.board import Board, Family
from sonoflow.hw.boards.reserve import read_reserve
from sonoflow.hw.boards.resources import Resources

FORMAT = 1
SHIPPED_BOARDS = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}

_PARTS = {"zynq7": r"x[caq]7z\d[\w-]+", "zynqmp": r"x[caq](zu|k)\d[\w-]+"}
_PS_PREFIXES = {"zynq7": "PCW_", "zynqmp": "PSU_"}
_NAME = r"^[A-Za-z0-9_][A-Za-z0-9_.-]*$"  # it goes into a shell command in the deploy folder's README


class _Table(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")


class _ResourcesTable(_Table):
    lut: int = Field(gt=0)
    ff: int = Field(gt=0)
    bram36: float = Field(gt=0, allow_inf_nan=False)
    uram: int = Field(default=0, ge=0)
    dsp: int = Field(gt=0)


class _LoginTable(_Table):
    host: str = Field(default=Board.host, pattern=_NAME)
    user: str = Field(default=Board.user, pattern=_NAME)
    notebooks: str = Field(default=Board.notebooks, pattern=r"^/[A-Za-z0-9_./-]*$")


class _BoardFile(_Table):
    format: int = Field(ge=1)
    name: str | None = Field(default=None, min_length=1)
    part: str
    family: Family
    clock_mhz: float
    crystal_mhz: float = Field(ge=27, le=60)  # what the processing systems accept
    pll_mhz: float | None = Field(default=None, ge=100, le=3000)
    resources: _ResourcesTable
    reserve: dict[str, Any] = {}
    pynq: _LoginTable = _LoginTable()
    ps: dict[str, Any] = {}


def load_board(name_or_path: str | Path) -> Board:
    """One of `SHIPPED_BOARDS` by name, or the board that a TOML file describes."""
    path = _locate(str(name_or_path))
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        if isinstance(table.get("format"), int) and table["format"] > FORMAT:
            raise ValueError(f"it has format {table['format']}, and this sonoflow reads {FORMAT}: upgrade it")
        return _board(_BoardFile.model_validate(table), default_name=path.stem)
    except ValidationError as error:
        problem = "; ".join(map(_explain, error.errors()))
    except UnicodeDecodeError:
        problem = "it is not UTF-8 text, as TOML must be"
    except (ValueError, OSError, UsageError) as error:
        problem = str(error).rstrip(".")
    raise SonoflowError(f"Cannot use the board file {path}: {problem}.")


def _locate(wanted: str) -> Path:
    if wanted.lower() in SHIPPED_BOARDS:
        return SHIPPED_BOARDS[wanted.lower()]
    path = Path(wanted).expanduser()
    if path.is_file():
        return path
    raise UsageError(
        f"There is no board or board file '{wanted}'{_suggestion(wanted, SHIPPED_BOARDS)}. "
        f"Give one of {', '.join(SHIPPED_BOARDS)}, or the path of a TOML file."
    )


def _board(file: _BoardFile, *, default_name: str) -> Board:
    if not re.fullmatch(_PARTS[file.family], file.part, re.IGNORECASE | re.ASCII):
        raise ValueError(f"part = {file.part!r} is not Vivado's name for a part of the {file.family} family")
    if file.family == "zynq7" and file.resources.uram:
        raise ValueError("resources.uram must be 0, as a Zynq-7000 has no URAM")
    board = Board(
        name=file.name or default_name,
        part=file.part,
        family=file.family,
        clock_mhz=file.clock_mhz,
        crystal_mhz=file.crystal_mhz,
        resources=Resources(**file.resources.model_dump()),
        ps=tuple((key, _ps_value(key, value, file.family)) for key, value in file.ps.items()),
        pll_mhz=file.pll_mhz,
        **file.pynq.model_dump(),
    )
    board.check_clock(board.clock_mhz)
    return board.reserving(read_reserve(file.reserve, board))


def _ps_value(key: str, value: object, family: Family) -> str:
    prefix = _PS_PREFIXES[family]
    if not re.fullmatch(rf"{prefix}\w+", key, re.ASCII):
        raise ValueError(f"ps.{key} is no property of a {family} processing system: they begin with {prefix}")
    if not isinstance(value, str | int | float) or not str(value).isprintable():
        raise ValueError(f"ps.{key} must be a number or one line of text")
    return str(int(value) if isinstance(value, bool) else value)


def _explain(error: Any) -> str:
    key = ".".join(error["loc"])
    if error["type"] == "missing":
        return f"{key} is missing"
    if error["type"] == "extra_forbidden":
        tables: dict[str, type[BaseModel]] = {
            "": _BoardFile,
            "resources.": _ResourcesTable,
            "pynq.": _LoginTable,
        }
        known = [prefix + name for prefix, table in tables.items() for name in table.model_fields]
        return f"{key} is not a known key{_suggestion(key, known)}"
    return f"{key} = {error['input']!r}: {error['msg'].lower()[0]}{error['msg'][1:]}"


def _suggestion(word: str, known: Iterable[str]) -> str:
    close = get_close_matches(word.lower(), list(known), n=1)
    return f" (did you mean {close[0]}?)" if close else ""
