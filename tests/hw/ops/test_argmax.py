import torch
from support.block_bench import Case, complaints, on_the_bench

from sonoflow.hw.ops.activation.argmax import ArgMax
from sonoflow.hw.ops.core.tensor import Tensor


def argmax(classes, bits, signed):
    return ArgMax(inputs=(Tensor(4, 8, classes, bits, signed),), output=Tensor(4, 8, 1))


# Scores of two bits are full of ties.
@on_the_bench(Case(op) for kind in [(3, 23, True), (10, 2, False)] for op in argmax(*kind).foldings())
def test_the_first_largest_score_wins(case, bench):
    bench.check(case, lambda x: torch.tensor(x).argmax(-1, keepdim=True).numpy())


def test_more_classes_than_a_byte_numbers_are_refused():
    assert "257 classes" in complaints(argmax(3, 8, True), FOLD=257)
