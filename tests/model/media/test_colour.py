"""Overlays keep their colour, tinted tissue keeps its tint, and colour networks see and give colour."""

from dataclasses import dataclass

import numpy as np
import pydicom
import pytest
from PIL import Image
from scipy.ndimage import distance_transform_edt, uniform_filter
from support.media import SCAN, Negative, dicom, enlarged, read, region, save_dicom, save_image

from sonoflow.board.display import CLASS_COLOURS
from sonoflow.model.data.demo import demo_frames
from sonoflow.model.media.enhancement import enhance_file
from sonoflow.model.media.problems import BadFile

TISSUE = (demo_frames(160, 120, 1)[0] * 0.8 + 30).astype(np.uint8)
FLOW = np.s_[50:70, 40:100]


class Blur:
    """Spreads whatever it is shown, as a network may."""

    scale = 1

    def __call__(self, image):
        return uniform_filter(image.astype(float), 5).round().astype(np.uint8)


@pytest.fixture
def enhanced(tmp_path):
    def enhance(pixels, enhancer, name="a.png", **options):
        path = save_image(tmp_path / name, pixels, **options)
        return read(path)[0].astype(int), read(enhance_file(path, tmp_path / "b.png", enhancer))[0].astype(
            int
        )

    return enhance


def tinted(grey, gains):
    return (grey[..., None] * np.array(gains)).round().clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize("scale", [1, 4])
def test_colour_stays_and_grey_changes(scale, enhanced):
    pixels, expected = np.dstack([SCAN] * 3), np.dstack([255 - SCAN] * 3)
    for image in (pixels, expected):
        image[10:20, 10:20] = 200, 30, 0
        image[20, 10:20] = 3, 0, 0  # the flow's faint edge
    np.testing.assert_array_equal(enhanced(pixels, Negative(scale))[1], enlarged(expected, scale))


def test_compression_noise_is_not_taken_for_colour(enhanced):
    noise = np.random.default_rng(0).integers(-3, 4, (*SCAN.shape, 3))
    _, out = enhanced((SCAN[..., None] + noise).clip(0, 255).astype(np.uint8), Negative())
    np.testing.assert_allclose(out, 255 - SCAN.astype(int), atol=3)


def test_an_overlay_casts_no_halo(enhanced):
    pixels = np.full((120, 160, 3), 60, np.uint8)
    pixels[FLOW] = pixels[:, 130] = 255, 255, 0
    np.testing.assert_array_equal(enhanced(pixels, Blur())[1], pixels)


def test_the_smear_of_a_compressed_line_leaves_no_seam(enhanced):
    class Brighter(Blur):
        def __call__(self, image):
            return image + 24

    pixels = np.full((120, 160, 3), 60, np.uint8)
    pixels[np.arange(120), np.arange(120)] = 255, 255, 0
    before, after = enhanced(pixels, Brighter(), "a.jpg", quality=70)
    coloured = np.ptp(before, axis=2) > 8
    change = (after - before).mean(axis=2)
    assert not change[coloured].any() and change[distance_transform_edt(~coloured) > 9].min() > 22
    assert max(abs(np.diff(change, axis=axis)).max() for axis in (0, 1)) <= 9


@pytest.mark.parametrize("gains", [(1, 0.8, 0.55), (0.4, 0.6, 1), (1.35, 1.2, 0.94), (1, 0.95, 0.9)])
@pytest.mark.parametrize("decorated", [False, True])
def test_a_tinted_scan_is_enhanced_with_its_tint(gains, decorated, enhanced):
    pixels, compared = tinted(TISSUE, gains), np.ones(TISSUE.shape, bool)
    if decorated:
        pixels[:30], pixels[FLOW] = 90, tinted(TISSUE[FLOW] + 60, (1, 0.1, 0))
        compared[:33] = compared[47:73, 37:103] = False
    before, after = enhanced(pixels, Blur())
    expected = tinted(Blur()(TISSUE), gains)
    assert abs(after - expected)[compared].mean() < 0.7 < abs(before - expected)[compared].mean() / 4
    if decorated:
        np.testing.assert_array_equal(after[FLOW], before[FLOW])
        np.testing.assert_array_equal(after[:27], before[:27])


def test_a_tint_survives_compression(enhanced):
    before, after = enhanced(tinted(TISSUE, (1, 0.8, 0.55)), Blur(), "a.jpg", quality=80)
    brightness = np.asarray(Image.fromarray(before.astype(np.uint8)).convert("L"))
    assert (
        abs(np.asarray(Image.fromarray(after.astype(np.uint8)).convert("L"), int) - Blur()(brightness)).max()
        < 4
    )
    np.testing.assert_allclose(after.mean(axis=(0, 1)), before.mean(axis=(0, 1)), atol=1)


def test_power_doppler_over_most_of_a_scan_is_no_tint(enhanced):
    pixels = np.dstack([TISSUE] * 3)
    pixels[30:] = tinted(TISSUE[30:], (1.5, 0.6, 0))
    before, after = enhanced(pixels, Negative())
    np.testing.assert_array_equal(after, np.vstack([255 - before[:30], before[30:]]))


def test_a_picture_with_no_tissue_is_refused(enhanced):
    with pytest.raises(BadFile, match="is all in colour"):
        enhanced(np.random.default_rng(0).integers(256, size=(48, 64, 3), dtype=np.uint8), Negative())


@dataclass(frozen=True)
class ChannelNegative:
    channels_in: int
    channels_out: int
    scale: int = 2

    def __call__(self, image):
        assert np.atleast_3d(image).shape[2] == self.channels_in
        result = np.atleast_3d(enlarged(255 - image, self.scale))[..., : self.channels_out]
        return result[..., 0] if self.channels_out == 1 else result


class Segmenter:
    scale, classes = 1, 3

    def __call__(self, image):
        return image // 86


@pytest.mark.parametrize(("channels_in", "channels_out"), [(2, 2), (3, 3), (4, 4), (3, 1)])
def test_a_colour_network_gets_and_gives_every_channel(channels_in, channels_out, tmp_path):
    pixels = np.random.default_rng(0).integers(256, size=(48, 64, channels_in), dtype=np.uint8)
    network = ChannelNegative(channels_in, channels_out)
    out = enhance_file(save_image(tmp_path / "a.png", pixels), tmp_path / "b.png", network)
    np.testing.assert_array_equal(Image.open(out), network(pixels))


def test_a_class_map_is_shown_in_colours_and_keeps_its_numbers(tmp_path):
    out = Image.open(enhance_file(save_image(tmp_path / "a.png"), tmp_path / "b.png", Segmenter()))
    np.testing.assert_array_equal(out, SCAN // 86)
    np.testing.assert_array_equal(out.convert("RGB"), CLASS_COLOURS[SCAN // 86])


def test_a_grey_dicom_file_s_class_map_is_rgb_within_its_region(tmp_path):
    window = {"WindowCenter": 128, "WindowWidth": 256}
    image = dicom(
        SCAN.astype(np.uint16), bits=12, SequenceOfUltrasoundRegions=[region(0, 8, 63, 47)], **window
    )
    out = pydicom.dcmread(enhance_file(save_dicom(tmp_path / "a", image), tmp_path / "b.dcm", Segmenter()))
    assert out.PhotometricInterpretation == "RGB" and "WindowWidth" not in out
    np.testing.assert_array_equal(out.pixel_array[8:], CLASS_COLOURS[SCAN[8:] // 86])
    np.testing.assert_array_equal(out.pixel_array[:8], np.dstack([SCAN[:8]] * 3))
