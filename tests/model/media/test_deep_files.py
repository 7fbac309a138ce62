"""Deep grey files get the bytes of a core that was built with --pixel-bits."""

from fractions import Fraction

import av
import numpy as np
import pydicom
import pytest
import tifffile
from PIL import Image
from support.media import SCAN, Negative, dicom, enlarged, save_dicom, save_image

from sonoflow.board.errors import SonoflowError, UsageError
from sonoflow.board.tiling import Geometry
from sonoflow.flow.engines.engine import Enhancer, _check_pixel_bits
from sonoflow.model.media.enhancement import enhance_file
from sonoflow.model.media.problems import BadFile

WINDOW = {"WindowCenter": 1000, "WindowWidth": 1500}


def network(top):
    """It is not symmetric in black and white, so that a wrong polarity shows."""
    assert top.dtype == np.uint8
    return np.roll(top, 1, axis=-1) // 2 + 20


def enhancer(**depth):
    return Enhancer(1, "a stand-in", network, **depth)


def deep(bits):
    step = 2 ** (bits - 8)
    return SCAN.astype(np.uint16) * step + np.random.default_rng(0).integers(
        step, size=SCAN.shape, dtype="u2"
    )


def from_a_core(pixels, bits):
    top, low = np.divmod(pixels.astype(int), 2 ** (bits - 8))
    return network(top.astype(np.uint8)).astype(int) * 2 ** (bits - 8) + low


@pytest.fixture
def enhanced_dicom(tmp_path):
    def enhance(image, **depth):
        path = save_dicom(tmp_path / "a.dcm", image)
        return pydicom.dcmread(enhance_file(path, tmp_path / "b.dcm", enhancer(**depth), overwrite=True))

    return enhance


@pytest.mark.parametrize("suffix", [".png", ".tif", ".pgm", ".jp2"])
@pytest.mark.parametrize(
    ("bits", "depth"),
    [(9, {"pixel_bits": 9}), (12, {"core_bits": 12}), (10, {"pixel_bits": 10, "core_bits": 12}), (16, {})],
)
def test_an_image_gets_a_core_s_bytes(suffix, bits, depth, tmp_path):
    path = save_image(tmp_path / f"a{suffix}", deep(bits))
    with Image.open(enhance_file(path, tmp_path / f"b{suffix}", enhancer(**depth))) as out:
        np.testing.assert_array_equal(out, from_a_core(deep(bits), bits))


@pytest.mark.parametrize(
    ("name", "save", "load"), [("a.tif", tifffile.imwrite, tifffile.imread), ("a.npy", np.save, np.load)]
)
@pytest.mark.parametrize("kind", ["<u2", ">u2"])
def test_a_stack_gets_a_core_s_bytes(name, save, load, kind, tmp_path):
    frames = np.stack([deep(12), deep(12)[::-1]]).astype(kind)
    save(tmp_path / name, frames)
    out = enhance_file(tmp_path / name, tmp_path / "out" / name, enhancer(pixel_bits=12))
    np.testing.assert_array_equal(load(out), from_a_core(frames, 12))


@pytest.mark.parametrize(
    ("layout", "bits", "stated"), [("gray10le", 10, None), ("gray14le", 14, None), ("gray16le", 12, 12)]
)
@pytest.mark.parametrize("name", ["b.mkv", "b.avi"])
def test_a_clip_gets_a_core_s_bytes(layout, bits, stated, name, tmp_path):
    frames = np.stack([deep(bits), deep(bits)[::-1]])
    with av.open(tmp_path / "a.mkv", "w") as clip:
        stream = clip.add_stream("ffv1", 20, width=64, height=48, pix_fmt=layout)
        for index, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(pixels, layout)
            frame.pts, frame.time_base = index, Fraction(1, 20)
            clip.mux(stream.encode(frame))
        clip.mux(stream.encode())
    with av.open(enhance_file(tmp_path / "a.mkv", tmp_path / name, enhancer(pixel_bits=stated))) as out:
        assert out.streams.video[0].pix_fmt == layout
        np.testing.assert_array_equal([each.to_ndarray() for each in out.decode()], from_a_core(frames, bits))


@pytest.mark.parametrize(
    ("stored", "kind", "elements", "depth"),
    [
        (12, "u2", {}, {}),
        (12, "u2", {"WindowCenter": 2048, "WindowWidth": 4096}, {}),
        (12, "u2", WINDOW, {"pixel_bits": 12}),
        (12, "u2", WINDOW, {"core_bits": 14}),
        (13, "i2", {}, {}),
        (16, "i2", {}, {"pixel_bits": 12}),
    ],
)
def test_dicom_gets_a_core_s_bytes_and_keeps_its_tags(stored, kind, elements, depth, enhanced_dicom):
    image = dicom(deep(12).astype(kind), bits=stored, **elements)
    out = enhanced_dicom(image, **depth)
    np.testing.assert_array_equal(out.pixel_array, from_a_core(deep(12), 12))
    for keyword in ("BitsAllocated", "BitsStored", "HighBit", "PixelRepresentation", *elements):
        assert out[keyword].value == image[keyword].value


def test_monochrome1_is_enhanced_with_black_at_zero(enhanced_dicom, tmp_path, capsys):
    out = enhanced_dicom(dicom(4095 - deep(12), "MONOCHROME1", 12))
    np.testing.assert_array_equal(out.pixel_array, 4095 - from_a_core(deep(12), 12))
    with Image.open(enhance_file(tmp_path / "a.dcm", tmp_path / "b.png", enhancer())) as picture:
        np.testing.assert_array_equal(picture, from_a_core(deep(12), 12))
    assert "low bits of 16" in capsys.readouterr().err


def test_a_window_is_named_and_negative_values_fit_no_core(enhanced_dicom, capsys):
    signed = dicom(deep(12).astype("i2") - 100, bits=16, **WINDOW)
    enhanced_dicom(signed)
    assert "as its window shows it" in capsys.readouterr().err
    with pytest.raises(BadFile, match="has values from -"):
        enhanced_dicom(signed, pixel_bits=12)


@pytest.mark.parametrize(
    ("depth", "message"),
    [
        ({}, "declares 16 bits.*nearly black.*--pixel-bits"),
        ({"core_bits": 16}, "16 bits of the build's core.*nearly black"),
        ({"core_bits": 12}, "up to 4,096, which do not fit a depth of 12 bits, which the build's core has"),
        ({"pixel_bits": 12}, "up to 4,096, which do not fit a depth of 12 bits"),
    ],
)
def test_a_wrong_depth_is_refused(depth, message, tmp_path):
    pixels = deep(12)
    pixels[0, 0] = 4096
    with pytest.raises(BadFile, match=message):
        enhance_file(save_image(tmp_path / "a.png", pixels), tmp_path / "b.png", enhancer(**depth))
    assert not (tmp_path / "b.png").exists()


def test_a_stated_depth_that_leaves_the_picture_dark_is_remarked_on(tmp_path, capsys):
    enhance_file(save_image(tmp_path / "a.png", deep(12)), tmp_path / "b.png", enhancer(pixel_bits=16))
    assert "sees a dark picture" in capsys.readouterr().err


def test_what_cannot_keep_the_depth_has_eight_bits(tmp_path, capsys):
    path, shallow = save_image(tmp_path / "a.png", deep(12)), save_image(tmp_path / "8.png")
    as_bmp = enhance_file(path, tmp_path / "b.bmp", enhancer(pixel_bits=12))
    assert "only their top eight bits" in capsys.readouterr().err
    for out in (as_bmp, enhance_file(shallow, tmp_path / "c.png", enhancer(core_bits=12))):
        np.testing.assert_array_equal(Image.open(out), network(SCAN))
    larger = enhance_file(path, tmp_path / "d.png", Negative(2), depth=12)
    np.testing.assert_array_equal(Image.open(larger), enlarged(255 - SCAN, 2))


def test_an_array_gets_a_core_s_bytes():
    out = enhancer(pixel_bits=10)(deep(10))
    assert out.dtype == np.uint16
    np.testing.assert_array_equal(out, from_a_core(deep(10), 10))
    with pytest.raises(SonoflowError, match="do not fit a depth of 10 bits"):
        enhancer(core_bits=10)(deep(11))


def test_options_that_cannot_hold_are_refused(tmp_path):
    with pytest.raises(UsageError, match="disagree"):
        enhance_file(save_image(tmp_path / "a.png"), tmp_path / "b.png", enhancer(pixel_bits=12), depth=10)
    with pytest.raises(UsageError, match="8 to 16, not 17"):
        _check_pixel_bits(17, Geometry(8, 8, 1, 1, 0))
    with pytest.raises(UsageError, match="needs a grey network"):
        _check_pixel_bits(12, Geometry(8, 8, 2, 1, 0))
