"""Messages for the terminal, which keep clear of progress bars and of control characters."""

import sys

from tqdm import tqdm


def printable(text: str) -> str:
    """File names and DICOM text may hold control characters, which a terminal would obey."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def tell(message: str) -> None:
    tqdm.write(printable(message), file=sys.stderr)


def tell_lines(text: str) -> None:
    for line in text.splitlines():
        tell(line)
