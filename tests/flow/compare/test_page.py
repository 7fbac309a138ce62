"""The command's page for a clip and two shipped models, in a browser."""

import numpy as np
import pytest
from skimage.measure import profile_line
from support.browser import as_rgb, viewing
from support.media import dicom, read, region, save_dicom
from typer.testing import CliRunner

from sonoflow.board import metrics
from sonoflow.cli.main import app
from sonoflow.model.data.demo import demo_frames
from sonoflow.model.simulation.probe import TYPICAL_PROBE

MODELS = ("ssc-unet", "ssc-unet-small")
MARKUP = "<img src=x onerror=alert(1)><!--<script>&amp;\"'{{7}}"
STRENGTH = 0.37
PIXEL_MM = 0.2


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    scenes, rng = np.array(demo_frames(160, 120, 4)), np.random.default_rng(0)
    scenes[:, 28:32, 20:140] = 230
    scale = {"PhysicalDeltaX": PIXEL_MM / 10, "PhysicalDeltaY": PIXEL_MM / 10}
    image = dicom(
        np.array([TYPICAL_PROBE.scan(scene, rng) for scene in scenes]),
        FrameTime=250,
        PatientName="Quixote^Dulcinea",
        PatientID="ZX-40417",
        SequenceOfUltrasoundRegions=[
            region(0, 0, 159, 109, PhysicalUnitsXDirection=3, PhysicalUnitsYDirection=3, **scale)
        ],
    )
    return save_dicom(tmp_path_factory.mktemp("clip") / f"QUIXOTE_ZX-40417 {MARKUP}.dcm", image)


@pytest.fixture(scope="module")
def page(clip):
    run("compare", clip, "--model", MODELS[0], "--model", MODELS[1], "--out", clip.with_name("page.html"))
    return clip.with_name("page.html")


@pytest.fixture(scope="module")
def expected(clip):
    """The frames of the input, and those that `enhance --strength` writes with each model."""
    for model in MODELS:
        run("enhance", clip, clip.with_name(f"{model}.dcm"), "--model", model, "--strength", STRENGTH)
    views = [read(clip), *(read(clip.with_name(f"{model}.dcm")) for model in MODELS)]
    assert len({view.tobytes() for view in views}) == 3
    return views


@pytest.fixture
def viewer(browser, page):
    with viewing(browser, page) as opened:
        opened.set_strength(STRENGTH)
        yield opened


def test_each_frame_has_the_pixels_of_enhance(viewer, expected):
    for key, frame in (("Home", 0), ("ArrowRight", 1), ("End", 3), ("ArrowLeft", 2)):
        viewer.press(key)
        viewer.wait_for("#position", f"Frame {frame + 1} of 4")
        for view, frames in enumerate(expected):
            np.testing.assert_array_equal(viewer.pixels(view), as_rgb(frames[frame]))
    viewer.page.keyboard.down("i")
    np.testing.assert_array_equal(viewer.pixels(1), viewer.pixels(0))


def test_the_screen_shows_the_input_left_of_the_wipe_and_the_model_right_of_it(viewer, expected):
    viewer.press("w", "1")
    viewer.page.select_option("#right", label=MODELS[1])
    for start, column in ((80, 40), (40, 120)):
        viewer.drag((start, 60), (column, 60))
        screen = viewer.screen()
        np.testing.assert_array_equal(screen[:, : column - 2], as_rgb(expected[0][0])[:, : column - 2])
        np.testing.assert_array_equal(screen[:, column + 3 :], as_rgb(expected[2][0])[:, column + 3 :])


@pytest.mark.parametrize("shape", ["ellipse", "rectangle"])
def test_two_regions_give_the_figures_of_python(viewer, expected, shape):
    def mask(left, top, right, bottom):
        rows, columns = np.indices((120, 160))
        across = (columns - (left + right) / 2) / ((right - left + 1) / 2)
        down = (rows - (top + bottom) / 2) / ((bottom - top + 1) / 2)
        return (np.hypot(across, down) if shape == "ellipse" else np.maximum(abs(across), abs(down))) <= 1

    viewer.press("a")
    viewer.drag((30, 40), (69, 70))
    viewer.drag((140, 100), (101, 75))
    viewer.drag((120, 88), (110, 90))  # moves the second
    viewer.page.select_option("#shape", shape)
    regions = [(view[0][mask(30, 40, 69, 70)], view[0][mask(91, 77, 130, 102)]) for view in expected]
    assert viewer.texts(".gcnr") == [f"{metrics.gcnr(*pair):.3f}" for pair in regions]
    assert viewer.texts(".cnr") == [f"{metrics.cnr(*pair):.3f}" for pair in regions]


@pytest.mark.parametrize(("end", "size", "unit"), [((85, 55), PIXEL_MM, "mm"), ((70, 115), 1, "px")])
def test_a_line_gives_the_width_of_python_in_mm_where_there_is_a_scale(viewer, expected, end, size, unit):
    start = (70, 8)
    viewer.press("l")
    viewer.drag(start, end)
    profiles = [profile_line(view[0].astype(float), start[::-1], end[::-1], order=1) for view in expected]
    step = size * np.hypot(*np.subtract(end, start)) / (len(profiles[0]) - 1)
    widths = [step * metrics.fwhm(each, background=np.percentile(each, 25)) for each in profiles]
    assert viewer.texts(".width") == [f"{width:.2f} {unit}" for width in widths]
    assert viewer.page.locator("#profile polyline").count() == 3


def test_the_wheel_zooms_every_pane_about_the_pointer(viewer):
    before = viewer.box()
    spot = before["x"] + before["width"] / 4, before["y"] + before["height"] / 2
    viewer.page.mouse.move(*spot)
    with_zoom = viewer.texts("#zoom")
    viewer.page.mouse.wheel(0, -100)
    viewer.page.locator("#zoom").filter(has_not_text=with_zoom[0]).wait_for()
    after = viewer.box()
    assert after["width"] > 1.2 * before["width"]
    assert after["x"] + after["width"] / 4 == pytest.approx(spot[0], abs=2)
    assert viewer.page.locator("canvas").last.bounding_box()["width"] == pytest.approx(after["width"])


def test_a_clip_plays_at_its_own_rate_and_loops(viewer):
    clock = viewer.page.clock
    clock.install(time=0)
    clock.pause_at(3600)
    viewer.press(" ")
    viewer.wait_for("#play", "Pause")
    for milliseconds, frame in ((375, 2), (500, 4), (250, 1)):
        clock.run_for(milliseconds)
        for _ in range(5):  # frames are unpacked in real time, and the next is chosen at a tick of the screen
            viewer.page.wait_for_timeout(50)
            clock.run_for(4)
        viewer.wait_for("#position", f"Frame {frame} of 4")


def test_a_name_stays_text_and_names_no_patient(viewer, page):
    assert viewer.texts("h1") == [f"…_… {MARKUP}.dcm"]
    assert viewer.page.locator("img[onerror]").count() == 0
    text = page.read_text().lower()
    assert [word for word in ("quixote", "dulcinea", "zx-40417", page.parent.name) if word in text] == []
    viewer.wait_for("header", "This page holds your scans")


def test_the_browser_lets_the_page_load_nothing(browser, page):
    opened = browser.new_page(offline=True)
    opened.goto(page.as_uri())
    refusal = """url => new Promise((resolve) => {
        addEventListener("securitypolicyviolation", (event) => resolve(event.effectiveDirective));
        Object.assign(new Image(), { src: url, onerror: () => setTimeout(resolve, 5000) });
    })"""
    assert opened.evaluate(refusal, page.with_name("picture.png").as_uri()) == "img-src"
    opened.close()
