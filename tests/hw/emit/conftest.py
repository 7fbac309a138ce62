import pytest
from support.cores import build_core, design_for
from support.graphs import Graph, gated_network

from sonoflow.hw.emit.shell import Shell


@pytest.fixture(scope="session")
def video_core(tmp_path_factory):
    """A loadable core with STRENGTH, for 58×21 video, with a network of 64×24."""
    shell = Shell("video", pixels_per_beat=2, loadable=True, frame=(58, 21))
    design = design_for(gated_network(24, 64), 10_000, shell=shell)
    return build_core(design, tmp_path_factory.mktemp("video"), shell)


@pytest.fixture(scope="session")
def colour_enlarger(tmp_path_factory):
    """A loadable core with no STRENGTH: from 13×7 in three channels to twice that in two."""
    shell = Shell("video", loadable=True, frame=(13, 7))
    g = Graph(8, 14, channels=3)
    design = design_for(g.model(g.depth_to_space(g.conv(g.pixels, 8, 1))), 3_000, shell=shell)
    return build_core(design, tmp_path_factory.mktemp("enlarger"), shell)


@pytest.fixture(scope="session")
def deep_core(tmp_path_factory):
    """12 bits and a mask, with two pixels in a beat."""
    shell = Shell("video", pixels_per_beat=2, frame=(38, 19), pixel_bits=12, mask=True)
    design = design_for(gated_network(20, 38), 10_000, shell=shell)
    return build_core(design, tmp_path_factory.mktemp("deep"), shell)


@pytest.fixture(params=["video_core", "colour_enlarger"])
def any_video_core(request):
    return request.getfixturevalue(request.param)
