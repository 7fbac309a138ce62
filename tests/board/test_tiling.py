import numpy as np
import pytest
from PIL import Image
from scipy.signal import convolve2d

from sonoflow.board.errors import SonoflowError
from sonoflow.board.tiling import Geometry, Tiling, round_up, tiled


def network(geometry):
    """Pads with black, sees exactly as far as the halo, and depends on the phase within the alignment."""
    side = 2 * geometry.halo + 1
    kernel = np.random.default_rng(0).integers(1, 100, (side, side))

    def run(frame):
        rows, columns = np.indices(frame.shape) % geometry.alignment
        mixed = convolve2d(frame.astype(int), kernel, mode="same") + 7 * rows + 31 * columns
        subpixels = np.arange(geometry.scale**2).reshape(geometry.scale, geometry.scale)
        return (np.kron(mixed, np.ones_like(subpixels)) + np.tile(subpixels, frame.shape)).astype(np.uint8)

    return run


@pytest.mark.parametrize("seed", range(60))
def test_tiled_equals_whole(seed):
    rng = np.random.default_rng(seed)
    alignment, halo = int(rng.choice([1, 2, 8])), int(rng.integers(0, 6))
    width, height = (round_up(2 * halo + alignment + int(rng.integers(0, 20)), alignment) for _ in range(2))
    geometry = Geometry(width, height, int(rng.choice([1, 2, 4])), alignment, halo)
    image = rng.integers(0, 256, rng.integers(1, 80, 2), dtype=np.uint8)
    run = network(geometry)

    def run_frame(frame):
        assert frame.shape == (height, width)
        return run(frame)

    sides = zip(image.shape, (height, width), strict=True)
    margins = [(0, max(round_up(side, alignment), least) - side) for side, least in sides]
    whole = run(np.pad(image, margins, mode="symmetric"))
    expected = whole[: image.shape[0] * geometry.scale, : image.shape[1] * geometry.scale]
    np.testing.assert_array_equal(tiled(image, geometry, run_frame), expected)


@pytest.mark.parametrize(("channels_in", "channels_out"), [(3, 3), (1, 4), (2, 1)])
def test_tiled_equals_whole_with_channels(channels_in, channels_out):
    geometry = Geometry(16, 12, 2, 2, 2, channels_in, channels_out)
    one_channel = network(geometry)

    def run(frame):
        mixed = np.atleast_3d(frame) @ np.arange(1, channels_in + 1)
        return np.dstack([one_channel(mixed + channel) for channel in range(channels_out)]).squeeze()

    image = np.random.default_rng(0).integers(0, 256, (30, 44, channels_in), dtype=np.uint8).squeeze()
    np.testing.assert_array_equal(tiled(image, geometry, run), run(image))
    assert tiled(image[:5, :3], geometry, run).shape == run(image)[:10, :6].shape


@pytest.mark.parametrize(("mode", "channels"), [("P", 1), ("PA", 2), ("YCbCr", 3), ("CMYK", 4), ("L", 3)])
def test_refuses_a_pillow_image_whose_numbers_are_not_the_networks_levels(mode, channels):
    with pytest.raises(SonoflowError, match=f"not {mode}. Pass image.convert"):
        Tiling(Image.new(mode, (8, 8)), Geometry(16, 16, 1, 8, 2, channels, channels))


def test_takes_a_grey_pillow_image():
    assert (tiled(Image.new("L", (5, 3), 77), Geometry(16, 16, 1, 8, 2), lambda frame: frame) == 77).all()


def test_a_colour_network_refuses_a_grey_array():
    with pytest.raises(SonoflowError, match=r"must be an H×W×3 uint8 array.*\(8, 8\)"):
        Tiling(np.zeros((8, 8), np.uint8), Geometry(16, 16, 1, 8, 2, 3, 3))


def test_too_little_overlap_would_show():
    geometry = Geometry(16, 16, 1, 1, 3)
    image = np.random.default_rng(0).integers(0, 256, (40, 40), dtype=np.uint8)
    seamed = tiled(image, Geometry(16, 16, 1, 1, 2), network(geometry))
    assert not np.array_equal(seamed, network(geometry)(image))


def test_a_frame_too_small_to_tile_still_takes_what_fits():
    geometry = Geometry(16, 16, 1, 8, 6)
    assert len(Tiling(np.zeros((16, 9), np.uint8), geometry)) == 1
    with pytest.raises(SonoflowError, match=r"too small to tile.*larger --frame"):
        Tiling(np.zeros((16, 17), np.uint8), geometry)


@pytest.mark.parametrize(
    "image", [np.zeros((8, 8)), np.zeros((8, 8, 3), np.uint8), np.zeros((0, 8), np.uint8), "scan.png", None]
)
def test_refuses_what_is_not_a_grey_image(image):
    with pytest.raises(SonoflowError, match="must be a 2-D uint8 array"):
        Tiling(image, Geometry(16, 16, 1, 8, 2))
