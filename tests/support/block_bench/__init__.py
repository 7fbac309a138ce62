"""A testbench for any operator's block. A test file lists its cases, and has the bench check each:

    @on_the_bench(Case(op) for op in Fork(inputs=(tensor,), output=tensor).foldings())
    def test_a_fork_copies(case, bench):
        bench.check(case, reference=lambda x: x)

All the cases that pytest has selected go into one Verilator build, and are clocked side by side.
"""

from support.block_bench.cases import Case, on_the_bench, resizing
from support.block_bench.checks import Bench, complaints

__all__ = ["Bench", "Case", "complaints", "on_the_bench", "resizing"]
