from dataclasses import replace

from support.block_bench import Case, complaints, on_the_bench
from support.matrices import matrix


@on_the_bench(
    Case(op)
    for op in [
        matrix(3, 2, bits=8, signed=False, weight_bits=8),
        matrix(4, 6, bits=6, signed=False, weight_bits=5, simd=2, pe=3, style="block"),
        matrix(3, 4, bits=4, signed=True, weight_bits=4, simd=3, pe=4),
        matrix(6, 2, bits=8, signed=True, weight_bits=8, narrow=False, simd=2, pe=2),
        matrix(2, 4, bits=4, signed=True, weight_bits=4, narrow=False, simd=2, pe=4),  # a lane fewer in a DSP
        matrix(7, 3, bits=6, signed=False, weight_bits=5, simd=4, lanes=1),
        matrix(10, 2, bits=4, signed=True, weight_bits=4, simd=4, lanes=2, pe=2),
        matrix(2, 2, bits=5, signed=False, weight_bits=6, simd=2, pe=2, pixels=2),
    ]
)
def test_each_pixel_is_multiplied_by_the_weights(case, bench):
    bench.check(case, lambda x: x @ case.op.weights.astype(int))


@on_the_bench(
    Case(op, retrained=replace(op, weights=-op.weights))
    for op in [
        matrix(6, 4, bits=6, signed=False, weight_bits=7, simd=3, pe=2),  # a row is more than a word
        matrix(2, 1, bits=4, signed=True, weight_bits=3, simd=2),
        matrix(6, 2, bits=4, signed=False, weight_bits=3, simd=4, lanes=2),
    ]
)
def test_other_weights_can_be_loaded(case, bench):
    bench.check(case, lambda x: x @ case.op.weights.astype(int))


def test_a_folding_that_does_not_suit_the_matrix_is_refused():
    op = matrix(3, 2, bits=8, signed=False, weight_bits=8)
    assert "2 lanes and PE 1 must divide" in complaints(op, LANES=2)
    assert "need an unfolded matrix" in complaints(op, PIXELS=2)
