"""Matrix units, with the weights and values that make packed lanes carry into each other the most."""

import numpy as np
from support.block_bench.cases import any_values

from sonoflow.hw.ops.core.tensor import Tensor
from sonoflow.hw.ops.matrix.matrix import Matrix
from sonoflow.hw.ops.matrix.systolic import Systolic


def matrix(inputs, outputs, *, bits, signed, weight_bits, narrow=True, width=8, unit=Matrix, **settings):
    """The first output has the least weight throughout, and the second the greatest."""
    most = 2 ** (weight_bits - 1) - 1
    weights = np.random.default_rng(inputs).integers(-most, most + 1, (inputs, outputs))
    weights[:, 0] = weights[-1] = -most - (not narrow)
    weights[:, 1:2] = weights[0, -1] = most
    return unit(
        inputs=(Tensor(3, width, inputs, bits, signed),),
        output=Tensor(3, width, outputs, bits + weight_bits + inputs.bit_length(), signed=True),
        weights=weights.astype(np.float32),
        weight_bits=weight_bits,
        narrow=narrow,
        **settings,
    )


def systolic(inputs, outputs, width=7, **settings):
    return matrix(inputs, outputs, unit=Systolic, width=width, **settings)


def extreme_frames(op):
    """In half of the pixels, every value is at the same end of its range."""
    (tensor,) = op.inputs

    def draw(rng):
        ends = rng.choice([tensor.datatype.min(), tensor.datatype.max()], (tensor.height, tensor.width, 1))
        return [np.where(rng.random(ends.shape) < 0.5, ends.astype(int), any_values(tensor, rng))]

    return draw
