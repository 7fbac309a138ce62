"""What the multipliers of sonoflow_dot.sv grow with. Depthwise and Product are built from them."""

from math import ceil


def dot_terms(dots: int, terms: int, a_bits: int, b_bits: int, sum_bits: int) -> dict[str, float]:
    digits = terms * ceil(b_bits / 4)
    return {
        "control": 1,
        "multiplier bits": dots * terms * a_bits * b_bits,
        "adder tree bits": dots * (digits - 1) * sum_bits,
    }
