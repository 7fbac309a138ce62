import re
import subprocess
import sys
import textwrap

import numpy as np
import pytest
import typer
from PIL import Image
from support.media import save_image
from support.training import declare_patients, smooth_scans, write_scans

from sonoflow.board.errors import SonoflowError, UsageError
from sonoflow.cli.quantize import quantize
from sonoflow.cli.train import train
from sonoflow.model.data.dataset import load_split
from sonoflow.model.networks.checkpoint import describe, locate, read
from sonoflow.model.simulation.probe import TYPICAL_PROBE

QUICK = ["--steps", "3", "--set", "batch=4", "--set", "patch=32"]


@pytest.fixture
def data(tmp_path):
    return write_scans(tmp_path / "my scans")


@pytest.fixture(autouse=True)
def no_verdict(request, monkeypatch):
    """Measuring a verdict takes longer than these runs do."""
    if "verdict" not in request.node.name:
        monkeypatch.setattr("sonoflow.flow.scoring.verdict.verdict_on", lambda _: None)


def call(command, *arguments):
    app = typer.Typer()
    app.command()(command)
    app([*QUICK, *map(str, arguments)], standalone_mode=False)


def test_train_then_quantize_keeps_the_float_weights(tmp_path, data, capsys):
    first, second = tmp_path / "new/float.safetensors", tmp_path / "int.safetensors"
    call(train, "--data", data, "--out", first, "--model", "unet", "--widths", "3-6-9", "--seed", 5)
    call(quantize, "--data", data, "--out", second, "--model", first, "--bits", "W4A7")
    description = describe(second)
    assert (description.name, description.architecture.widths) == ("unet", (3, 6, 9))
    assert description.bits["bottleneck.0"] == 4
    assert [run.recipe["seed"] for run in description.history] == [5, 1]
    np.testing.assert_equal(read(second).float_weights, read(first).float_weights)
    *_, printed = re.findall(r"where the input has ([\d.]+) dB", capsys.readouterr().out)
    assert float(printed) == pytest.approx(description.history[-1].input_psnr, abs=0.006)


def test_a_checkpoint_s_stand_in_stays_held_out_in_its_later_runs(tmp_path, capsys):
    def held_out(command, *arguments):
        call(command, "--data", tmp_path / "data", *arguments)
        return set(capsys.readouterr().err.split("images, from ")[-1].split(".")[0].split(", "))

    first, second, third = (tmp_path / name for name in ("first", "second", "third"))
    write_scans(tmp_path / "data")
    (stand_in,) = held_out(train, "--out", first, "--model", "unet", "--widths", "3-6-9")
    save_image(tmp_path / "data/patient4.png", smooth_scans(1, seed=1)[0].high)  # in the held-out tenth
    assert held_out(train, "--out", second, "--model", first) == {stand_in, "patient 4"}
    assert held_out(quantize, "--out", third, "--model", second) == {stand_in, "patient 4"}


@pytest.mark.parametrize("side", ["high_quality", "low_quality"])
def test_undeclared_patients_are_all_trained_on_and_nothing_is_called_held_out(
    side, tmp_path, capsys, monkeypatch
):
    monkeypatch.setattr("sonoflow.model.training.supervisor.FEWEST_STEPS_TO_CHOOSE", 3)
    for scan in smooth_scans(4):
        low = TYPICAL_PROBE.scan(scan.high, np.random.default_rng(0))
        save_image(tmp_path / f"data/{side}/{scan.name}.png", low if side == "low_quality" else scan.high)
    call(
        train,
        "--data",
        tmp_path / "data",
        "--out",
        tmp_path / "out",
        "--model",
        "ssc-unet-small",
        "--pretrained",
    )
    printed = "".join(capsys.readouterr())
    assert (
        "For training: 4 images" in printed and "[patients]" in printed and "dB on training scans" in printed
    )
    assert not re.search("(?<!no )held.out|validation", printed.replace(str(tmp_path), ""), re.IGNORECASE)
    run = describe(tmp_path / "out").history[-1]
    assert run.gain_db is None and run.sides["trained"] and not run.sides["held_out"]


def test_a_run_that_is_too_short_ends_with_its_failed_verdict(tmp_path, data, capsys):
    call(train, "--data", data, "--out", tmp_path / "out", "--widths", "3-6-9")
    printed = capsys.readouterr().out
    assert "failed its verdict" in printed and "a build will not deploy it" in printed


def test_quantizing_again_keeps_a_checkpoints_bits(tmp_path, data):
    first, second = tmp_path / "first", tmp_path / "second"
    call(quantize, "--data", data, "--out", first, "--model", "ssc-unet-small", "--bits", "W4A4")
    call(quantize, "--data", data, "--out", second, "--model", first, "--layer-bits", "encoded.0=8")
    assert describe(second).bits == describe(first).bits | {"encoded.0": 8}


def test_a_handhelds_frames_alone_train_on_a_fitted_probe_and_say_so(tmp_path, capsys):
    for scan in smooth_scans(4):
        low = TYPICAL_PROBE.scan(scan.high, np.random.default_rng(0))
        save_image(tmp_path / f"data/low_quality/{scan.name}.png", low)
    declare_patients(tmp_path / "data", "*/{patient}.png")
    call(
        train,
        "--data",
        tmp_path / "data",
        "--out",
        tmp_path / "out",
        "--model",
        "ssc-unet-small",
        "--pretrained",
    )
    printed = capsys.readouterr().out
    assert "a probe fitted to your frames" in printed and "simulated pairs, not real ones" in printed
    assert (tmp_path / "out.run/probe-fit.png").exists()
    recorded = describe(tmp_path / "out").history[-1].probe  # three tiny frames give only its rough shape
    assert 1.2 < recorded["pulse"] < 3.2 < recorded["beam"] < 7


def test_pretrained_starts_from_the_shipped_weights(tmp_path, data):
    call(train, "--data", data, "--out", tmp_path / "out", "--pretrained")
    ours, shipped = (
        read(path).float_weights["bottleneck.0.weight"] for path in (tmp_path / "out", locate("ssc-unet"))
    )
    assert np.corrcoef(ours.ravel(), shipped.ravel())[0, 1] > 0.9


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--model", "resnet"], "neither a file nor a shipped model"),
        (["--widths", "wide"], "as in 12-24-36"),
        (["--pretrained", "--widths", "3-6-9"], "cannot change it"),
        (["--steps", "0"], "steps must be positive"),
        (["--set", "speed=2"], "no setting speed"),
        (["--set", "l1=lots"], "l1=lots: Input should be a valid number"),
        (["--set", "patch=50"], "multiple of 8"),
        (["--set", "clean_share=2"], "at most 1"),
    ],
)
def test_mistakes_are_refused_before_anything_is_written(tmp_path, data, arguments, message):
    with pytest.raises(UsageError, match=message):
        call(train, "--data", data, "--out", tmp_path / "out", *arguments)
    assert list(tmp_path.iterdir()) == [data]


def test_a_scan_is_never_overwritten(data):
    with pytest.raises(UsageError, match="so it stays"):
        call(train, "--data", data, "--out", data / "p0.png")


def test_two_processes_under_torchrun_learn_one_network(tmp_path, data):
    script = """
        import os, numpy, typer
        from sonoflow.cli.train import train
        from sonoflow.model.training.loop import Trainer

        def recorded(trainer, batch, learn=Trainer.learn):
            learn(trainer, batch)
            networks = (trainer.generator, trainer.discriminator)
            weights = [t.numpy().ravel() for network in networks for t in network.state_dict().values()]
            numpy.savez(os.environ["RANK"], weights=numpy.concatenate(weights), batch=batch.low)

        Trainer.learn = recorded
        typer.run(train)
    """
    (tmp_path / "script.py").write_text(textwrap.dedent(script))
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    command = [*torchrun, "--nproc-per-node=2", "script.py", "--data", data, "--out", "out", *QUICK]
    printed = subprocess.check_output(command, cwd=tmp_path, text=True, timeout=300)
    leader, follower = np.load(tmp_path / "0.npz"), np.load(tmp_path / "1.npz")
    assert not np.array_equal(leader["batch"], follower["batch"])
    assert np.array_equal(leader["weights"], follower["weights"])
    assert printed.count("Wrote out") == 1
    assert describe(tmp_path / "out").name == "ssc-unet"


def test_a_run_inside_its_data_resumes_and_never_learns_from_its_own_pictures(data, capsys):
    for _ in range(2):
        call(train, "--data", data, "--out", data / "out.safetensors")
    assert "Resuming from step 3 of 3" in capsys.readouterr().out


def test_a_changed_held_out_scan_starts_a_new_run(tmp_path, data, capsys):
    call(train, "--data", data, "--out", tmp_path / "out")
    held_out = data / load_split([data])[1].scans[0].name
    Image.open(held_out).rotate(180).save(held_out)
    call(train, "--data", data, "--out", tmp_path / "out")
    assert "Resuming" not in capsys.readouterr().out


def test_a_damaged_file_fails_the_command_only_after_the_training(tmp_path, data):
    (data / "bad.png").touch()
    with pytest.raises(SonoflowError, match="Skipped 1 "):
        call(train, "--data", data, "--out", tmp_path / "out")
    assert describe(tmp_path / "out").name == "ssc-unet"


def test_an_enlarging_network_does_not_mind_unrelated_pairs(tmp_path):
    for scan in write_scans(tmp_path / "high_quality").glob("*.png"):
        save_image(tmp_path / "low_quality" / scan.name, np.full_like(Image.open(scan), 9))
    call(train, "--data", tmp_path, "--out", tmp_path / "out", "--model", "rdc-gan")
    assert describe(tmp_path / "out").scale == 4
