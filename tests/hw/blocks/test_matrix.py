import numpy as np
from support.block_bench import Case, on_the_bench

from sonoflow.hw.ops.matrix import Matrix
from sonoflow.hw.ops.tensor import Tensor


def matrix(inputs, outputs, *, bits, signed, weight_bits, narrow=True, **settings):
    most = 2 ** (weight_bits - 1) - 1
    weights = np.random.default_rng(inputs).integers(-most, most + 1, (inputs, outputs))
    weights[:, 0], weights[0, -1] = -most - (not narrow), most
    return Matrix(
        inputs=(Tensor(3, 8, inputs, bits, signed),),
        output=Tensor(3, 8, outputs, bits + weight_bits + inputs.bit_length(), signed=True),
        weights=weights.astype(np.float32),
        weight_bits=weight_bits,
        narrow=narrow,
        **settings,
    )


@on_the_bench(
    Case(op)
    for op in [
        matrix(3, 2, bits=8, signed=False, weight_bits=8),
        matrix(4, 6, bits=6, signed=False, weight_bits=5, simd=2, pe=3, style="block"),
        matrix(3, 4, bits=4, signed=True, weight_bits=4, simd=3, pe=4),
        matrix(6, 2, bits=8, signed=True, weight_bits=8, narrow=False, simd=2, pe=2),
    ]
)
def test_each_pixel_is_multiplied_by_the_weights(case, bench):
    bench.check(case, lambda x: np.einsum("rci,io->rco", x, case.op.weights.astype(int)))
