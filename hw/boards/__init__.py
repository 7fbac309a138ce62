"""Boards as data: the TOML files in this folder, or a user's own."""

from sonoflow.hw.boards.board import Board
from sonoflow.hw.boards.files import SHIPPED_BOARDS, load_board

__all__ = ["SHIPPED_BOARDS", "Board", "load_board"]
