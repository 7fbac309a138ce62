from support.block_bench import Case, complaints, on_the_bench

from sonoflow.hw.ops.core.tensor import Tensor
from sonoflow.hw.ops.elementwise.product import Product


def product(first, second, lanes):
    inputs = Tensor(3, 4, 2, *first), Tensor(3, 4, 2, *second)
    return Product(
        inputs=inputs, output=Tensor(3, 4, 2, first[0] + second[0], first[1] or second[1]), lanes=lanes
    )


@on_the_bench(
    Case(product(*settings))
    for settings in [
        ((8, False), (8, False), 1),
        ((8, True), (6, False), 2),
        ((2, False), (12, True), 4),
        ((3, True), (2, True), 1),
    ]
)
def test_streams_of_any_signs_are_multiplied(case, bench):
    bench.check(case, lambda a, b: a * b)


def test_no_lanes_are_refused():
    assert "must be positive" in complaints(product((8, False), (8, False), 1), LANES=0)
