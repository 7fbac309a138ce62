"""`sonoflow search`, with networks and training so small that only the choices mean anything."""

import csv
from dataclasses import replace

import numpy as np
import pytest
from support.training import write_scans
from typer.testing import CliRunner

from sonoflow.board.errors import SonoflowError, UsageError
from sonoflow.cli.main import app
from sonoflow.flow.search import costing, finalists
from sonoflow.flow.search.ancestry import inherited
from sonoflow.flow.search.candidates import LANES, SHIPPED, Candidate, ladder
from sonoflow.flow.search.finalists import FinalistTrainer, TrainedCandidate
from sonoflow.flow.search.goal import Goal
from sonoflow.hw.boards import load_board
from sonoflow.hw.lowering.passes import lower
from sonoflow.hw.lowering.source import load_qonnx
from sonoflow.model.networks import checkpoint
from sonoflow.model.networks.inference import float_enhancer
from sonoflow.model.training.loop import Trainer
from sonoflow.quantize.export import export

GOAL = Goal(load_board("pynq-z2"), (64, 48), 6000, 100)


def run_search(tmp_path, *options):
    data = tmp_path / "scans"
    if not data.exists():
        write_scans(data)
    arguments = ["search", "--board", "pynq-z2", "--data", data, "--out", tmp_path / "best.safetensors"]
    arguments += ["--frame", "64x48", "--steps", "20", "--set", "batch=4", "--set", "patch=32", *options]
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def untrained(tmp_path_factory):
    path = tmp_path_factory.mktemp("search") / "untrained.safetensors"
    checkpoint.write(costing.untrained(Candidate((6, 9, 12), "W5A6")), path)
    return path


def test_a_candidates_arithmetic_is_what_the_compiler_counts(untrained, tmp_path):
    export(untrained, tmp_path / "network.onnx", width=64, height=48)
    counted = lower(load_qonnx(tmp_path / "network.onnx")).useful_macs
    assert counted == Candidate((6, 9, 12), "W5A6").macs * 64 * 48


def test_a_goal_is_met_only_at_a_rate_in_reach_and_within_its_limits(untrained):
    assert GOAL.is_met_by(untrained)
    assert not replace(GOAL, fps=1.1 * GOAL.highest_fps(untrained)).is_met_by(untrained)
    for limit in ({"lut": 2000}, {"dsp": 10}):
        assert not replace(GOAL, limits=replace(GOAL.board.budget, **limit)).is_met_by(untrained)


def test_the_largest_that_fit_are_found_past_a_gap_with_few_questions():
    rungs, asked = ladder("W5A6"), set()

    def fits(candidate):
        asked.add(candidate)
        return rungs.index(candidate) in (*range(40), 41)

    assert costing.largest_that_fit(rungs, fits, 2) == [rungs[41], rungs[39]]
    assert len(asked) < 14
    assert costing.largest_that_fit(rungs, lambda _: False, 2) == []
    assert costing.largest_that_fit(rungs, lambda _: True, 2) == [rungs[-1], rungs[-2]]


def test_a_finalist_gives_way_if_it_outgrows_the_board_or_fails_its_verdict(tmp_path, monkeypatch):
    rungs = ladder("W5A6")[:5]
    trials = [
        TrainedCandidate(candidate, tmp_path / f"trial{n}", [], 60, 0, "")
        for n, candidate in enumerate(rungs)
    ]
    full = {trial.candidate: replace(trial, folder=tmp_path / f"full{n}") for n, trial in enumerate(trials)}
    monkeypatch.setattr(FinalistTrainer, "_train", lambda self, candidate, *_: full[candidate])
    monkeypatch.setattr(finalists, "meets", lambda _, path: path.parent.name not in ("trial0", "full1"))
    monkeypatch.setattr(
        TrainedCandidate, "failure", property(lambda entry: "It harms." * (entry.folder.name == "full2"))
    )

    def full_runs(trials, accept_harm=False):
        runs = FinalistTrainer([GOAL], None, None, tmp_path).full_runs(trials, accept_harm=accept_harm)
        return [run.folder.name for run in runs]

    assert full_runs(trials) == ["full2", "full3"]
    assert full_runs(trials, accept_harm=True) == ["full2"]
    assert full_runs(trials[:2]) == []


def test_a_shipped_network_is_offered_only_where_it_fits():
    assert finalists.shipped_that_fits([replace(GOAL, fps=40_000)]) == "ssc-unet-small"
    assert finalists.shipped_that_fits([replace(GOAL, fps=1e6)]) is None


def test_the_shipped_candidates_are_the_shipped_networks():
    for name, candidate in SHIPPED.items():
        description = checkpoint.describe(checkpoint.locate(name))
        assert description.architecture == candidate.architecture


@pytest.mark.parametrize(
    ("widths", "parent"),
    [((8, 12, 18), "ssc-unet-small"), ((8, 20, 40), "ssc-unet-small"), ((20, 32, 64), "ssc-unet")],
)
def test_a_wider_candidate_starts_by_computing_what_its_parent_does(widths, parent, tmp_path):
    checkpoint.write(inherited(Candidate(widths, "W8A8")), child := tmp_path / "child.safetensors")
    frame = np.random.default_rng(0).normal(100, 30, (48, 64)).clip(0, 255).astype(np.uint8)
    expected = float_enhancer(checkpoint.locate(parent))(frame).astype(int)
    assert checkpoint.describe(child).architecture.widths == widths
    assert np.abs(float_enhancer(child)(frame) - expected).max() <= 1 < np.abs(expected - frame).mean()


def test_a_search_writes_a_failed_winner_only_if_its_harm_is_accepted_and_resumes(tmp_path, monkeypatch):
    monkeypatch.setattr(finalists, "ladder", lambda bits: ladder(bits)[:3] if bits == "W5A6" else [])
    monkeypatch.setattr(finalists, "SHIPPED", {})
    monkeypatch.setattr(finalists, "shipped_that_fits", lambda _: "ssc-unet-small")
    (write_scans(tmp_path / "scans") / "scans.toml").unlink()  # so that no patient is declared
    options = "--fps", "6000", "--also", "32x32@100,dsp=20"
    out, workdir = tmp_path / "best.safetensors", tmp_path / "best.safetensors.run"
    with pytest.raises(
        SonoflowError, match=r"No network .* passed its verdict.*nothing was written.*ssc-unet-small"
    ):
        run_search(tmp_path, *options)
    assert not out.exists()

    monkeypatch.setattr(Trainer, "learn", lambda *_: pytest.fail("It trained again."))
    monkeypatch.setattr(costing, "untrained", lambda _: pytest.fail("It costed a candidate again."))
    output = run_search(tmp_path, *options, "--accept-harm").output
    assert "The winner: 3-6-" in output and output.count("failed its verdict") == 1
    *trials, winner = csv.DictReader((workdir / "search.csv").read_text().splitlines())
    assert {trial["network"] for trial in trials} == {"3-6-9 W5A6", "3-6-12 W5A6"}
    assert winner["network"] == min(trials, key=lambda trial: float(trial["shortfall"]))["network"]
    assert winner["gain_on"] == "training scans" and "held-out patients" not in output
    description = checkpoint.describe(out)
    assert "failed its verdict" in description.history[-1].accepted_harm
    assert winner["network"] == str(Candidate(description.architecture.widths, "W5A6"))
    assert [run.recipe["steps"] for run in description.history[-2:]] == [20, 7]
    assert GOAL.is_met_by(out) and (workdir / "search.png").stat().st_size > 10_000


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        (["--fps", "1e7"], SonoflowError, "No network makes 64×48 at 1e.07 fps on pynq-z2"),
        (["--fps", "6000", "--reserve", "dsp=220,lut=99%"], SonoflowError, "on what is left of pynq-z2"),
        (["--fps", "0"], UsageError, "positive"),
        (["--fps", "60", "--also", "640x480"], UsageError, "Give --also as"),
        (["--fps", "60", "--also", "641x480@60"], UsageError, "The nearest are"),
    ],
)
def test_an_impossible_search_is_refused_before_any_training(tmp_path, options, error, message):
    with pytest.raises(error, match=message):
        run_search(tmp_path, *options)
    assert not list(tmp_path.glob("**/*.safetensors"))


@pytest.mark.parametrize("bits", LANES)
def test_a_ladder_rises_and_fills_the_lanes(bits):
    rungs = ladder(bits)
    assert [rung.macs for rung in rungs] == sorted(rung.macs for rung in rungs) and len(rungs) > 50
    assert not any(width % LANES[bits] for rung in rungs for width in rung.widths)
