import numpy as np
import pytest
from support.block_bench import Case, complaints, on_the_bench, resizing

from sonoflow.hw.ops.core.tensor import Tensor
from sonoflow.hw.ops.window.depth_to_space import DepthToSpace


def spreader(rows, columns, channels, *, block, crop=0, lanes=1):
    tall, wide = block = block if isinstance(block, tuple) else (block, block)
    source = Tensor(rows, columns, channels * tall * wide, bits=6)
    result = Tensor(rows * tall - 2 * crop, columns * wide - 2 * crop, channels, bits=6)
    return DepthToSpace(inputs=(source,), output=result, block=block, crop=crop, lanes=lanes)


SIZES = [(1, 3), (0, 0), (1, 1), (0, 3)]


@on_the_bench(
    [
        Case(spreader(3, 40, 2, block=2)),
        Case(spreader(1, 1, 3, block=2, lanes=3)),
        Case(spreader(3, 5, 4, block=3, lanes=2)),
        Case(spreader(2, 12, 1, block=4)),
        Case(spreader(3, 20, 2, block=3, lanes=6)),
        Case(spreader(4, 21, 1, block=2, crop=1, lanes=2)),
        Case(spreader(4, 24, 2, block=2, crop=1)),
        Case(spreader(2, 3, 2, block=2, crop=1, lanes=2)),
        Case(spreader(3, 5, 2, block=(1, 4), lanes=8)),
        Case(spreader(3, 9, 2, block=(3, 1), lanes=2)),
        resizing(spreader(3, 5, 2, block=(1, 3)), (1, 1), SIZES),
        resizing(spreader(3, 5, 2, block=(2, 1)), (1, 1), SIZES),
        resizing(spreader(3, 5, 4, block=3, lanes=2), (1, 1), SIZES),
        resizing(spreader(4, 6, 3, block=2, crop=1), (1, 1), SIZES),
        resizing(spreader(7, 21, 1, block=2, crop=1, lanes=2), (2, 4), SIZES),
    ]
)
def test_a_pixels_channels_fill_its_block(case, bench):
    (tall, wide), crop, channels = case.op.block, case.op.crop, case.op.output.channels

    def spread(x):
        bottom, right = tall * x.shape[0] - crop, wide * x.shape[1] - crop
        row, column, channel = np.mgrid[crop:bottom, crop:right, :channels]
        return x[row // tall, column // wide, (row % tall * wide + column % wide) * channels + channel]

    bench.check(case, spread)


@pytest.mark.parametrize(("block", "crop"), [(2, 2), (3, 1), ((2, 1), 1)])
def test_a_crop_that_it_cannot_make_is_refused(block, crop):
    assert f"CROP of {crop}" in complaints(Case(spreader(4, 4, 1, block=block)).op, CROP=crop)
