import json

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from sonoflow.board.errors import SonoflowError, UsageError
from sonoflow.model.data.dataset import load_data
from sonoflow.model.simulation.phantoms import imaging
from sonoflow.model.simulation.phantoms.imaging import REACH, SIZE, Scanner
from sonoflow.model.simulation.phantoms.pairs import load_phantoms, save_phantoms, simulate
from sonoflow.model.simulation.phantoms.score import score


@pytest.fixture(scope="module")
def phantoms():
    return [simulate(index, seed=7) for index in range(5)]


def test_the_convolutions_agree_with_pymusts_own_image_of_a_cluster():
    rng, scanner = np.random.default_rng(0), Scanner(5, 64)
    rows, columns = (
        rng.choice(np.arange(90, 110), 12, replace=False),
        rng.integers(-5, 6, 12),
    )  # between two depths
    strengths = rng.normal(size=12)
    reflectors = np.stack([rows, columns, strengths], 1)
    direct = imaging.plane_wave_image(scanner, reflectors, np.arange(80.0, 120), np.arange(-20.0, 20))
    scatterers = np.zeros((SIZE + 2 * REACH[0], SIZE + 2 * REACH[1]), np.complex64)
    scatterers[REACH[0] + rows, REACH[1] + 128 + columns] = strengths
    ours = imaging.echo(scanner, scatterers)[80:120, 108:148]
    assert np.corrcoef(abs(ours).ravel(), abs(direct).ravel())[0, 1] > 0.98


def test_speckle_is_rayleigh_and_equally_bright_at_every_depth():
    medium = imaging.Medium(np.full((SIZE, SIZE), 0.05), np.zeros((SIZE, SIZE)))
    image = imaging.b_mode(Scanner(5, 64), medium, np.random.default_rng(0))
    envelope = 10 ** ((image / 255 - 1) * imaging.DYNAMIC_RANGE_DB / 20)
    assert envelope.mean() / envelope.std() == pytest.approx(1.91, abs=0.06)
    assert np.sqrt((envelope**2).reshape(4, -1).mean(1)) == pytest.approx([0.05] * 4, rel=0.1)


@pytest.mark.parametrize(("index", "megahertz"), [(1, 3.5), (4, 5)])
def test_points_are_as_wide_as_diffraction_makes_them(phantoms, index, megahertz):
    pairs = [phantoms[0], phantoms[index]]
    expected = 1.21 * imaging.F_NUMBER * 1.54 / megahertz  # the main lobe of a uniform aperture
    assert score(pairs, [pair.low for pair in pairs]).width_at_6db_mm == pytest.approx(expected, rel=0.25)


def test_the_score_prefers_the_high_side_and_sees_what_a_blur_trades(phantoms):
    low, high = (score(phantoms, [getattr(pair, side) for pair in phantoms]) for side in ("low", "high"))
    blurred = score(phantoms, [gaussian_filter(pair.low, 2) for pair in phantoms])
    assert low.gcnr < blurred.gcnr < high.gcnr
    assert low.contrast_resolution < high.contrast_resolution
    assert high.width_at_6db_mm < low.width_at_6db_mm < blurred.width_at_6db_mm
    assert high.fwhm_mm < low.fwhm_mm < blurred.fwhm_mm


def test_the_seed_decides_the_phantom(phantoms):
    np.testing.assert_array_equal(simulate(2, seed=7).low, phantoms[2].low)
    assert not np.array_equal(simulate(2, seed=8).low, phantoms[2].low)


def test_a_saved_folder_loads_back_and_trains_unregistered(phantoms, tmp_path):
    save_phantoms(phantoms, tmp_path)
    loaded = load_phantoms(tmp_path)
    assert [(p.name, p.cysts, p.points) for p in loaded] == [(p.name, p.cysts, p.points) for p in phantoms]
    scans = load_data([tmp_path]).scans
    assert len({scan.patient for scan in scans}) == 5
    for pairs in (loaded, scans):
        assert {(p.low.tobytes(), p.high.tobytes()) for p in pairs} == {
            (p.low.tobytes(), p.high.tobytes()) for p in phantoms
        }


def test_a_folder_in_use_is_left_alone(phantoms, tmp_path):
    (tmp_path / "mine.txt").write_text("mine")
    with pytest.raises(UsageError, match="new or empty folder"):
        save_phantoms(phantoms, tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["mine.txt"]


@pytest.mark.parametrize(
    ("truth", "message"), [({"format": 2}, "format 2"), ([], "not as `sonoflow phantoms`")]
)
def test_a_foreign_truth_file_is_refused(tmp_path, truth, message):
    (tmp_path / "truth.json").write_text(json.dumps(truth))
    with pytest.raises(SonoflowError, match=message):
        load_phantoms(tmp_path)
