import struct
import zlib

import numpy as np
import pytest
import tifffile
from PIL import Image
from support.media import SCAN, Negative, read, save_image

from sonoflow.model.media.enhancement import enhance_file, enhance_folder
from sonoflow.model.media.files import open_source
from sonoflow.model.media.problems import BadFile, Skipped

GREY = Image.fromarray(SCAN)
WIDE = SCAN.astype(np.uint16)


def reversed_palette():
    image = Image.fromarray(255 - SCAN)
    image.putpalette([255 - index for index in range(256) for _ in "RGB"])
    return image


SAVED_AS = {
    "grey.PNG": GREY,
    "grey.bmp": GREY,
    "grey.Tiff": GREY,
    "rgb.bmp": GREY.convert("RGB"),
    "rgba.png": GREY.convert("RGBA"),
    "grey-alpha.png": GREY.convert("LA"),
    "palette.png": reversed_palette(),
    "16-by-257.png": WIDE * 257,
    "16-by-256.tif": WIDE * 256,
    "16-big-endian.tif": (WIDE * 257).astype(">u2"),
    "16.pgm": WIDE * 257,
    **{f"grey.{suffix}": GREY for suffix in ("gif", "pgm", "tga", "jp2")},
}


@pytest.mark.parametrize("name", SAVED_AS)
def test_every_way_of_saving_a_scan_gives_the_same_result(name, tmp_path):
    out = enhance_file(save_image(tmp_path / name, SAVED_AS[name]), tmp_path / "out" / name, Negative())
    with Image.open(out) as image:
        levels = np.asarray(image) >> 8 if name.startswith("16") else image.convert("L")
    np.testing.assert_array_equal(levels, 255 - SCAN)


def test_a_folder_s_images_are_known_by_their_contents_and_get_a_format_that_can_be_written(tmp_path):
    for name, kind in {"a.webp": "WEBP", "b.pcx": "PCX", "c.001": "PNG", "d": "BMP"}.items():
        save_image(tmp_path / "in" / name, format=kind, lossless=True)
    written = enhance_folder(tmp_path / "in", tmp_path / "out", Negative(), Skipped())
    assert [path.name for path in written] == ["a.webp", "b.pcx.png", "c.001.png", "d.png"]
    np.testing.assert_array_equal([read(path)[0] for path in written], [255 - SCAN] * 4)


@pytest.mark.parametrize("name", ["a.gif", "a.png", "a.webp"])
def test_an_animation_keeps_its_frames_and_their_times(name, tmp_path):
    frames = np.stack([SCAN, SCAN[::-1], SCAN // 2])
    first, *rest = map(Image.fromarray, frames)
    options = {"save_all": True, "append_images": rest, "duration": [40, 100, 40], "lossless": True}
    path = save_image(tmp_path / name, first, **options)
    for out in (f"out-{name}", "out.mkv"):
        pictures = list(open_source(enhance_file(path, tmp_path / out, Negative())).pictures())
        np.testing.assert_array_equal([picture.grey for picture in pictures], 255 - frames)
        assert [picture.seconds for picture in pictures] == pytest.approx([0, 0.04, 0.14])


@pytest.mark.parametrize("bits", [8, 10, 12, 14])
@pytest.mark.parametrize("brightest", [None, 1023, 1024, 65535])
def test_depth_is_never_guessed_from_the_pixels(bits, brightest, tmp_path):
    stored = WIDE << (bits - 8)
    stored[0, 0] = brightest or stored[0, 0]
    path = save_image(tmp_path / "in/a.png", stored)
    with pytest.raises(BadFile, match=r"declares 16 bits.*--depth 12.*scans\.toml"):
        read(path)
    out = enhance_file(path, tmp_path / "b.png", Negative(), depth=bits)
    np.testing.assert_array_equal(np.asarray(Image.open(out))[1:], (255 - WIDE[1:]) << (bits - 8))
    (tmp_path / "scans.toml").write_text(f"depth = {bits}")
    np.testing.assert_array_equal(read(path)[0, 1:], SCAN[1:])


def test_a_dark_image_of_the_full_depth_is_read_and_a_wrong_depth_is_refused(tmp_path):
    np.testing.assert_array_equal(read(save_image(tmp_path / "a.png", WIDE // 8 * 257))[0], SCAN // 8)
    with pytest.raises(BadFile, match="do not fit a depth of 12 bits"):
        open_source(save_image(tmp_path / "b.png", WIDE * 257), 12)


def test_narrow_data_in_16_bit_colour_is_refused_and_not_darkened(tmp_path):
    for name, factor in {"full.tif": 257, "narrow.tif": 16}.items():
        tifffile.imwrite(tmp_path / name, np.dstack([WIDE * factor] * 3), photometric="rgb")
    np.testing.assert_array_equal(read(tmp_path / "full.tif")[0], SCAN)
    with pytest.raises(BadFile, match="16-bit colour"):
        read(tmp_path / "narrow.tif")


@pytest.mark.parametrize(("name", "options"), [("a.png", {}), ("a.tif", {}), ("a.jpg", {"quality": 100})])
def test_exif_rotation_is_applied_once(name, options, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6  # turn clockwise to view
    path = save_image(tmp_path / name, np.rot90(SCAN), exif=exif, **options)
    np.testing.assert_allclose(read(path)[0], SCAN.astype(int), atol=2)
    assert 0x0112 not in Image.open(enhance_file(path, tmp_path / f"out-{name}", Negative())).getexif()


def test_what_transparency_hides_is_black(tmp_path):
    alpha = np.full_like(SCAN, 255)
    alpha[:10] = 0
    path = save_image(tmp_path / "a.png", np.dstack([SCAN, SCAN, SCAN, alpha]))
    np.testing.assert_array_equal(read(path)[0], np.where(alpha, SCAN, 0))


def test_a_dark_page_keeps_the_depth_of_its_stack(tmp_path):
    pages = [SCAN // 32, SCAN, SCAN[:20, :30]]
    first, *rest = (Image.fromarray(page.astype(np.uint16) * 256 + 7) for page in pages)
    path = save_image(tmp_path / "a.tif", first, save_all=True, append_images=rest)
    with Image.open(enhance_file(path, tmp_path / "b.tif", Negative())) as out:
        assert out.n_frames == 3
        for index, page in enumerate(pages):
            out.seek(index)
            np.testing.assert_array_equal(out, (255 - page).astype(int) * 256 + 7)
    with pytest.raises(BadFile, match=r"cannot be written as b.png. Use .tif"):
        enhance_file(path, tmp_path / "b.png", Negative())


def png_claiming(path, width, height):
    data = bytearray(save_image(path).read_bytes())
    data[16:24] = struct.pack(">II", width, height)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    path.write_bytes(data)


def cut_short(path):
    data = save_image(path).read_bytes()
    path.write_bytes(data[: len(data) * 2 // 3])


@pytest.mark.parametrize(
    ("name", "make", "message"),
    [
        ("a.png", lambda path: path.touch(), "is empty"),
        ("a.png", lambda path: path.write_text("<html>"), "is damaged, or is no image"),
        *((f"a.{suffix}", cut_short, "cannot be read") for suffix in ("png", "jpg", "bmp", "tif")),
        ("a.png", lambda path: save_image(path, SCAN[:1, :1]), "is 1×1 pixels"),
        ("a.png", lambda path: png_claiming(path, 10_000, 10_000), "from 4 to 8,192"),
        ("a.png", lambda path: png_claiming(path, 100_000, 100_000), "too large"),
        ("a.tif", lambda path: save_image(path, SCAN.astype(np.float32)), "floating-point"),
        ("a.tif", lambda path: save_image(path, SCAN.astype(np.int32) - 9), "values from -9"),
    ],
)
def test_a_bad_image_is_named_and_leaves_nothing(name, make, message, tmp_path):
    make(tmp_path / name)
    with pytest.raises(BadFile, match=f"{name} .*{message}"):
        enhance_file(tmp_path / name, tmp_path / "out.png", Negative())
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_a_tiff_cut_between_its_pages_is_refused(tmp_path):
    more = [Image.fromarray(SCAN)] * 3
    path = save_image(tmp_path / "a.tif", save_all=True, append_images=more, compression="tiff_lzw")
    with Image.open(path) as whole:
        whole.seek(1)
        end = whole.tag_v2.offset + 2 + 12 * len(whole.tag_v2)  # just before the link to the third page
    path.write_bytes(path.read_bytes()[:end])
    with pytest.raises(BadFile, match="cannot be read"):
        read(path)


def test_what_is_transparent_is_black_at_16_bits(tmp_path):
    path = save_image(tmp_path / "a.png", WIDE * 257, transparency=65535)
    np.testing.assert_array_equal(read(path)[0], np.where(SCAN == 255, 0, SCAN))
