from dataclasses import replace

import numpy as np
from support.block_bench import Case, complaints, on_the_bench, resizing
from support.matrices import extreme_frames, systolic

CASES = [
    systolic(2, 1, bits=2, signed=False, weight_bits=2),  # one multiplier
    systolic(6, 2, bits=8, signed=False, weight_bits=8, simd=6, pe=2, lanes=6, steps=3),  # a pixel a cycle
    systolic(
        10, 2, bits=4, signed=True, weight_bits=3, narrow=False, simd=6, lanes=2, steps=2, style="block"
    ),
    systolic(20, 3, bits=6, signed=False, weight_bits=5, simd=10, pe=3, lanes=10, steps=10, in_dsps=1),
    systolic(
        9, 3, bits=8, signed=True, weight_bits=8, narrow=False, simd=3, pe=3, lanes=3, steps=3, in_dsps=1
    ),
    systolic(5, 4, bits=4, signed=False, weight_bits=4, simd=5, pe=4, lanes=5, steps=5, in_dsps=1),
    # Two pixels at once, of which the last has no partner, and then with an even number.
    systolic(12, 6, bits=6, signed=False, weight_bits=5, simd=6, pe=2, lanes=6, steps=2, in_dsps=1, pixels=2),
    systolic(
        8, 4, bits=6, signed=True, weight_bits=5, simd=4, pe=2, lanes=4, steps=4, in_dsps=1, pixels=2, width=6
    ),
    systolic(
        4, 24, bits=3, signed=False, weight_bits=2, simd=2, in_dsps=2, pixels=2, width=1
    ),  # a long queue
]


@on_the_bench(Case(op, draw=extreme_frames(op)) for op in CASES)
def test_each_pixel_is_multiplied_by_the_weights(case, bench):
    bench.check(case, lambda x: x @ case.op.weights.astype(int))


@on_the_bench(resizing(op, (1, 1), [(0, 1), (1, 2), (0, 0), (0, 4)]) for op in CASES[6:8])
def test_pixels_pair_off_in_frames_of_any_size(case, bench):
    bench.check(case, lambda x: x @ case.op.weights.astype(int))


@on_the_bench(
    Case(op, retrained=replace(op, weights=np.roll(op.weights, 1)))
    for op in [
        systolic(10, 4, bits=6, signed=False, weight_bits=7, simd=6, pe=2, lanes=2, steps=2, in_dsps=1),
        systolic(3, 1, bits=4, signed=True, weight_bits=3, simd=3, lanes=3, steps=3),  # a row in each memory
    ]
)
def test_other_weights_can_be_loaded(case, bench):
    bench.check(case, lambda x: x @ case.op.weights.astype(int))


def test_a_folding_that_does_not_suit_the_matrix_is_refused():
    assert "PE 4 must divide" in complaints(CASES[6], PE=4)
    assert "cannot hold a pixel" in complaints(CASES[6], QUEUE_DEPTH=2)
