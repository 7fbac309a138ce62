"""A build folder holds nothing of the user's scans unless it is asked to."""

import base64
import io
import re

import numpy as np
import pytest
from matplotlib.axes import Axes
from PIL import Image
from scipy.ndimage import gaussian_filter
from skimage.feature import match_template
from support.builds import leave_out_the_tools

from sonoflow.cli.api import build_accelerator
from sonoflow.flow.search import costing
from sonoflow.flow.search.candidates import Candidate
from sonoflow.model.networks import checkpoint
from sonoflow.model.simulation.display import to_frame
from sonoflow.model.simulation.probe import TYPICAL_PROBE

RUN = 16  # pixels of a row, which no other image shares by chance


def write_clinic(folder, sides):
    """Returns every run of pixels in its scans."""
    rng, runs = np.random.default_rng(0), set()
    for number in range(4):
        high = to_frame(120 + 250 * gaussian_filter(rng.standard_normal((128, 128)), 3))
        images = {"high_quality": high, "low_quality": TYPICAL_PROBE.scan(high, rng)}
        for side in sides:
            (folder / side).mkdir(parents=True, exist_ok=True)
            Image.fromarray(images[side]).save(folder / side / f"patient{number}_Doe.png")
            windows = np.lib.stride_tricks.sliding_window_view(images[side], RUN, axis=1)
            runs |= {run.tobytes() for run in windows.reshape(-1, RUN)}
    return runs


def files_that_tell(out, runs):
    """Those with a name, a path or a run of pixels: as bytes, in a PNG file or in a page's picture."""

    def tells(data):
        pngs = [data] if data.startswith(b"\x89PNG") else []
        pngs += map(base64.b64decode, re.findall(rb"image/png;base64,([^\"]+)", data))
        contents = [data, *(Image.open(io.BytesIO(png)).convert("L").tobytes() for png in pngs)]
        return re.search(rb"_Doe\.png|clinic", data) or any(
            each[start : start + RUN] in runs for each in contents for start in range(0, len(each), RUN)
        )

    return {
        str(path.relative_to(out)) for path in out.rglob("*") if path.is_file() and tells(path.read_bytes())
    }


def likeness_to_scans(images, folder):
    """The best correlation of an image's corner with any part of a scan, which finds bare speckle too."""
    scans = [np.array(Image.open(path)) for path in folder.rglob("*.png")]
    return max(match_template(scan, image[2:30, 2:30]).max() for image in images for scan in scans)


@pytest.mark.parametrize(
    ("sides", "telling"),
    [
        (["low_quality", "high_quality"], {"score/1-1.png", "deploy/frames/0_input.png", "report.html"}),
        (["low_quality"], {"report.json", "report.html"}),  # whose scored pairs are simulated
    ],
    ids=["pairs", "frames"],
)
def test_scans_and_their_names_show_only_when_asked_and_go_again(sides, telling, tmp_path, monkeypatch):
    leave_out_the_tools(monkeypatch)
    runs, out = write_clinic(tmp_path / "clinic", sides), tmp_path / "out"
    checkpoint.write(costing.untrained(Candidate((3, 3, 3), "W5A6")), model := tmp_path / "tiny.safetensors")
    # A plot resamples its images, so those are looked at on their way in.
    plotted, imshow = [], Axes.imshow
    monkeypatch.setattr(Axes, "imshow", lambda a, x, **more: plotted.append(x) or imshow(a, x, **more))

    def build(**more):
        plotted.clear()
        options = {"frame": (64, 64), "fps": 100, "steps": 3, "interface": "video", "accept_harm": True}
        build_accelerator("pynq-z2", model=model, data=tmp_path / "clinic", out=out, **options | more)
        return files_that_tell(out, runs)

    assert telling <= build(show_scans=True, deploy_scans=True)
    assert (likeness_to_scans(plotted, tmp_path / "clinic") > 0.99) == (out / "score/probe-fit.png").exists()
    assert build() == set() and (out / "deploy").is_dir()
    assert likeness_to_scans(plotted, tmp_path / "clinic") < 0.75
