import json
from dataclasses import replace

import numpy as np
import pytest
import torch
import typer
from PIL import Image
from scipy.ndimage import gaussian_filter
from skimage.metrics import peak_signal_noise_ratio
from support.training import declare_patients
from typer.testing import CliRunner

from sonoflow.board.errors import SonoflowError, UsageError
from sonoflow.cli.study import study
from sonoflow.model.networks.inference import weights_of
from sonoflow.model.study import cross_validation, methods
from sonoflow.model.study.cross_validation import Row
from sonoflow.model.study.results import markdown_table
from sonoflow.model.study.rivals import SRCNN, SRResNet
from sonoflow.model.training import loop, supervisor


@pytest.fixture
def scans(tmp_path):
    """Two scans each of two patients."""
    rng = np.random.default_rng(0)
    for name in ("anna_1", "anna_2", "ben_1", "ben_2"):
        high = 120 + 200 * gaussian_filter(rng.standard_normal((64, 64)), 3)
        for side, image in (("high_quality", high), ("low_quality", high + rng.normal(0, 6, high.shape))):
            (tmp_path / "scans" / side).mkdir(parents=True, exist_ok=True)
            Image.fromarray(image.clip(0, 255).astype(np.uint8)).save(
                tmp_path / "scans" / side / f"{name}.png"
            )
    declare_patients(tmp_path / "scans")
    return tmp_path / "scans"


@pytest.fixture(autouse=True)
def no_curves(monkeypatch):
    """Drawing a run's curves takes longer than these runs do."""
    monkeypatch.setattr(supervisor, "draw_curves", lambda *_: None)


@pytest.fixture
def fits(monkeypatch):
    """Each run's network, and the patients that it trained on and held out."""
    calls = []

    def watched(network, training_set, **options):
        trained, held_out = (
            {scan.patient for scan in side} for side in (training_set.training, training_set.validation)
        )
        calls.append((network, trained, held_out))
        return loop.fit(network, training_set, **options)

    monkeypatch.setattr(cross_validation, "fit", watched)
    return calls


def distinct_weights(fits):
    """Two steps are too few for every ablation to change a pixel, but each must change the weights."""
    return {b"".join(w.tobytes() for w in weights_of(network).values()) for network, _, _ in fits}


def run(paper, scans, out):
    app = typer.Typer()
    app.command()(study)
    budget = ["--folds", "2", "--steps", "2", "--set", "patch=32", "--set", "batch=2"]
    CliRunner().invoke(app, [paper, "--data", str(scans), "--out", str(out), *budget], catch_exceptions=False)
    return json.loads((out / "results.json").read_text())["folds"]


def test_the_enhancement_study_holds_patients_out_and_resumes(scans, tmp_path, fits, monkeypatch):
    steps, learn = [], loop.Trainer.learn

    def interrupted_once(trainer, batch):
        steps.append(trainer.step)
        if len(steps) == 7:
            raise InterruptedError
        learn(trainer, batch)

    monkeypatch.setattr(loop.Trainer, "learn", interrupted_once)
    with pytest.raises(InterruptedError):
        run("ssc-unet", scans, tmp_path / "out")
    results = run("ssc-unet", scans, tmp_path / "out")

    assert len(steps) == 1 + 5 * 2 * 2  # the interruption, and each step of each run once
    assert all(len(trained) == len(held_out) == 1 and trained != held_out for _, trained, held_out in fits)
    assert len(results) == 6 and len(distinct_weights(fits[-10:])) == 10
    files = (sorted((scans / side).iterdir()) for side in ("high_quality", "low_quality"))
    expected = [
        peak_signal_noise_ratio(*map(np.array, map(Image.open, pair))) for pair in zip(*files, strict=True)
    ]
    assert np.mean([fold["psnr"] for fold in results["Input"]]) == pytest.approx(np.mean(expected))
    assert "gCNR" in (tmp_path / "out/table.md").read_text()
    assert Image.open(tmp_path / "out/line-profile.png").size == (800, 400)


def test_the_enlargement_study_scores_rivals_and_ablations(scans, tmp_path, fits):
    results = run("rdc-gan", scans, tmp_path / "out")
    assert list(results)[:4] == ["Bicubic", "SRCNN", "SRGAN", "RDC-GAN"]
    assert len(distinct_weights(fits)) == 2 * (len(results) - 1) == 18


def test_a_study_of_undeclared_patients_is_refused_with_a_scans_toml(scans, tmp_path):
    (scans / "scans.toml").unlink()
    with pytest.raises(SonoflowError, match=r"(?s)needs every scan's patient.*\[patients\].*anna, ben"):
        run("ssc-unet", scans, tmp_path / "out")


def test_a_folder_of_other_files_is_left_alone(scans, tmp_path):
    (tmp_path / "table.md").write_text("mine")
    with pytest.raises(UsageError, match="new or empty folder"):
        run("ssc-unet", scans, tmp_path)
    assert (tmp_path / "table.md").read_text() == "mine"


def test_the_table_gives_the_mean_and_deviation_of_the_folds():
    table = markdown_table([Row("Input", [{"psnr": 20}, {"psnr": 22}, {"psnr": 24}])])
    assert table == "| method | PSNR, dB |\n| --- | --- |\n| Input | 22.00 ± 2.00 |\n"


def test_the_rivals_have_their_published_sizes():
    def kernel_weights(network):
        return sum(parameter.numel() for parameter in network.parameters() if parameter.ndim == 4)

    assert kernel_weights(SRCNN()) == 8032
    assert kernel_weights(SRResNet(64, 16)) == pytest.approx(1.52e6, rel=0.01)


def test_the_paper_recipe_enlarges_with_no_bicubic_bypass_and_the_seed_decides_the_weights():
    recipe = methods.study_recipe("rdc-gan", "paper")
    method = next(each for each in methods.enlargement_methods(recipe, "paper") if each.name == "RDC-GAN")
    network = method.untrained()
    assert len(network.blocks) == 20
    assert network(torch.zeros(1, 1, 3, 5)).shape == (1, 1, 12, 20)
    assert torch.equal(method.untrained().first.weight, network.first.weight)
    reseeded = replace(method, recipe=replace(recipe, seed=1))
    assert not torch.equal(reseeded.untrained().first.weight, network.first.weight)
