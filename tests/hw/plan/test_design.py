"""A finished design: read back from a file, with other weights, and priced."""

from dataclasses import dataclass

import numpy as np
import pytest
from support.graphs import gated_network, noise, skip_network

from sonoflow.board.errors import SonoflowError
from sonoflow.hw.backends.cost_fit import errors, fit_prices, samples_of
from sonoflow.hw.boards import load_board
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.emit.nodes import write_nodes
from sonoflow.hw.lowering.passes import lower
from sonoflow.hw.ops.core.operator import Operator
from sonoflow.hw.ops.core.prices import PRICES
from sonoflow.hw.ops.core.tensor import Tensor
from sonoflow.hw.plan.compiler import Compiler
from sonoflow.hw.plan.design import Design
from sonoflow.hw.sim.integer import IntegerModel

FRAME = noise(16, 24)


def compiled(lowered):
    return Compiler(lowered, load_board("pynq-z2"), 100).smallest(1e8 / 1500)


def files_of(design, folder):
    folder.mkdir()
    write_nodes(design.graph, design.family, folder)
    return {file.name: file.read_text() for file in folder.iterdir()}


@pytest.fixture(scope="module")
def trainings():
    return [lower(gated_network(16, 24, seed), loadable=True) for seed in (0, 1)]


def test_a_saved_design_gives_the_same_rtl(trainings, tmp_path):
    design = compiled(trainings[0])
    design.save(tmp_path / "design.onnx")
    loaded = Design.load(tmp_path / "design.onnx")
    assert files_of(loaded, tmp_path / "a") == files_of(design, tmp_path / "b")
    assert (loaded.cycles, loaded.bus, loaded.graph.signature) == (
        design.cycles,
        design.bus,
        design.graph.signature,
    )


def test_a_graph_of_an_older_build_is_refused_with_the_remedy(tmp_path):
    skip_network(16, 24).save(str(tmp_path / "dataflow.onnx"))
    with pytest.raises(SonoflowError, match="Run its build again"):
        Design.load(tmp_path / "dataflow.onnx")


def test_two_trainings_differ_only_in_their_memory_files(trainings, tmp_path):
    first, second = (files_of(compiled(lowered), tmp_path / str(n)) for n, lowered in enumerate(trainings))
    assert first.keys() == second.keys()
    assert {name.rpartition(".")[2] for name in first if first[name] != second[name]} == {"dat"}


def test_a_presets_words_carry_another_training_whole(trainings):
    design = compiled(trainings[0])
    loaded = design.graph.with_preset_words(design.with_constants_of(trainings[1]).graph.preset_words())
    np.testing.assert_array_equal(IntegerModel(loaded)(FRAME), IntegerModel(trainings[1])(FRAME))
    assert not np.array_equal(IntegerModel(loaded)(FRAME), IntegerModel(design.graph)(FRAME))


def test_the_constants_of_another_shape_are_refused(trainings):
    with pytest.raises(SonoflowError, match="needs other hardware"):
        compiled(trainings[0]).with_constants_of(lower(skip_network(16, 24), loadable=True))


def test_an_operator_without_a_cost_cannot_be_made():
    @dataclass(frozen=True, eq=False, kw_only=True)
    class Free(Operator):
        def compute(self, *inputs):
            return inputs[0]

    with pytest.raises(TypeError, match="cost"):
        Free(inputs=(Tensor(1, 1, 1),), output=Tensor(1, 1, 1))


def test_the_fit_finds_prices_that_have_changed(trainings):
    design = compiled(trainings[0])
    dearer = {
        node.name: node.op.cost("zynq7") + Resources(lut=node.op.logic().lut) for node in design.graph.nodes
    }
    samples = [sample for sample in samples_of(design, dearer) if sample.kind == "lines"]
    fitted = fit_prices(samples)
    assert errors(samples, PRICES)["lines"] > 0.2 and errors(samples, fitted)["lines"] < 0.02
    assert fitted["threshold"] == PRICES["threshold"]
