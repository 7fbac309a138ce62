import numpy as np
import pytest
from scipy.ndimage import gaussian_filter, map_coordinates
from support.media import save_image

from sonoflow.board.metrics import psnr
from sonoflow.model.data.dataset import load_data
from sonoflow.model.data.registration import find_warp, lines_up, register
from sonoflow.model.data.scans import Scan


def grey(values):
    return values.round().clip(0, 255).astype(np.uint8)


def tissue(seed, shape=(160, 192)):
    rng = np.random.default_rng(seed)
    return grey(
        110 + sum(60 * sigma * gaussian_filter(rng.standard_normal(shape), sigma) for sigma in (2, 8))
    )


def handheld(image):
    """Blurred, noisy, and with another tone curve."""
    noise = np.random.default_rng(0).normal(0, 8, image.shape)
    return grey(255 * (gaussian_filter(image / 255, (0.7, 1.5))) ** 0.7 + noise)


def known_warp(shape, shift=(9, -14), bend=4):
    rows, columns = np.indices(shape)
    return np.stack(
        [rows + shift[0] + bend * np.sin(columns / 35 + 1), columns + shift[1] + bend * np.cos(rows / 30)]
    )


def pair(name, low, high):
    return Scan(name, name, high, handheld(low))


@pytest.fixture
def loaded(tmp_path):
    def loaded(scans):
        for scan in scans:
            save_image(tmp_path / f"high_quality/{scan.name}.png", scan.high)
            if scan.paired:
                save_image(tmp_path / f"low_quality/{scan.name}.png", scan.low)
        return load_data([tmp_path])

    return loaded


def test_a_known_warp_is_recovered_within_a_pixel_and_always_alike():
    high = tissue(1)
    warp = known_warp(high.shape)
    low = handheld(map_coordinates(high, warp, mode="mirror"))
    found = find_warp(low, high)
    assert np.percentile(np.hypot(*(found - warp))[20:-20, 20:-20], 95) < 1
    np.testing.assert_array_equal(find_warp(low, high), found)


@pytest.mark.parametrize(("shift", "bend"), [((9, -14), 4), ((0, 0), 3), ((0, 3), 0), ((-23, 20), 0)])
def test_a_misaligned_pair_comes_back_registered_with_its_input_only_cropped(shift, bend, loaded, capsys):
    high = tissue(2)
    truth = map_coordinates(high, known_warp(high.shape, shift, bend), mode="mirror")
    scan = pair("moved", truth, high)
    [aligned] = loaded([scan]).scans
    windows = np.lib.stride_tricks.sliding_window_view(scan.low, aligned.low.shape)
    [(top, left)] = np.argwhere((windows == aligned.low).all((2, 3)))
    height, width = aligned.high.shape
    assert psnr(aligned.high, truth[top : top + height, left : left + width]) > 34 > psnr(high, truth) + 6
    assert "Registered 1 of 1" in capsys.readouterr().err


def test_good_pairs_pass_untouched_and_the_rest_are_taken_apart(loaded, capsys):
    good = [pair(f"good{seed}", tissue(seed), tissue(seed)) for seed in range(4)]
    blank, speck = np.zeros((160, 192), np.uint8), np.ones((4, 4), np.uint8)
    bad = [
        Scan("blank", "", blank, blank),
        pair("speck", speck, speck),
        pair("swapped", tissue(5), tissue(6)),
    ]
    data = loaded([*good, *bad])
    np.testing.assert_array_equal(
        [(scan.low, scan.high) for scan in data.scans if scan.paired],
        [(scan.low, scan.high) for scan in good],
    )
    lone = [scan for scan in data.scans if not scan.paired]
    for scan, high, low in zip(bad, lone, data.unpaired, strict=True):
        np.testing.assert_array_equal([high.high, low.low], [scan.high, scan.low])
    assert data.unregistered == capsys.readouterr().err.count("could not be registered") == 3


def test_a_shared_outline_and_probe_lines_do_not_make_scans_related():
    rows, columns = np.indices((160, 192))
    fan = (abs(columns - 96) < 30 + rows / 2) & (np.hypot(rows, columns - 96) < 150)
    low, high = (
        grey(np.where(rows % 8 < 4, 60 * (rows < 32), 0) + 0.5 * tissue(seed)) * fan for seed in (1, 2)
    )
    scan = pair("fan", low, high)
    assert not lines_up(scan.low, high) and register(scan, scan.low) is None
    assert lines_up(handheld(high), high)


def test_an_unrelated_folder_stops_early_and_is_all_unpaired(loaded, capsys):
    data = loaded(pair(str(seed), tissue(seed, (48, 48)), tissue(seed + 1, (48, 48))) for seed in range(100))
    assert len(data.scans) == len(data.unpaired) == data.unregistered == 100
    assert not any(scan.paired for scan in data.scans)
    assert "of the 20 tried" in capsys.readouterr().err


def test_wires_in_water_line_up_though_they_have_no_outline():
    wires = np.zeros((256, 256))
    wires[20::35, 128] = wires[70, 20::35] = 1
    sharp, wide = (gaussian_filter(wires, sigma) for sigma in ((1.5, 2), (1.5, 5)))
    high, low = (grey(230 * np.sqrt(side / side.max())) for side in (sharp, wide))
    assert lines_up(low, high) and not lines_up(np.roll(low, (9, 6), (0, 1)), high)
