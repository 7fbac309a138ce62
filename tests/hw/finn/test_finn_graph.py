"""dataflow.onnx as FINN's own tools read and edit it, and folding.json."""

import json
import subprocess
import sys
from dataclasses import fields

import numpy as np
import pytest
from finn.analysis.fpgadataflow.dataflow_performance import dataflow_performance
from finn.analysis.fpgadataflow.exp_cycles_per_layer import exp_cycles_per_layer
from finn.analysis.fpgadataflow.res_estimation import res_estimation
from finn.transformation.general import ApplyConfig
from onnx import helper
from qonnx.core.modelwrapper import ModelWrapper
from qonnx.core.onnx_exec import execute_onnx
from qonnx.custom_op.registry import getCustomOp
from support.cores import build_core
from support.graphs import gated_network, noise
from support.random_graphs import RandomGraph, random_design

from sonoflow.board.errors import SonoflowError
from sonoflow.hw.boards import load_board
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.emit.nodes import write_nodes
from sonoflow.hw.lowering.passes import lower
from sonoflow.hw.ops.core.graph import INPUT
from sonoflow.hw.plan.compiler import Compiler
from sonoflow.hw.plan.design import Design
from sonoflow.hw.plan.folding_file import FoldingFile
from sonoflow.hw.plan.preparation import prepare
from sonoflow.hw.sim.integer import IntegerModel
from sonoflow.hw.sim.simulation import prove

BOARD, FRAME = load_board("pynq-z2"), noise(16, 24)


@pytest.fixture(scope="module")
def lowered():
    return lower(gated_network(16, 24))


@pytest.fixture(scope="module")
def design(lowered):
    """With a matrix unit of each kind."""
    names = [node.name for node in prepare(lowered).nodes if node.op.weight_count]
    solved = json.loads(Compiler(lowered, BOARD, 100).smallest(1e8 / 1500).folding)
    solved[names[0]] = {"PE": 3, "SIMD": 3}
    solved[names[1]] = {
        "implementation": "systolic",
        "PE": 2,
        "SIMD": 4,
        "lanes": 2,
        "steps": 2,
        "in_dsps": 1,
    }
    defaults = solved.pop("Defaults")
    return Compiler(lowered, BOARD, 100).folded_as(FoldingFile("the test's", solved, defaults))


@pytest.fixture
def model(design, tmp_path):
    design.save(tmp_path / "dataflow.onnx")
    return ModelWrapper(str(tmp_path / "dataflow.onnx"))


@pytest.fixture
def reloaded(tmp_path):
    def reloaded(model):
        model.save(str(tmp_path / "edited.onnx"))
        return Design.load(tmp_path / "edited.onnx")

    return reloaded


@pytest.fixture
def folded_as(lowered, tmp_path):
    def folded_as(config, fps=None, board=BOARD):
        (tmp_path / "folding.json").write_text(config if isinstance(config, str) else json.dumps(config))
        return Compiler(lowered, board, 100).folded_as(FoldingFile.read(tmp_path / "folding.json"), fps)

    return folded_as


def rtl_of(design, folder):
    folder.mkdir()
    write_nodes(design.graph, design.family, folder)
    return {file.name: file.read_text() for file in folder.iterdir()}


def executed(model, frame):
    (result,) = execute_onnx(model, {INPUT: np.atleast_3d(frame)[None].astype(np.float32)}).values()
    return result[0].squeeze()


def slowest_with_even_pe(design):
    nodes = [node for node in design.graph.nodes if node.op.weight_count and node.op.pe % 2 == 0]
    return max(nodes, key=lambda node: node.op.cycles)


def test_finns_analyses_read_the_design_that_is_built(design, model):
    ops = {node.name: node.op for node in design.graph.nodes}
    assert model.analysis(exp_cycles_per_layer) == {name: op.cycles for name, op in ops.items()}
    assert model.analysis(dataflow_performance)["max_cycles"] == design.cycles
    estimates = res_estimation(model, BOARD.part).values()
    totals = [sum(each[name] for each in estimates) for name in ("DSP", "LUT", "BRAM_18K", "URAM")]
    assert totals == [design.resources.dsp, design.resources.lut, 2 * design.resources.bram36, 0]


def test_finn_finds_each_stream_as_wide_at_both_ends(model):
    for node in model.graph.node:
        for port, name in enumerate(node.input):
            if source := model.find_producer(name):
                gives, takes = getCustomOp(source), getCustomOp(node)
                assert gives.get_outstream_width() == takes.get_instream_width(port)
                assert gives.get_number_output_values() == np.prod(takes.get_folded_input_shape(port)[:-1])


def test_one_import_teaches_finn_our_nodes_without_loading_torch(design, tmp_path, model):
    program = (
        "import sys, sonoflow.hw.ops.finn_graph; assert 'torch' not in sys.modules\n"
        "from finn.analysis.fpgadataflow.exp_cycles_per_layer import exp_cycles_per_layer\n"
        "from qonnx.core.modelwrapper import ModelWrapper\n"
        "print(max(ModelWrapper('dataflow.onnx').analysis(exp_cycles_per_layer).values()))"
    )
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.split()[-1:] == [str(design.cycles)], done.stderr


def test_finn_still_answers_for_a_node_of_its_own_graphs(model):
    model.analysis(exp_cycles_per_layer)
    domain = model.graph.node[0].domain
    node = getCustomOp(helper.make_node("MVAU_rtl", ["x", "w"], ["y"], domain=domain, PE=8, SIMD=3))
    assert node.dsp_estimation(BOARD.part) == 8 // 4 * 3


@pytest.mark.parametrize("seed", range(8))
def test_any_design_is_executed_and_read_back_whole(seed, tmp_path):
    random = RandomGraph(seed)
    design, frame = random_design(lower(random.model()), seed), random.frame(0)
    design.save(tmp_path / "dataflow.onnx")
    result = executed(ModelWrapper(str(tmp_path / "dataflow.onnx")), frame)
    np.testing.assert_array_equal(result, IntegerModel(design.graph)(frame).squeeze())
    for saved, read in zip(
        design.graph.nodes, Design.load(tmp_path / "dataflow.onnx").graph.nodes, strict=True
    ):
        for field in fields(saved.op):
            assert np.array_equal(getattr(saved.op, field.name), getattr(read.op, field.name)), field.name


def test_an_edited_weight_is_computed_and_built(design, model, reloaded, tmp_path):
    node = slowest_with_even_pe(design)
    model.set_initializer(f"{node.name}_weights", -model.get_initializer(f"{node.name}_weights"))
    edited = reloaded(model)
    np.testing.assert_array_equal(IntegerModel(edited.graph)(FRAME), executed(model, FRAME))
    assert (IntegerModel(edited.graph)(FRAME) != IntegerModel(design.graph)(FRAME)).any()
    before, after = rtl_of(design, tmp_path / "a"), rtl_of(edited, tmp_path / "b")
    changed = [name for name in before if before[name] != after[name]]
    assert changed and all(f"{node.name}_memory" in name for name in changed)


def test_half_the_pe_gives_a_slower_core_that_is_exact(design, model, reloaded, folded_as, lowered, tmp_path):
    node, config = slowest_with_even_pe(design), json.loads(design.folding)
    config[node.name]["PE"] //= 2
    halved, by_finn = folded_as(config), model.transform(ApplyConfig(config), cleanup=False)
    assert rtl_of(reloaded(by_finn), tmp_path / "a") == rtl_of(halved, tmp_path / "b")

    built = build_core(halved, tmp_path)
    run = prove(built.graph, built.rtl, built.simulator, [noise(16, 24, seed) for seed in range(4)])
    np.testing.assert_array_equal(run.outputs[0], IntegerModel(lowered)(noise(16, 24, 0)))
    assert run.cycles_per_frame == pytest.approx(by_finn.analysis(exp_cycles_per_layer)[node.name], rel=0.05)
    assert run.cycles_per_frame > 1.3 * design.cycles


@pytest.mark.parametrize(
    ("op_type", "edit", "message"),
    [
        ("MVAU_rtl", {"PE": 1000}, "PE is 1000, and must divide"),
        ("MVAU_rtl", {"MW": 1000}, "MW is 1000, where its other attributes make it"),
        ("MVAU_rtl", {"ram_style": "ultra"}, "has a bad style"),
        ("MVAU_rtl", lambda weights: weights + 1000, "its weights must lie from"),
        ("MVAU_rtl", lambda weights: weights + 0.5, "must hold integers"),
        ("MVAU_rtl", lambda weights: weights[1:], "in the shape"),
        ("Thresholding_rtl", lambda thresholds: thresholds[:, ::-1], "must rise"),
    ],
)
def test_an_edit_that_cannot_be_built_is_refused(model, reloaded, op_type, edit, message):
    node = model.get_nodes_by_op_type(op_type)[0]
    if callable(edit):
        model.set_initializer(node.input[1], edit(model.get_initializer(node.input[1])))
    else:
        getCustomOp(node).set_nodeattr(*next(iter(edit.items())))
    with pytest.raises(SonoflowError, match=message):
        reloaded(model)


def test_a_designs_own_folding_gives_the_same_rtl(design, folded_as, tmp_path):
    assert rtl_of(folded_as(design.folding), tmp_path / "a") == rtl_of(design, tmp_path / "b")


def test_defaults_apply_by_op_type_and_the_rest_stays_unfolded(folded_as):
    folding = json.loads(folded_as({"Defaults": {"ram_style": ["block", ["MVAU_rtl"]]}}).folding)
    matrices = [entry for name, entry in folding.items() if name.endswith("matrix")]
    assert {(each["PE"], each["SIMD"], each["ram_style"]) for each in matrices} == {(1, 1, "block")}
    assert {entry["ram_style"] for name, entry in folding.items() if name.endswith("lines")} == {
        "distributed"
    }


@pytest.mark.parametrize("op_types", ["all", ["MVAU_rtl"]])
def test_defaults_choose_the_implementation_too(folded_as, op_types):
    design = folded_as({"Defaults": {"implementation": ["systolic", op_types]}})
    assert {node.op.kind for node in design.graph.nodes if node.op.weight_count} == {"systolic"}


@pytest.mark.parametrize(
    ("kind", "entry", "message"),
    [
        (
            "matrix",
            {"PE": 0},
            r"matrix \(layer .*\) cannot be built: PE is 0, and must divide its \d+ output",
        ),
        ("matrix", {"SIMD": 10**9}, "SIMD is 1000000000, and must be from 1 to its 9 inputs"),
        ("matrix", {"SIMD": 4, "lanes": 3}, "lanes is 3, and must divide both"),
        ("matrix", {"pixels": 2}, "pixels is 2, and at this PE and SIMD may be 1"),
        ("matrix", {"PE": "2"}, "must be a count"),
        ("matrix", {"PE": 1.5}, r"because of PE of n\d+_matrix"),
        ("matrix", {"ram_style": "ultra"}, "may be distributed, block"),
        ("matrix", {"MW": 3}, "has no 'MW' to set, but only PE, SIMD"),
        ("matrix", {"implementation": "systolic", "steps": 2}, "steps is 2, and must divide SIMD 1"),
        ("matrix", {"implementation": "systolic", "in_dsps": 2}, "in_dsps is 2, and a step has only 1"),
        ("matrix", {"implementation": "systolic", "pixels": 3}, "pixels is 3"),
        ("lines", {"SIMD": 7}, "SIMD is 7, and may be 1"),
        ("lines", {"implementation": "hls"}, "may be lines or widewindow"),
    ],
)
def test_a_folding_that_cannot_be_is_refused(design, folded_as, kind, entry, message):
    name = next(name for name in json.loads(design.folding) if name.endswith(kind))
    with pytest.raises(SonoflowError, match=message):
        folded_as({name: entry})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{", "is not JSON"),
        ("[]", "is not a folding"),
        ('{"Defaults": {"PE": 1}}', "is not a folding"),
        ('{"Defaults": {"Pe": [2, "all"]}}', "sets 'Pe' to 2 for 'all', which fits no node"),
        ('{"Defaults": {"PE": [1, ["MVAU"]]}}', "fits no node of this network. These have PE: MVAU_rtl"),
        ('{"Defaults": {"PE": [1, "MVAU_rtl_"]}}', "fits no node"),
        ('{"Defaults": {"implementation": ["sistolic", "all"]}}', "fits no node"),
        ('{"MVAU_hls_0": {"PE": 2}}', "'MVAU_hls_0', which is no node of this network"),
    ],
)
def test_a_file_that_is_no_folding_of_this_network_is_refused(folded_as, text, message):
    with pytest.raises(SonoflowError, match=message):
        folded_as(text)


def test_a_folding_is_held_to_the_rate_and_the_budget(design, folded_as):
    with pytest.raises(
        SonoflowError, match=r"makes [\d.]+ fps \(calculated\), not 1e\+06. Its slowest node is n"
    ):
        folded_as(design.folding, fps=1e6)
    with pytest.raises(SonoflowError, match=r"does not fit .* DSPs where the budget is 2"):
        folded_as(design.folding, board=BOARD.reserving(Resources(dsp=218)))
