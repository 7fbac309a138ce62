"""For every kind of file and of network, the page's pixels are those that `enhance --strength` writes."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from pydicom import examples
from support.browser import as_rgb, viewing
from support.media import SCAN, dicom, enlarged, read, region, save_dicom, save_image, save_video

from sonoflow.board import metrics
from sonoflow.board.strength import blend, to_register
from sonoflow.flow.compare.models import Model
from sonoflow.flow.compare.writing import write_page
from sonoflow.flow.engines.engine import Enhancer
from sonoflow.model.media.enhancement import enhance_file
from sonoflow.model.media.problems import Skipped

NEGATIVE = Enhancer(1, "a negative", lambda image: 255 - image)
OTHERS = {
    "enlarging": Enhancer(2, "", lambda image: enlarged(255 - image, 2)),
    "colour": Enhancer(1, "", lambda image: 255 - image[..., ::-1], channels_in=3, channels_out=3),
    "classes": Enhancer(1, "", lambda image: image // 100, classes=3),
}
DEEP = SCAN.astype(np.uint16) << 4 | np.arange(SCAN.shape[1], dtype=np.uint16) % 16


def with_flow(tint=(1, 1, 1)):
    pixels = (SCAN[..., None] * np.array(tint)).round().astype(np.uint8)
    pixels[10:20, 12:30] = (230, 30, 20)
    return pixels


def saved_array(path, pixels):
    np.save(path, pixels)
    return path


def in_dicom(*pixels, **elements):
    return lambda path: save_dicom(path, dicom(*pixels, **elements))


FILES = {
    "grey.png": save_image,
    "16 bits.png": lambda path: save_image(path, DEEP << 4),
    "flow.png": lambda path: save_image(path, with_flow()),
    "compressed flow.jpg": lambda path: save_image(path, with_flow(), quality=80),
    "sepia.png": lambda path: save_image(path, with_flow((1, 0.85, 0.6))),
    "compressed sepia.jpg": lambda path: save_image(path, with_flow((1, 0.85, 0.6)), quality=90),
    "floats.npy": lambda path: saved_array(path, DEEP.astype(np.float32) / 4095),
    "12 bits.dcm": in_dicom(DEEP, bits=12),
    "inverted.dcm": in_dicom(4095 - DEEP, "MONOCHROME1", bits=12),
    "narrow window.dcm": in_dicom(SCAN, WindowCenter=100, WindowWidth=90),
    "deep window.dcm": in_dicom(DEEP, bits=12, WindowCenter=1500, WindowWidth=2500),
    "two regions.dcm": in_dicom(
        with_flow(), "RGB", SequenceOfUltrasoundRegions=[region(4, 4, 25, 40), region(36, 8, 60, 30)]
    ),
    "colour outside.dcm": in_dicom(with_flow(), "RGB", SequenceOfUltrasoundRegions=[region(0, 24, 63, 47)]),
    "palette.dcm": lambda path: shutil.copy(examples.get_path("palette_color"), path),
    "doppler.dcm": lambda path: shutil.copy(examples.get_path("rgb_color"), path),
    "clip.mp4": lambda path: save_video(path, [SCAN, SCAN[::-1]]),
}


def at_strength(enhancer, strength):
    mixed = lambda image: blend(image, enhancer(image), to_register(strength))  # noqa: E731
    return enhancer if strength == 1 else replace(enhancer, enhance=mixed)


def written_by_enhance(path, enhancer):
    suffix = path.suffix if path.suffix in (".dcm", ".npy") else ".tif"
    return as_rgb(read(enhance_file(path, path.with_name(f"enhanced{suffix}"), enhancer, overwrite=True))[0])


def page_of(paths, enhancers, failure=""):
    models = [Model(name, enhancer, True, failure) for name, enhancer in enhancers.items()]
    with Skipped() as skipped:
        write_page(paths, models, out := paths[0].with_name("page.html"), skipped)
    return out


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kinds")
    for name, save in FILES.items():
        save(folder / name)
    return folder


@pytest.fixture(scope="module")
def viewer(browser, folder):
    with viewing(browser, page_of([folder / name for name in FILES], {"negative": NEGATIVE})) as opened:
        yield opened


@pytest.mark.parametrize("name", FILES)
def test_a_grey_network(viewer, folder, name):
    viewer.page.locator("nav label").nth(list(FILES).index(name)).click()
    viewer.wait_for("h1", name)
    np.testing.assert_array_equal(viewer.pixels(0), as_rgb(read(folder / name)[0]))
    for strength in (0, 0.13, 0.7, 1):
        viewer.set_strength(strength)
        expected = written_by_enhance(folder / name, at_strength(NEGATIVE, strength))
        np.testing.assert_array_equal(viewer.pixels(1), expected)


@pytest.mark.parametrize("name", ["grey.png", "two regions.dcm", "deep window.dcm"])
def test_other_networks_mix_only_where_a_core_can(browser, folder, name):
    with viewing(browser, page_of([folder / name], OTHERS)) as viewer:
        viewer.set_strength(0.3)
        for view, (kind, enhancer) in enumerate(OTHERS.items(), 1):
            expected = written_by_enhance(
                folder / name, at_strength(enhancer, 0.3 if kind == "colour" else 1)
            )
            np.testing.assert_array_equal(viewer.pixels(view), expected)
            assert ("full strength" in viewer.texts("figcaption")[view]) == (kind != "colour")


def test_regions_cover_the_same_tissue_in_an_enlarged_picture(browser, folder):
    with viewing(browser, page_of([folder / "grey.png"], OTHERS)) as viewer:
        viewer.press("a")
        viewer.drag((2, 3), (20, 15))
        viewer.drag((30, 30), (60, 45))
        viewer.page.select_option("#shape", "rectangle")
        contrast = metrics.gcnr(SCAN[3:16, 2:21], SCAN[30:46, 30:61])
        assert viewer.texts(".gcnr:visible") == [f"{contrast:.3f}"] * 3  # a negative has the same


def test_pages_of_several_sizes_and_pixels_that_are_not_square(browser, tmp_path):
    pages = {"save_all": True, "append_images": [Image.fromarray(SCAN[:20, :30])], "dpi": (100, 200)}
    with viewing(browser, page_of([save_image(tmp_path / "a.tif", **pages)], {"n": NEGATIVE})) as viewer:
        viewer.press("ArrowRight")
        viewer.wait_for("#scan-facts", "30×20 · 2 frames with no rate")
        np.testing.assert_array_equal(viewer.pixels(1), as_rgb(255 - SCAN[:20, :30]))
        assert viewer.box()["width"] / viewer.box()["height"] == pytest.approx(2 * 30 / 20, rel=0.01)


def test_a_failed_model_is_marked_and_its_name_stays_text(browser, folder):
    name = "</script><b>mine"
    with viewing(browser, page_of([folder / "grey.png"], {name: NEGATIVE}, "It draws <dots>.")) as viewer:
        viewer.wait_for("details", f"{name} failed its verdict")
        viewer.wait_for("details", "It draws <dots>.")
        assert ["failed its verdict" in text for text in viewer.texts("figcaption")] == [False, True]
