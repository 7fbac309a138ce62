from dataclasses import replace

import numpy as np
import pytest
from support.graphs import Graph, noise

from sonoflow.board.tiling import tiled
from sonoflow.hw.lowering.passes import lower
from sonoflow.hw.sim.integer import IntegerModel


def thirds_then_halves(g):
    larger = g.depth_to_space(g.activation(g.conv(g.pixels, 9)), 3)
    return g.conv_transpose(g.activation(g.conv(larger, 2, stride=2)), 1)


def a_half_beside_a_third(g):
    half, third = (g.resize(g.conv(g.pixels, 1, stride=factor), factor) for factor in (2, 3))
    return g.add(half, third)


def a_row_then_a_column(g):
    return g.conv(g.activation(g.conv(g.pixels, 2, (1, 7))), 1, (7, 1))


def padded_once_for_two_layers(g):
    first = g.conv(g.pad(g.pixels, [3] * 4, "reflect"), 2, pads=[0] * 4)
    return g.conv(g.activation(first), 1, dilation=2, pads=[0] * 4)


def half_a_pixel_ahead(g):
    return g.conv(g.resize(g.pixels), 1, 2)


def bilinear(g):
    return g.resize(g.average_pool(g.pixels), mode="linear")


@pytest.mark.parametrize(
    ("network", "alignment", "halo"),
    [
        (thirds_then_halves, 2, 2),
        (a_half_beside_a_third, 6, 3),
        (a_row_then_a_column, 1, 3),
        (padded_once_for_two_layers, 1, 3),
        (half_a_pixel_ahead, 1, 1),
        (bilinear, 2, 2),
    ],
)
def test_tiled_equals_whole_only_with_the_halo(network, alignment, halo):
    g = Graph(24, 24)
    lowered, image = lower(g.model(network(g))), noise(66, 90)
    exact, geometry = IntegerModel(lowered), lowered.geometry
    assert (geometry.alignment, geometry.halo) == (alignment, halo)
    np.testing.assert_array_equal(tiled(image, geometry, exact), exact(image))
    assert (tiled(image, replace(geometry, halo=0), exact) != exact(image)).any()
