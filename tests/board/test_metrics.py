import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from scipy.stats import entropy, norm
from skimage import metrics as skimage

from sonoflow.board import metrics
from sonoflow.board.errors import SonoflowError


def grey(values):
    return np.clip(np.round(values), 0, 255).astype(np.uint8)


@pytest.fixture(params=[(11, 11), (40, 73), (128, 96)])
def pair(request):
    rng = np.random.default_rng(0)
    reference = grey(128 + 400 * gaussian_filter(rng.standard_normal(request.param), 2))
    return grey(reference + rng.normal(5, 20, request.param)), reference


def test_psnr_equals_scikit_images(pair):
    assert metrics.psnr(*pair) == pytest.approx(skimage.peak_signal_noise_ratio(*pair))


def test_ssim_equals_scikit_images(pair):
    expected = skimage.structural_similarity(*pair, gaussian_weights=True, use_sample_covariance=False)
    assert metrics.ssim(*pair) == pytest.approx(expected, abs=1e-9)


def test_ssim_of_colour_equals_scikit_images(pair):
    a, b = (np.dstack([side, side[::-1], side // 2]) for side in pair)
    options = {"gaussian_weights": True, "use_sample_covariance": False, "channel_axis": 2}
    assert metrics.ssim(a, b) == pytest.approx(skimage.structural_similarity(a, b, **options), abs=1e-9)


def test_mutual_information_equals_scikit_images(pair):
    image, reference = pair
    image[0, :2] = reference[0, :2] = 0, 255  # scikit-image spreads its bins from the minimum to the maximum
    marginals = sum(entropy(np.bincount(side.ravel()), base=2) for side in pair)
    expected = marginals * (1 - 1 / skimage.normalized_mutual_information(image, reference, bins=256))
    assert metrics.mutual_information(image, reference) == pytest.approx(expected)


def test_equal_images_score_perfectly(pair):
    image, _ = pair
    assert metrics.psnr(image, image) == np.inf
    assert metrics.ssim(image, image) == pytest.approx(1)


@pytest.mark.parametrize("metric", [metrics.psnr, metrics.ssim, metrics.mutual_information])
def test_sizes_that_numpy_would_broadcast_are_refused(metric):
    with pytest.raises(SonoflowError, match="one size"):
        metric(np.zeros((1, 16), np.uint8), np.zeros((16, 16), np.uint8))


def test_ssim_refuses_an_image_smaller_than_its_window():
    with pytest.raises(SonoflowError, match="at least 11×11 pixels, not 30×10"):
        metrics.ssim(*np.zeros((2, 10, 30), np.uint8))


def test_contrast_resolution():
    assert metrics.contrast_resolution(grey([40, 60]), grey([100, 200])) == 0.5
    assert metrics.contrast_resolution(grey([0]), grey([0])) == 0


def test_cnr():
    assert metrics.cnr(grey([47, 53]), grey([96, 104])) == 10
    assert (metrics.cnr(grey([9]), grey([9])), metrics.cnr(grey([9]), grey([10]))) == (0, np.inf)


@pytest.mark.parametrize("distance", [0, 16, 40, 120])
def test_gcnr_of_two_normal_distributions(distance):
    rng = np.random.default_rng(0)
    inside, outside = grey(rng.normal(64, 16, 200_000)), grey(rng.normal(64 + distance, 16, 100_000))
    assert metrics.gcnr(inside, outside) == pytest.approx(1 - 2 * norm.cdf(-distance / 2 / 16), abs=0.015)


@pytest.mark.parametrize("sigma", [2, 3.3, 7])
def test_widths_of_a_gaussian_beam(sigma):
    amplitude = np.exp(-0.5 * (np.arange(-30, 41) / sigma) ** 2)
    expected = pytest.approx(2 * np.sqrt(2 * np.log(2)) * sigma, rel=0.02)
    assert metrics.fwhm(grey(255 * amplitude)) == expected
    assert metrics.fwhm(grey(90 + 150 * amplitude), background=90) == expected
    assert (
        metrics.width_at_6db(grey(240 + 255 / 50 * 20 * np.log10(amplitude)), dynamic_range_db=50) == expected
    )


def test_a_width_leaves_out_side_lobes_and_ends_with_the_profile():
    assert metrics.fwhm(grey([150, 0, 200, 0, 150])) == 1
    assert metrics.fwhm(grey([9, 9, 9, 9])) == 3
