"""Reads a reserve: what the rest of a scanner already uses, from `--reserve` or a board file."""

import re
from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction
from math import ceil
from typing import Any

from sonoflow.board.errors import UsageError
from sonoflow.hw.boards.board import Board
from sonoflow.hw.boards.resources import Resources

RESERVABLE = ("lut", "ff", "bram36", "uram", "dsp")  # slices follow from the LUTs
_AMOUNT = re.compile(r"(\d+(?:_\d+)*(?:\.\d+)?) *(%?)", re.ASCII)


def parse_reserve(text: str) -> dict[str, str]:
    """From text such as `lut=40%,dsp=90`."""
    amounts = {}
    for item in text.split(","):
        name, equals, amount = (part.strip() for part in item.lower().partition("="))
        if not equals:
            raise UsageError(
                f"A reserve is written as lut=21280,dsp=90, with no commas inside a number, not as '{text}'."
            )
        if name in amounts:
            raise UsageError(f"The reserve names {name} twice.")
        amounts[name] = amount
    return amounts


def read_reserve(amounts: Mapping[str, object], board: Board) -> Resources:
    """Each amount is a count, or a percentage of the part. The rest stay as the board has them."""
    counts: dict[str, Any] = {name: _count(name, str(amount), board) for name, amount in amounts.items()}
    return replace(board.reserve, **counts)


def _count(name: str, amount: str, board: Board) -> float:
    if name not in RESERVABLE:
        raise UsageError(f"A reserve may name {', '.join(RESERVABLE)}, but not '{name}'.")
    written = _AMOUNT.fullmatch(amount)
    if written is None:
        raise UsageError(f"The reserve of {name} must be a count or a percentage, not '{amount}'.")
    number, is_share = Fraction(written[1]), bool(written[2])
    pieces = 2 if name == "bram36" else 1  # a BRAM18 counts a half
    if is_share:
        number = Fraction(ceil(number / 100 * Fraction(getattr(board.resources, name)) * pieces), pieces)
    elif (number * pieces).denominator != 1 or ("." in amount and pieces == 1):  # 21.000 may mean 21,000
        raise UsageError(f"The reserve of {name} must be a count, not {amount}. A percentage ends in %.")
    return int(number) if number.denominator == 1 else float(number)
