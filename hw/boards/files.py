"""Finds and checks a board file. docs/boards.md describes its keys."""

import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import tomllib
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from sonoflow.board.errors import SonoflowError, UsageError
from sonoflow.hw.boards.board import Board
from sonoflow.hw.boards.families import FAMILIES, PartFamily
from sonoflow.hw.boards.reserve import parse_reserve, read_reserve
from sonoflow.hw.boards.resources import LUTS_IN_A_SLICE, Resources

FORMAT = 1
SHIPPED_BOARDS = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}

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
    family: PartFamily
    clock_mhz: float
    crystal_mhz: float | None = None
    pll_mhz: float | None = Field(default=None, ge=100, le=3000)
    resources: _ResourcesTable
    reserve: dict[str, Any] = {}
    pynq: _LoginTable = _LoginTable()
    ps: dict[str, Any] = {}


def load_board(name_or_path: str | Path, reserve: str | Mapping[str, object] | None = None) -> Board:
    """One of `SHIPPED_BOARDS` by name, or the board that a TOML file describes."""
    board = _read(_locate(str(name_or_path)))
    amounts = parse_reserve(reserve) if isinstance(reserve, str) else reserve
    return board.reserving(read_reserve(amounts or {}, board))


def _read(path: Path) -> Board:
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
    parts = FAMILIES[file.family]
    if not re.fullmatch(parts.pattern, file.part, re.IGNORECASE | re.ASCII):
        raise ValueError(f"part = {file.part!r} is not Vivado's name for a part of the {file.family} family")
    if parts.logic == "zynq7" and file.resources.uram:
        raise ValueError("resources.uram must be 0, as a 7-series part has no URAM")
    board = Board(
        name=file.name or default_name,
        part=file.part,
        part_family=file.family,
        clock_mhz=file.clock_mhz,
        crystal_mhz=_crystal_mhz(file) if parts.ps_prefix else 0,
        resources=Resources(**file.resources.model_dump(), slices=file.resources.lut // LUTS_IN_A_SLICE),
        ps=tuple((key, _ps_value(key, value, file.family)) for key, value in file.ps.items()),
        pll_mhz=file.pll_mhz,
        **file.pynq.model_dump(),
    )
    board.check_clock(board.clock_mhz)
    return board.reserving(read_reserve(file.reserve, board))


def _crystal_mhz(file: _BoardFile) -> float:
    if file.crystal_mhz is None:
        raise ValueError("crystal_mhz is missing")
    if not 27 <= file.crystal_mhz <= 60:
        raise ValueError(f"crystal_mhz = {file.crystal_mhz:g}: a processing system takes 27 to 60 MHz")
    return file.crystal_mhz


def _ps_value(key: str, value: object, family: PartFamily) -> str:
    prefix = FAMILIES[family].ps_prefix
    if prefix is None:
        raise ValueError(f"there can be no [ps], as the {family} family has no processing system")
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
