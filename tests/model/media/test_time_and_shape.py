"""A clip keeps each frame's time, its orientation, its colours and its pixels' aspect."""

import tracemalloc
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image, ImageSequence
from pydicom import examples
from support.media import (
    SCAN,
    Negative,
    dataset,
    dicom,
    enlarged,
    read,
    region,
    save_dicom,
    save_image,
    save_video,
)

from sonoflow.model.media.enhancement import enhance_file
from sonoflow.model.media.problems import BadFile

CLIP = np.stack([np.roll(SCAN, 5 * index, axis=1) for index in range(6)])
UNEVEN = [0, 0.1, 0.2, 0.4, 0.5, 0.6]


def starts_and_end(path):
    """In seconds, as Pillow or FFmpeg gives them."""
    if path.suffix in (".gif", ".webp", ".png"):
        with Image.open(path) as image:
            lengths = [page.copy().info["duration"] / 1000 for page in ImageSequence.Iterator(image)]
        return np.cumsum([0, *lengths]).tolist()
    with av.open(path) as container:
        times = [frame.time for frame in container.decode(video=0)]
        return [time - times[0] for time in times] + [container.duration / av.time_base]


def acquired_at(seconds):
    return dataset(FrameContentSequence=[dataset(FrameAcquisitionDateTime=f"202403011015{seconds:09.6f}")])


TIMINGS = {
    "a vector": ({"FrameTimeVector": [0, 100, 100, 200, 100, 100], "CineRate": 30}, UNEVEN),
    "each frame's clock": ({"PerFrameFunctionalGroupsSequence": [*map(acquired_at, UNEVEN)]}, UNEVEN),
    "a frame time": ({"FrameTime": 33.333, "CineRate": 10}, np.arange(6) / 30),
    "a cine rate": ({"FrameTime": 0, "CineRate": 12}, np.arange(6) / 12),
    "a display rate": ({"RecommendedDisplayFrameRate": 8}, np.arange(6) / 8),
}


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "webm", "wmv", "avi", "gif", "webp"])
@pytest.mark.parametrize("timing", TIMINGS)
def test_a_dicom_loop_keeps_each_frame_s_time(timing, suffix, tmp_path, capsys):
    elements, times = TIMINGS[timing]
    out = enhance_file(
        save_dicom(tmp_path / "a.dcm", dicom(CLIP, **elements)), tmp_path / f"b.{suffix}", Negative()
    )
    assert starts_and_end(out)[:-1] == pytest.approx(times, abs=0.0051 if suffix == "gif" else 0.001)
    assert capsys.readouterr().err == ""


def test_a_rate_that_had_to_be_made_up_is_told(tmp_path, capsys):
    enhance_file(save_dicom(tmp_path / "a.dcm", dicom(CLIP)), tmp_path / "b.mp4", Negative())
    assert "does not say when its frames were taken, so they are written at 25 fps" in capsys.readouterr().err


def gif_that_ends_slowly(path):
    first, *rest = map(Image.fromarray, CLIP[:3])
    return save_image(path, first, save_all=True, append_images=rest, duration=[50, 50, 2000])


@pytest.mark.parametrize("suffix", ["gif", "webp", "mp4", "mov", "mkv", "webm"])
def test_the_last_frame_lasts_as_long_as_it_did(suffix, tmp_path):
    out = enhance_file(gif_that_ends_slowly(tmp_path / "a.gif"), tmp_path / f"b.{suffix}", Negative())
    back = enhance_file(out, tmp_path / "c.gif", Negative())
    assert starts_and_end(out) == starts_and_end(back) == pytest.approx([0, 0.05, 0.1, 2.1])


@pytest.mark.parametrize("suffix", ["avi", "wmv", "mpg"])
def test_times_that_a_format_cannot_hold_are_told(suffix, tmp_path, capsys):
    out = enhance_file(gif_that_ends_slowly(tmp_path / "a.gif"), tmp_path / f"b.{suffix}", Negative())
    assert "move by up to 1950 ms" in capsys.readouterr().err and len(read(out)) == 3


@pytest.mark.parametrize("degrees", [0, 90, 180, -90])
@pytest.mark.parametrize("mirrored", [False, True])
def test_a_clip_is_turned_and_mirrored_as_a_player_shows_it(degrees, mirrored, tmp_path):
    """FFmpeg's rotation is anticlockwise, as numpy's is, and comes before the mirror."""
    path = save_video(tmp_path / "a.mp4", CLIP, rotation=degrees, mirrored=mirrored)
    shown = np.rot90(CLIP, degrees // 90, axes=(1, 2))[:, :, :: -1 if mirrored else 1]
    assert abs(read(path)[..., 0] - shown.astype(int)).mean() < 2


@pytest.mark.parametrize(
    ("standard", "full_range", "red"),
    [(6, False, (81, 90, 240)), (1, False, (63, 102, 240)), (1, True, (54, 99, 255))],
    ids=["BT.601", "BT.709", "BT.709 in full range"],
)
def test_red_flow_stays_red_in_each_standard_of_colour(standard, full_range, red, tmp_path):
    planes = np.stack([SCAN // 2 + 50, *np.full((2, *SCAN.shape), 128, np.uint8)])
    planes[:, :16] = np.array(red)[:, None, None]
    with av.open(tmp_path / "a.mp4", "w") as container:
        stream = container.add_stream("h264", 20, {"crf": "0"}, width=64, height=48, pix_fmt="yuv444p")
        stream.codec_context.colorspace, stream.codec_context.color_range = standard, 1 + full_range
        container.mux(stream.encode(av.VideoFrame.from_ndarray(planes, "yuv444p")) + stream.encode())
    out = enhance_file(tmp_path / "a.mp4", tmp_path / "b.mp4", Negative())
    assert read(out)[0, 4, 30].tolist() == pytest.approx([255, 0, 0], abs=4)


def test_a_small_marker_keeps_its_colour_in_a_gif(tmp_path):
    path = examples.get_path("ybr_color")
    marker = np.s_[:, 8:30, 180:200]
    before, after = read(path)[marker], read(enhance_file(path, tmp_path / "a.gif", Negative()))[marker]
    vivid = np.ptp(before, axis=-1) > 50
    assert vivid.any() and abs(after[vivid] - before[vivid].astype(int)).max() < 16


@pytest.mark.parametrize("suffix", ["mp4", "gif", "webp"])
def test_a_clip_that_changes_size_is_never_stretched(suffix, tmp_path):
    parts = [save_video(tmp_path / "part.h264", clip).read_bytes() for clip in (CLIP, CLIP[:, :32, :32])]
    (path := tmp_path / "a.h264").write_bytes(b"".join(parts))
    with pytest.raises(BadFile, match=r"changes size at frame 7, from 64×48 to 32×32.*\.tif"):
        enhance_file(path, tmp_path / f"b.{suffix}", Negative())
    with Image.open(enhance_file(path, tmp_path / "b.tif", Negative())) as out:
        assert [page.size for page in ImageSequence.Iterator(out)] == [(64, 48)] * 6 + [(32, 32)] * 6


WIDE_PIXELS = [
    {"PixelAspectRatio": [2, 3]},
    {"PixelSpacing": [0.2, 0.3]},
    {"SequenceOfUltrasoundRegions": [region(0, 0, 63, 47, PhysicalDeltaX=0.03, PhysicalDeltaY=0.02)]},
]


@pytest.mark.parametrize("elements", WIDE_PIXELS)
@pytest.mark.parametrize("suffix", ["mp4", "mov", "mkv", "avi", "webm", "wmv", "mpg"])
def test_a_clip_keeps_its_pixels_aspect_or_says_that_it_cannot(elements, suffix, tmp_path, capsys):
    path = save_dicom(tmp_path / "a.dcm", dicom(CLIP, FrameTime=40, **elements))
    with av.open(enhance_file(path, tmp_path / f"b.{suffix}", Negative())) as out:
        kept = out.streams.video[0].sample_aspect_ratio == Fraction(3, 2)
    assert kept != ("will look stretched" in capsys.readouterr().err)
    assert kept or suffix in ("webm", "mpg")
    if suffix in ("mkv", "avi"):
        np.testing.assert_array_equal(read(tmp_path / f"b.{suffix}")[..., 0], 255 - CLIP)


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif", "bmp"])
def test_an_image_keeps_its_pixels_aspect(suffix, tmp_path, capsys):
    path = save_dicom(tmp_path / "a.dcm", dicom(**WIDE_PIXELS[1]))
    for name in "bc":
        path = enhance_file(path, tmp_path / f"{name}.{suffix}", Negative())
        across, down = map(float, Image.open(path).info["dpi"])
        assert down / across == pytest.approx(1.5, rel=0.001)
        assert "1.5 times as wide" in capsys.readouterr().err
    enhance_file(path, tmp_path / "d.webp", Negative())
    assert "will look stretched" in capsys.readouterr().err


@pytest.mark.parametrize("suffix", ["gif", "mp4", "tif"])
def test_a_long_clip_is_never_whole_in_memory(suffix, tmp_path):
    frames = np.stack([enlarged(SCAN, 3)] * 200)
    path = save_dicom(tmp_path / "long.dcm", dicom(frames, FrameTime=40))
    tracemalloc.start()
    out = enhance_file(path, tmp_path / f"out.{suffix}", Negative())
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < frames.nbytes / 4 and len(read(out)) == 200
