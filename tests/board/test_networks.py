"""The deployed driver and its notebook, on a loadable core and on one that turns colour into classes."""

import shutil

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support.cores import build_core, design_for
from support.deployed import deployed, run_notebook, scan_crops
from support.graphs import Graph, gated_network, noise
from support.on_pynq import run_checks
from support.retrained import retrained

from sonoflow.board.deployment import TestFrame, save_frames
from sonoflow.board.errors import SonoflowError
from sonoflow.board.strength import blend
from sonoflow.board.tiling import tiled
from sonoflow.flow.engines.on_board import open_board
from sonoflow.hw.emit.shell import Shell
from sonoflow.hw.sim.integer import IntegerModel


@pytest.fixture(scope="module")
def loadable(tmp_path_factory):
    """The build, and the integer model of the training in its presets/other.preset."""
    shell = Shell(loadable=True)
    built = build_core(
        design_for(gated_network(24, 32), 4_000, shell=shell), tmp_path_factory.mktemp("core"), shell
    )
    build, other = deployed(tmp_path_factory.mktemp("build"), built, "pynq-z2"), retrained(built, "other")
    other.preset.save(build / "deploy/presets/other.preset")
    exact, (frame,) = IntegerModel(other.graph), scan_crops(24, 32, 1)
    assert not np.array_equal(exact(frame), built.exact(frame))
    (build / "deploy/other").mkdir()
    shutil.copy(build / "deploy/manifest.json", build / "deploy/other")
    save_frames(build / "deploy/other", [TestFrame(frame, exact(frame), exact(frame))] * 3, [])
    return build, built.core.geometry, exact


@pytest.fixture(scope="module")
def segmenter(tmp_path_factory):
    g = Graph(16, 24, channels=3)
    classes = g.node("ArgMax", [g.conv(g.pixels, 3, bias=False)], axis=1, keepdims=1)
    built = build_core(design_for(g.model(classes, normalise=False), 4_000), tmp_path_factory.mktemp("core"))
    frames = [noise(16, 24, seed, channels=3) for seed in range(2)]
    tests = [TestFrame(frame, built.exact(frame), built.exact(frame)) for frame in frames]
    for test in tests:
        test.floating[:2] = (test.floating[:2] + 1) % 3  # an eighth of the rows
    return deployed(tmp_path_factory.mktemp("build"), built, "pynq-z2", test_frames=tests, cine=frames), built


def test_the_checks_of_strength_and_presets_pass(loadable):
    run_checks(loadable[0], "settings")


def test_after_a_preset_the_output_is_that_of_its_own_network(loadable):
    build, geometry, exact = loadable
    (image,) = scan_crops(30, 50, 1)
    with open_board(
        build, virtual=True, strength=0.75, preset=build / "deploy/presets/other.preset"
    ) as enhance:
        assert_array_equal(enhance(image), blend(image, tiled(image, geometry, exact), 192))


def test_the_notebook_moves_the_strength_and_switches_presets(loadable, tmp_path):
    *_, strength, presets = run_notebook(loadable[0], tmp_path)
    assert "strength 0.5" in strength and "data:image/png" in strength
    assert "built.preset" in presets and "other.preset" in presets


def test_a_colour_image_of_any_size_gives_its_class_map(segmenter):
    build, built = segmenter
    image = noise(21, 30, channels=3)
    with open_board(build, virtual=True) as enhance:
        assert_array_equal(classes := enhance(image), tiled(image, built.core.geometry, built.exact))
        assert classes.shape == (21, 30) and len(np.unique(classes)) > 1
        with pytest.raises(SonoflowError, match="H×W×3"):
            enhance(image[..., 0])


def test_the_notebook_and_the_self_test_score_a_class_map_by_agreement(segmenter, tmp_path):
    _, self_test, _, _, comparison, *_ = run_notebook(segmenter[0], tmp_path)
    assert "same class in 87.50%" in self_test and "same class in 87.50%" in comparison


@pytest.mark.parametrize("setting", ["strength", "preset"])
def test_a_core_without_a_setting_refuses_it(segmenter, tmp_path, setting):
    options = {setting: {"strength": 0.5, "preset": tmp_path / "any.preset"}[setting]}
    with pytest.raises(
        SonoflowError, match={"strength": "no strength to set", "preset": "weights are fixed"}[setting]
    ):
        open_board(segmenter[0], virtual=True, **options).__enter__()
