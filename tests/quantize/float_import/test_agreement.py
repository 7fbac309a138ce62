import numpy as np
import pytest
from scipy.spatial.distance import dice
from skimage.metrics import peak_signal_noise_ratio

from sonoflow.quantize.float_import.agreement import compare


def class_map(start=0, stop=0):
    pixels = np.zeros(100_000, np.uint8)
    pixels[start:stop] = 1
    return pixels


def test_one_bad_picture_among_many_is_not_averaged_away():
    target = np.random.default_rng(0).integers(200, size=1000, dtype=np.uint8)
    result = compare([(target + 12, target), *[(target, target)] * 50], classes=0)
    assert result.worst == pytest.approx(peak_signal_noise_ratio(target, target + 12))
    assert result.value > 42 and not result.usable and not result.good


def test_each_class_has_its_dice_coefficient():
    ours, theirs = class_map(10, 200), class_map(0, 180)
    result = compare([(ours, theirs)], classes=3)
    assert [each.overall for each in result.classes[:2]] == pytest.approx(
        [1 - dice(ours == number, theirs == number) for number in (0, 1)]
    )
    assert result.usable and "Class 2 was not compared" in str(result)


@pytest.mark.parametrize("pair", [(class_map(), class_map(0, 160)), (class_map(0, 160), class_map())])
def test_a_rare_class_may_neither_vanish_nor_appear(pair):
    result = compare([pair], classes=2)
    assert result.value > 0.998 and result.lost_classes == [1] and not result.usable


@pytest.mark.parametrize(("pixels", "usable"), [(100, False), (5, True)])
def test_a_class_must_be_kept_in_every_image_that_has_more_than_a_speck(pixels, usable):
    kept = class_map(0, 5000)
    result = compare([(kept, kept), (class_map(), class_map(0, pixels))], classes=2)
    assert result.classes[1].overall > 0.98 and result.usable == usable


def test_a_kept_class_outranks_more_agreeing_pixels():
    target = class_map(0, 100)
    lost, too_large = (compare([(ours, target)], classes=2) for ours in (class_map(), class_map(0, 250)))
    assert lost.value > too_large.value and lost.rank < too_large.rank
