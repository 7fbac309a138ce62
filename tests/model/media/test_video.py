import av
import numpy as np
import pytest
from PIL import Image
from support.media import SCAN, Negative, enlarged, read, save_image, save_video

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
