"""Refuses at once a network so large that exporting and folding it would only waste minutes."""

from collections.abc import Sequence

from sonoflow.board.errors import SonoflowError
from sonoflow.hw.boards import Board

BRAM36_BITS = 36 * 1024
LUT_BITS = 64


def check_weights_fit(layers: Sequence[tuple[int, int]], board: Board) -> None:
    """`layers` has each convolution's number of weights, and the bits of one."""
    budget = board.budget
    needed = sum(count * bits for count, bits in layers)
    room = budget.bram36 * BRAM36_BITS + budget.lut * LUT_BITS
    hopeless = f"The network cannot fit {board.name} at any rate."
    if needed > room:
        raise SonoflowError(
            f"{hopeless} Its {sum(count for count, _ in layers):,} weights, in {len(layers)} convolutions, "
            f"take {needed / 1e6:.1f} Mbit or more. The budget's {budget.bram36:g} BRAM36 and {budget.lut:,} "
            f"LUTs would hold {room / 1e6:.1f} Mbit if they did nothing else. Use fewer layers or channels."
        )
