"""A loadable graph's shape must not depend on what training has left in the network."""

import numpy as np
import pytest
from onnx import numpy_helper
from support.graphs import Graph, gated_network, noise
from support.random_graphs import RandomGraph
from support.strict import StrictComparison

from sonoflow.board.errors import SonoflowError
from sonoflow.hw.lowering.passes import lower
from sonoflow.hw.sim.integer import IntegerModel


def network(seed, *, gain, scales, narrow):
    """With all that values can decide: signs, equal scales, and a quantizer that does nothing."""
    g = Graph(16, 16, seed)
    first = g.quant(g.relu(g.batch_norm(g.conv(g.pixels, 2, narrow=narrow), [gain, 1])), 6, scale=scales[0])
    second = g.quant(
        g.max_pool(g.batch_norm(g.conv(first, 2, groups=2), [1, gain]), 3, 1, 1), 6, scale=scales[1]
    )
    again = g.quant(g.quant(g.add(first, second), 6, scale=scales[0]), 6, scale=scales[1])
    return g.model(g.add(g.depth_to_space(g.conv(again, 4)), g.resize(g.pixels, mode="linear")))


def assert_one_shape(one, other, frame):
    comparisons = [StrictComparison(qonnx, loadable=True) for qonnx in (one, other)]
    assert [comparison.faults(frame) for comparison in comparisons] == [[], []]
    built, packed = (comparison.lowered for comparison in comparisons)
    assert built.signature == packed.signature
    assert not np.array_equal(built.preset_words(), packed.preset_words())
    loaded = built.with_preset_words(packed.preset_words())
    np.testing.assert_array_equal(IntegerModel(loaded)(frame), IntegerModel(packed)(frame))


@pytest.mark.parametrize("narrow", [True, False])
def test_trainings_that_an_ordinary_lowering_tells_apart(narrow):
    one = network(0, gain=1, scales=(0.05, 0.05), narrow=narrow)
    other = network(1, gain=-1, scales=(0.04, 0.07), narrow=narrow)
    assert len(lower(one).nodes) < len(lower(other).nodes)
    assert_one_shape(one, other, noise(16, 16))


def test_the_gated_network_needs_no_more_blocks_than_a_fixed_one():
    one, other = gated_network(16, 16), gated_network(16, 16, seed=1)
    assert_one_shape(one, other, noise(16, 16))
    assert [node.op.kind for node in lower(one, loadable=True).nodes] == [
        node.op.kind for node in lower(one).nodes
    ]


def test_random_graphs_keep_their_shape_with_other_weights():
    loadable = 0
    for seed in range(40):
        random = RandomGraph(seed, plain_grids=True)
        one = random.model()
        try:
            lower(one, loadable=True)
        except SonoflowError as refusal:
            assert "--loadable" in str(refusal)
            continue
        other = random.g.model(one.graph.output[0].name, normalise=False)
        for node in other.graph.node:
            if node.op_type in ("Quant", "BipolarQuant", "BatchNormalization"):
                name = node.input[node.op_type == "BatchNormalization"]
                for tensor in (tensor for tensor in other.graph.initializer if tensor.name == name):
                    values = numpy_helper.to_array(tensor)
                    tensor.CopyFrom(numpy_helper.from_array(values * random.pick(-0.1, -1, 3), name))
        assert_one_shape(one, other, random.frame(0))
        loadable += 1
    assert loadable >= 5


def test_a_table_cannot_be_loaded():
    g = Graph(16, 16)
    qonnx = g.model(g.conv(g.quant(g.prelu(g.conv(g.pixels, 2), [0.2, -0.2]), 6), 1))
    with pytest.raises(SonoflowError, match=r"both falls and rises.*build without --loadable"):
        lower(qonnx, loadable=True)
