"""Which way training takes for each kind of data, and the data that it refuses."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter
from support.training import degrade

from sonoflow.board.errors import SonoflowError, UsageError
from sonoflow.board.metrics import psnr
from sonoflow.model.data.scans import Data, Scan, Unpaired
from sonoflow.model.data.training_set import PoorFit, training_set_of
from sonoflow.model.simulation.display import to_frame
from sonoflow.model.simulation.fit_picture import draw_fit
from sonoflow.model.simulation.probe import Probe
from sonoflow.model.simulation.probe_fitting import fit_probe
from sonoflow.model.training.validation import Validation

RNG = np.random.default_rng(0)
CLEAN = [to_frame(120 + 250 * gaussian_filter(RNG.standard_normal((160, 160)), 5)) for _ in range(24)]
SCANS = [Scan(f"{n}.png", f"p{n}", high) for n, high in enumerate(CLEAN)]


def seen_by(probe):
    """By a simulator that shares no code with the one that is fitted."""
    rng, frames = np.random.default_rng(1), []
    for high in CLEAN:
        scatterers = 10 ** (high / 255 * 55 / 20) * rng.standard_normal((2 * probe.looks, *high.shape))
        echoes = gaussian_filter(scatterers, (0, probe.pulse / 2.355, probe.beam / 2.355))
        grey = 2550 / 55 * np.log10((echoes**2).mean(axis=0))
        frames.append(to_frame(grey - grey.mean() + high.mean()))
    return frames


def training_set(scans=(), frames=(), scale=1):
    unpaired = [Unpaired(f"{n}.png", f"q{n}", low) for n, low in enumerate(frames)]
    return training_set_of(
        Data(list(scans[1:]), unpaired[1:]), Data(list(scans[:1]), unpaired[:1]), scale=scale
    )


@pytest.mark.parametrize(
    ("probe", "scans"), [(Probe(6, 1.9, 1), []), (Probe(4.2, 9.4, 3), SCANS)], ids=["alone", "with scans"]
)
def test_frames_with_no_partners_get_their_own_probe(probe, scans, capsys):
    result = training_set(scans, seen_by(probe))
    fitted = result.probe
    assert (fitted.pulse, fitted.beam) == pytest.approx((probe.pulse, probe.beam), rel=0.2)
    assert abs(fitted.looks - probe.looks) <= probe.looks // 2 and result.fit.misfit < 0.06
    assert "a probe fitted to your frames" in capsys.readouterr().err
    assert result.reference.startswith("simulated pairs, not real ones")
    assert ("smoothed frames" in result.reference) == (not scans)
    assert len(result.training) == 23
    assert all(psnr(trial.input, trial.reference) < 30 for trial in Validation(result).trials)


def test_the_picture_of_a_fit_shows_the_users_pixels_only_when_asked(tmp_path):
    fit = fit_probe(seen_by(Probe(2.4, 4.7, 1)), CLEAN)
    turned = replace(fit, real=fit.real[:, ::-1, ::-1], simulated=fit.simulated[:, ::-1, ::-1])

    def picture(fit, show_scans):
        draw_fit(fit, tmp_path / "fit.png", show_scans=show_scans)
        return np.asarray(Image.open(tmp_path / "fit.png"))

    # Turned round, the windows have other pixels and the same statistics.
    assert np.array_equal(picture(fit, False), picture(turned, False))
    assert not np.array_equal(picture(fit, True), picture(turned, True))


def test_real_pairs_are_never_scored_together_with_simulated_ones():
    pair = replace(SCANS[0], low=CLEAN[0] // 2)
    result = training_set_of(Data([pair, SCANS[2]], []), Data([SCANS[1], pair], []), scale=1)
    assert result.way == "your own pairs, and pairs simulated with random probes"
    assert result.reference == "held-out patients' real pairs"
    (trial,) = Validation(result).trials
    assert np.array_equal(trial.input, pair.low)


def test_a_plain_folder_of_degraded_scans_is_noticed_unless_they_are_called_high_quality():
    degraded = [
        replace(scan, high=degrade(scan.high, np.random.default_rng(n))) for n, scan in enumerate(SCANS)
    ]
    with pytest.raises(UsageError, match=r"as speckled as a handheld's.*folder named low_quality"):
        training_set(degraded)
    assert len(training_set([replace(scan, declared=True) for scan in degraded]).training) == 23


@pytest.mark.parametrize("grey", [0, 90])
def test_blank_images_are_refused_with_the_cause(grey):
    blank = np.full((96, 96), grey, np.uint8)
    with pytest.raises(SonoflowError, match="scans are blank"):
        training_set([replace(scan, high=blank) for scan in SCANS[:4]])
    with pytest.raises(SonoflowError, match="neither black nor flat"):
        training_set(frames=[blank] * 4)


@pytest.mark.parametrize("held_out", [CLEAN[0][:12, :12], 0 * CLEAN[0]], ids=["tiny", "black"])
def test_a_held_out_scan_that_cannot_be_scored_gives_no_held_out_score(held_out, capsys):
    result = training_set([replace(SCANS[0], high=held_out), *SCANS[1:4]])
    assert not result.holds_out and "held-out" not in result.reference
    assert "no held-out score" in capsys.readouterr().err


def test_scans_that_are_all_too_small_are_refused_before_training():
    with pytest.raises(SonoflowError, match="blank, or smaller than 16×16"):
        training_set([replace(scan, high=scan.high[:12, :12], declared=True) for scan in SCANS[:4]])


def test_an_enlarging_network_cannot_learn_from_a_handhelds_frames_alone():
    with pytest.raises(UsageError, match="Add high-quality scans"):
        training_set(frames=CLEAN, scale=4)


def test_frames_that_no_probe_could_give_stop_training(monkeypatch):
    monkeypatch.setattr("sonoflow.model.simulation.probe_fitting.LOOKS", (1,))  # which is quicker
    filtered = [to_frame(gaussian_filter(frame / 1, 6) + frame % 8) for frame in seen_by(Probe(2.4, 4.7, 1))]
    with pytest.raises(PoorFit, match="may have filtered or enlarged them"):
        training_set(SCANS, filtered)
