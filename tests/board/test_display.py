import base64
import io
import re

import numpy as np
from PIL import Image, ImageSequence

from sonoflow.board.display import CLASS_COLOURS, difference, play, side_by_side, viewable


def pictures(figure):
    data = base64.b64decode(re.search(r'base64,([^"]*)', figure.html)[1])
    return [np.array(frame) for frame in ImageSequence.Iterator(Image.open(io.BytesIO(data)))]


def test_loops_play_in_step_and_lose_nothing():
    before, after = np.random.default_rng(0).integers(0, 256, (2, 3, 12, 16), dtype=np.uint8)
    shown = pictures(play({"before": list(before), "after": list(after)}))
    np.testing.assert_array_equal(shown, np.concatenate([before, after], axis=2))


def test_a_small_input_is_enlarged_and_captions_stay_text():
    figure = side_by_side({'<b>"': np.full((3, 4), 9, np.uint8), "out": np.zeros((12, 16), np.uint8)})
    (shown,) = pictures(figure)
    assert shown.shape == (12, 32) and (shown[:, :16] == 9).all()
    assert "<b>" not in figure.html and "&lt;b&gt;&quot;" in figure.html


def test_grey_stands_beside_colour():
    grey, colour = np.full((4, 6), 9, np.uint8), np.full((4, 6, 3), (1, 2, 3), np.uint8)
    (shown,) = pictures(side_by_side({"in": grey, "out": colour}))
    np.testing.assert_array_equal(shown, np.hstack([np.dstack([grey] * 3), colour]))


def test_two_channels_lie_in_a_row():
    (shown,) = pictures(side_by_side({"out": np.full((4, 6, 2), (10, 20), np.uint8)}))
    assert shown.tolist() == [[10] * 6 + [20] * 6] * 4


def test_every_class_has_a_colour_of_its_own():
    assert len(np.unique(CLASS_COLOURS, axis=0)) == 256
    assert viewable(np.uint8([[0, 1]]), classes=2).tolist() == [[[0, 0, 0], [0xE6, 0x9F, 0]]]


def test_difference_neither_wraps_nor_overflows():
    image, reference = np.uint8([[0, 5, 255]]), np.uint8([[2, 5, 0]])
    assert difference(image, reference, gain=16).tolist() == [[32, 0, 255]]
