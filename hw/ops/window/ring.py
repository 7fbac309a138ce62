"""The memory of a line buffer, which sonoflow_ring.sv builds."""

from dataclasses import dataclass
from functools import cache

from sonoflow.board.tiling import round_up
from sonoflow.hw.boards.board import Family
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.ops.core.memories import (
    LUTS_PER_BRAM36,
    SHALLOWEST_BLOCK_RAM,
    Style,
    block_ram,
    distributed_ram,
)

PAGE_COUNTS = (1, 4, 8, 16, 32, 64)  # in the next power of two. One LUT can look up 64 pages
SMALLEST_PAGE = 4


@dataclass(frozen=True)
class Ring:
    width: int
    in_blocks: int  # these two are words
    in_luts: int

    @property
    def depth(self) -> int:
        return self.in_blocks + self.in_luts

    def cost(self, family: Family) -> Resources:
        bits = range(self.in_blocks.bit_length())
        banks = [block_ram(1 << bit, self.width) for bit in bits if self.in_blocks >> bit & 1]
        if self.in_luts:
            banks.append(distributed_ram(self.in_luts, self.width, family))
        return sum(banks, self._paging(len(banks), family))

    def _paging(self, banks: int, family: Family) -> Resources:
        """The table of pages and their counter, and the logic that selects a bank."""
        pages = self.depth // (self.depth & -self.depth)
        if pages == 1:
            return Resources()
        bits = pages.bit_length()
        selection = self.width + 2 * banks if banks > 1 else 0
        return distributed_ram(2**bits, bits, family) + Resources.of_logic(lut=bits + selection, ff=1)


@cache
def smallest_ring(words: int, width: int, style: Style) -> Ring:
    """A ring need not be a power of two deep, but one that is takes the least logic."""

    def ring_of(page: int) -> Ring:
        depth = round_up(words, max(SMALLEST_PAGE, page))
        too_few_for_a_block = depth % SHALLOWEST_BLOCK_RAM if depth > SHALLOWEST_BLOCK_RAM else 0
        in_luts = too_few_for_a_block if style == "block" else depth
        return Ring(width, depth - in_luts, in_luts)

    def area(ring: Ring) -> float:
        cost = ring.cost("zynq7")
        return cost.lut + LUTS_PER_BRAM36 * cost.bram36

    whole = 1 << (words - 1).bit_length()
    return min((ring_of(whole // count) for count in PAGE_COUNTS), key=area)
