from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image
from support.media import SCAN, Negative, dicom, enlarged, read, save_dicom, save_image, save_video

from sonoflow.model.media.enhancement import enhance_file, enhance_folder
from sonoflow.model.media.problems import BadFile, Skipped

CLIP = np.stack([np.roll(SCAN, 5 * index, axis=1) for index in range(8)])


def assert_near(frames, expected):
    error = frames.reshape(*expected.shape, -1).astype(int) - expected[..., None]
    assert abs(error.mean()) < 0.5, "the brightness drifted"
    assert error.std() < 3


def times(path):
    with av.open(path) as container:
        return [frame.time for frame in container.decode(video=0)]


@pytest.mark.parametrize(
    ("name", "codec", "pixel_format", "clip"),
    [
        ("a.MP4", "h264", "yuv420p", CLIP),
        ("full-range.mp4", "h264", "yuvj420p", CLIP),
        ("odd.mp4", "h264", "yuv444p", CLIP[:, :47, :61]),
        ("raw.avi", "rawvideo", "bgr24", CLIP),
        ("b-frames.avi", "h264", "yuv420p", CLIP),
        ("odd.avi", "ffv1", "gray", CLIP[:, :47, :61]),
        ("a.mkv", "h264", "yuv420p", CLIP),
        ("wide.mkv", "ffv1", "gray16le", CLIP),
        ("a.webm", "libvpx-vp9", "yuv420p", CLIP),
        ("a.wmv", "wmv2", "yuv420p", CLIP),
        ("a.mpg", "mpeg2video", "yuv420p", CLIP),
    ],
)
def test_every_frame_is_enhanced_at_its_rate(name, codec, pixel_format, clip, tmp_path):
    path = save_video(tmp_path / name, clip, codec=codec, pixel_format=pixel_format)
    out = enhance_file(path, tmp_path / "out" / name, Negative())
    assert_near(read(out), 255 - clip)
    assert np.diff(times(out)) == pytest.approx([0.05] * 7)
    enhance_file(path, out, Negative())  # it knows its own


def test_a_clip_is_known_by_its_contents_and_documents_are_not_clips(tmp_path):
    (tmp_path / "in").mkdir()
    save_video(tmp_path / "in/a.ts", CLIP)
    save_video(tmp_path / "b.mkv", CLIP).rename(tmp_path / "in/b.dat")
    for name in ("notes.txt", "notes.nfo", "dump.bin"):
        (tmp_path / "in" / name).write_text("Eighty columns of text. " * 1000)
    save_image(tmp_path / "in/report.pdf", save_all=True, append_images=[Image.fromarray(SCAN)] * 5)
    written = enhance_folder(tmp_path / "in", tmp_path / "out", Negative(), Skipped())
    assert [path.name for path in written] == ["a.ts.mp4", "b.dat.mp4"]
    for path in written:
        assert_near(read(path), 255 - CLIP)
        assert times(path)[0] == 0


def test_avi_loses_nothing_at_four_times_the_size(tmp_path):
    path = save_video(tmp_path / "a.avi", CLIP, codec="rawvideo", pixel_format="bgr24")
    out = read(enhance_file(path, tmp_path / "b.avi", Negative(4)))
    np.testing.assert_array_equal(out[..., 0], [enlarged(255 - frame, 4) for frame in CLIP])


def test_uneven_frame_times_are_kept(tmp_path):
    path = save_video(tmp_path / "a.mp4", CLIP, times=[0, 33, 70, 200, 233, 240, 500, 533])
    assert times(enhance_file(path, tmp_path / "b.mp4", Negative())) == pytest.approx(times(path))


def test_a_phone_s_rotation_is_applied(tmp_path):
    path = save_video(tmp_path / "a.mp4", np.rot90(CLIP, axes=(1, 2)), rotation=-90)
    assert_near(read(enhance_file(path, tmp_path / "b.mp4", Negative())), 255 - CLIP)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", {}),
        ("a.mp4", {"movflags": "faststart"}),
        ("a.avi", {"codec": "ffv1"}),
        ("a.mkv", {}),
        ("a.wmv", {"codec": "wmv2"}),
        ("a.flv", {}),
    ],
)
def test_a_clip_cut_short_is_refused(name, options, tmp_path):
    path = save_video(tmp_path / name, np.random.default_rng(0).permuted(CLIP, axis=2), **options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(BadFile, match=f"{name} (is cut short|is damaged|cannot be read)"):
        enhance_file(path, tmp_path / "b.mp4", Negative())


def test_a_playlist_is_not_followed(tmp_path):
    save_video(tmp_path / "other.mp4", CLIP)
    (tmp_path / "a.mp4").write_text("ffconcat version 1.0\nfile other.mp4\n")
    with pytest.raises(BadFile, match="cannot be read"):
        read(tmp_path / "a.mp4")


def test_damage_inside_a_frame_is_not_painted_over(tmp_path):
    noisy = np.random.default_rng(0).permuted(CLIP, axis=2)
    path = save_video(tmp_path / "a.avi", noisy, codec="mpeg4")
    with av.open(path) as container:
        first = next(container.demux(video=0))
        middle = first.pos + first.size // 2
    with path.open("r+b") as file:
        file.seek(middle)
        file.write(bytes(64))
    with pytest.raises(BadFile, match=r"cannot be read|is damaged"):
        read(path)


def save_with_gaps(path, codec, starts, *, rate, last_lasts=1, **options):
    """The frames begin at `starts`, in steps of 1/rate."""
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, rate, options, width=64, height=48, pix_fmt="yuv420p")
        packets = []
        for pixels, start in zip(np.concatenate([CLIP] * 2), starts, strict=False):
            frame = av.VideoFrame.from_ndarray(np.dstack([pixels] * 3), format="rgb24")
            frame.pts, frame.time_base = start, Fraction(1, rate)
            packets += stream.encode(frame)
        packets += stream.encode()
        packets[-1].duration = last_lasts
        container.mux(packets)
    return path


@pytest.mark.parametrize("suffix", ["mp4", "avi"])
@pytest.mark.parametrize(
    ("codec", "options"),
    [
        ("mpeg4", {"bf": "2"}),
        ("mpeg4", {"bf": "0"}),
        ("h264", {"x264-params": "b-adapt=0:scenecut=0"}),
        ("h264", {"x264-params": "b-adapt=0:scenecut=0:b-pyramid=none"}),
    ],
)
def test_an_avi_with_b_frames_and_dropped_frames_keeps_its_times(codec, options, suffix, tmp_path):
    starts = [0, 1, 2, 3, 7, 8, 9, 12, 13, 14]
    path = save_with_gaps(tmp_path / "a.avi", codec, starts, rate=15, **options)
    out = enhance_file(path, tmp_path / f"b.{suffix}", Negative())
    assert times(out) == pytest.approx(np.divide(starts, 15))


@pytest.mark.parametrize(("suffix", "codec"), [("wmv", "wmv2"), ("flv", "flv"), ("mkv", "ffv1")])
def test_a_whole_clip_with_uneven_times_is_not_taken_for_cut_short(suffix, codec, tmp_path):
    starts = [0, 1, 2, 3, 4, 5, 20, 21]
    path = save_with_gaps(tmp_path / f"a.{suffix}", codec, starts, rate=25, last_lasts=25)
    assert times(enhance_file(path, tmp_path / "b.mp4", Negative())) == pytest.approx(np.divide(starts, 25))


@pytest.mark.parametrize("milliseconds", [0.2, 5000])
@pytest.mark.parametrize("suffix", ["avi", "mp4", "mkv", "webm", "wmv", "mpg"])
def test_a_loop_of_any_rate_is_written_whole_and_lost_times_are_told(suffix, milliseconds, tmp_path, capsys):
    path = save_dicom(tmp_path / "a.dcm", dicom(CLIP[:5], FrameTime=milliseconds))
    out = enhance_file(path, tmp_path / f"b.{suffix}", Negative())
    assert len(read(out)) == 5 and (np.diff(times(out)) > 0).all()
    kept = np.diff(times(out)) == pytest.approx([milliseconds / 1000] * 4)
    assert kept != ("cannot hold its frames' times" in capsys.readouterr().err)
    assert kept or (milliseconds < 1 and suffix != "mp4")
