"""The page, and the terminal's shorter form of it."""

import base64
import io
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support.reports import EFFECT, FINDINGS, HARM, TARGETS, VIDEO, VIVADO, Page, amounts, node, report_of

from sonoflow.flow.report.terminal import print_report

NAME = '<script>x</script>"[/bold] :smile: {{ 7 * 7 }}'
FRAME = np.full((48, 64), 100, np.uint8)


def png(frame):
    Image.fromarray(frame).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


@pytest.fixture
def texts(tmp_path, capsys, monkeypatch):
    """Gives a report's words on the page and in the terminal."""
    monkeypatch.setenv("COLUMNS", "200")

    def texts(report):
        print_report(report)
        return [" ".join(text.split()) for text in (Page(tmp_path, report).text, capsys.readouterr().out)]

    return texts


def test_the_page_holds_its_pictures_and_figures(tmp_path):
    page = Page(tmp_path, report_of(), [("heart", {"Input": png(FRAME), "Accelerator": png(FRAME + 2)})])
    sources, links, places = (
        [tag[key] for _, tag in page.tags if key in tag] for key in ("src", "href", "id")
    )
    pngs = [base64.b64decode(link.removeprefix("data:image/png;base64,"), validate=True) for link in sources]
    assert [Image.open(io.BytesIO(png)).getpixel((0, 0)) for png in pngs] == [100, 102]
    assert set(links) == {f"#{place}" for place in places}
    for figure in ("on simulated pairs", "1.50 ms", "30,123", "88.5", "1,234", "by Yosys", "is unproven"):
        assert figure in page.text


def test_fit_and_speed_lead_and_nobody_misses_that_it_is_no_medical_device(texts):
    page, terminal = texts(report_of())
    for text in (page, terminal):
        order = [
            "The design fits, and runs at 62.5 fps",
            "95% 210 of 220 DSPs",
            "2.9 pixels from the input's 6.3",
        ]
        assert sorted(order, key=text.index) == order and "not a medical device" in text
    assert page.index("not a medical device") < page.index("Small bright spots fade") < page.index("SSIM")
    assert all("The design does not fit" in text for text in texts(report_of(resources={"dsp": 221})))


def test_the_known_failures_are_the_model_card_s_and_only_of_our_own_networks():
    card = (Path(__file__).parents[3] / "docs/model-card.md").read_text()
    in_card = set(re.findall(r"^- \*\*([^`]+?)\.?\*\*", card, re.MULTILINE))  # but for those of one model
    enhancing, upsampling = (
        {failure.title for failure in report_of(frame=frame).known_failures}
        for frame in ([640, 480], [160, 120])
    )
    assert enhancing | upsampling == in_card and "Small bright spots fade" in enhancing - upsampling
    assert report_of(verdict=None).known_failures == []


def test_stages_that_did_not_run_claim_nothing(texts):
    nodes = [each | {"resources": None} for each in FINDINGS["nodes"]]
    for text in texts(report_of(rtl=None, resources=None, timing=None, nodes=nodes)):
        assert "is predicted to fit, and is predicted to run at 66.7 fps" in text
        assert "calculated, not simulated" in text and "calculated, not synthesised" in text
        assert "not run The RTL is pixel-exact" in text and "Yosys" not in text and "None" not in text


def test_a_user_s_graph_with_a_bitstream(texts):
    counted = VIVADO["resources"] | {"source": "vivado"}
    report = report_of(
        frame=[160, 120], quality={"float": None}, vivado=VIVADO, resources=counted, bitstream="sonoflow.bit"
    )
    for text in texts(report):
        assert all(words in text for words in ("160×120 to 640×480", "+0.250 ns", "33,333", "1.75 W"))
        assert "30.25" not in text and "unproven" not in text


def test_a_video_core_s_latency_is_that_of_its_paced_source(texts):
    for text in texts(report_of(interface="video", rtl={"video": VIDEO})):
        assert "0.45 ms" in text and "15.0 µs simulated, for 320 pixels" in text


@pytest.mark.parametrize(
    "change",
    [
        {"rtl": {"mismatched_pixels": 1}},
        {"resources": {"dsp": 221}},
        {"quality": {"harm": HARM | {"lettering": 78.0}}},
        {"quality": {"targets": TARGETS | {"invention": TARGETS["invention"] | {"flicker": 3}}}},
        {"verdict": {"passed": False}},
        {"verdict": {"checks": {"effect": EFFECT | {"passed": False}}}},
        {"quality": {"int": {"psnr": 25.9, "ssim": 0.6}}},
    ],
)
def test_a_failure_stands_out(change, tmp_path):
    def shows_failure(report):
        return any("failed" in tag.get("class", "").split() for _, tag in Page(tmp_path, report).tags)

    assert shows_failure(report_of(**change)) and not shows_failure(report_of())


def test_a_missed_clock_is_called_an_estimate_and_names_one_that_would_do(texts):
    for text in texts(report_of(timing={"estimated_ns": 10.5, "margin": -0.05, "fastest_clock_mhz": 90.909})):
        assert "estimated at 10.5 ns" in text and "may miss 100 MHz" in text and "--clock 90.909" in text
    assert "a margin of 20%" in texts(report_of())[0]


def test_the_bars_are_of_what_the_reserve_leaves(texts):
    page, _ = texts(report_of(reserve=amounts(lut=13_200)))
    assert "40,000 13,200 75.3%" in page  # 30,123 LUTs of the 40,000 that are left


def test_names_stay_text(tmp_path, texts):
    report = report_of(
        model=NAME + "\x1b[2J\udce9",  # the last is a byte of a file's name that is not UTF-8
        quality={"frame_names": [NAME], "reference": NAME},
        bottleneck=NAME,
        nodes=[node(NAME, NAME, 1, None)],
    )
    page, printed = Page(tmp_path, report, [(NAME, {NAME: png(FRAME)})]), texts(report)[1]
    assert NAME in page.text and "script" not in dict(page.tags)
    assert printed.count(NAME) == 3 and "\x1b[2J" not in printed
