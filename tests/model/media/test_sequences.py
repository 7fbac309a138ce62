"""MetaImage, NRRD, NIfTI and .npy files. SimpleITK writes and judges those that it can."""

import gzip
import tracemalloc
import zlib
from pathlib import Path

import av
import nibabel
import nrrd
import numpy as np
import pytest
import SimpleITK as sitk
from support.media import SCAN, Negative, enlarged, read

from sonoflow.board.errors import UsageError
from sonoflow.model.data.dataset import load_data
from sonoflow.model.data.demo import demo_cine
from sonoflow.model.media.enhancement import enhance_file, enhance_folder
from sonoflow.model.media.files import input_files
from sonoflow.model.media.problems import BadFile, Skipped

CLIP = np.stack([np.roll(SCAN, 5 * index, axis=1) for index in range(5)])
ITK_FORMATS = ["mha", "mhd", "nrrd", "nhdr", "nii", "nii.gz"]
TURNED = (0, -1, 0, 1, 0, 0, 0, 0, 1)


def save(path, frames=CLIP, *, compressed=False, colour=False):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".npy":
        np.save(path, frames)
        return path
    image = sitk.GetImageFromArray(frames, isVector=colour)
    if image.GetDimension() == 3:
        image.SetSpacing((0.3, 0.15, 2))
        image.SetOrigin((5, -7, 11))
        image.SetDirection(TURNED)
    image["descrip"] = image["ITK_FileNotes"] = "a carotid"  # the second is how ITK writes NIfTI's
    sitk.WriteImage(image, path, compressed)
    return path


def load(path):
    return np.load(path) if path.suffix == ".npy" else sitk.GetArrayFromImage(sitk.ReadImage(path))


@pytest.mark.parametrize(("scale", "compressed"), [(1, False), (1, True), (4, True)])
@pytest.mark.parametrize("suffix", ITK_FORMATS)
def test_a_sequence_keeps_its_format_its_place_and_its_fields(suffix, scale, compressed, tmp_path):
    path = save(tmp_path / f"a.{suffix}", compressed=compressed)
    for _ in range(2):  # it knows its own
        written = enhance_file(path, tmp_path / f"b.{suffix}", Negative(scale))
    before, after = sitk.ReadImage(path), sitk.ReadImage(written)
    np.testing.assert_array_equal(load(written), [enlarged(255 - frame, scale) for frame in CLIP])
    assert after["descrip"] == "a carotid"
    for x, y, z in [(0, 0, 0), (63, 5, 4), (2, 47, 1)]:
        centre = [scale * x + (scale - 1) / 2, scale * y + (scale - 1) / 2, z]
        place = after.TransformContinuousIndexToPhysicalPoint(centre)
        assert place == pytest.approx(before.TransformIndexToPhysicalPoint((x, y, z)), abs=1e-4)


COLOUR = np.stack([CLIP] * 3, axis=-1)
COLOUR[:, :8] = (200, 20, 20)
ARRAYS = {
    "one frame": (SCAN, 255),
    "volumes": (np.stack([CLIP, CLIP[::-1]]), 255),
    "floats to 255, as in CAMUS": (CLIP.astype(np.float32), 255),
    "floats to 1": (CLIP / 255, 1),
    "wide integers": (CLIP.astype(np.int32), 255),
    "16 bits": (CLIP.astype(np.uint16) * 256, 255 * 256),
}


@pytest.mark.parametrize("case", ARRAYS)
@pytest.mark.parametrize("suffix", ["mha", "nrrd", "nii.gz", "npy"])
def test_the_shape_and_the_type_of_number_are_kept(suffix, case, tmp_path):
    array, white = ARRAYS[case]
    out = load(enhance_file(save(tmp_path / f"a.{suffix}", array), tmp_path / f"b.{suffix}", Negative()))
    assert out.dtype == array.dtype
    np.testing.assert_allclose(out, white - array, atol=1e-6)


@pytest.mark.parametrize("suffix", ["mha", "nrrd", "nii", "npy"])
def test_flow_in_a_colour_sequence_is_kept(suffix, tmp_path):
    path = tmp_path / f"a.{suffix}"
    if suffix == "nii":
        rgb = COLOUR.view([(name, "u1") for name in "RGB"])[..., 0].T
        nibabel.save(nibabel.Nifti1Image(rgb, np.eye(4)), path)
    else:
        save(path, COLOUR, colour=True)
    out = load(enhance_file(path, tmp_path / f"b.{suffix}", Negative()))
    np.testing.assert_array_equal(out[:, :8], COLOUR[:, :8])
    np.testing.assert_array_equal(out[:, 8:], 255 - COLOUR[:, 8:])


TIMES = [0, 0.05, 0.1, 0.3, 0.35]
TRACKING = {"UltrasoundImageOrientation": "MFA"} | {
    f"Seq_Frame{index:04}_{name}": value
    for index, time in enumerate(TIMES)
    for name, value in {"Timestamp": str(812.5 + time), "ProbeToTrackerTransform": f"1 0 0 {index}"}.items()
}


def as_plus_writes(path, **more):
    packed, fields = zlib.compress(CLIP.tobytes()), TRACKING | more
    if path.suffix == ".mha":
        header = (
            "ObjectType = Image\nNDims = 3\nBinaryData = True\nCompressedData = True\nDimSize = 64 48 5\n"
            f"CompressedDataSize = {len(packed)}\nModality = MET_MOD_US\nElementType = MET_UCHAR\n"
        ) + "".join(f"{name} = {value}\n" for name, value in fields.items())
        path.write_bytes(f"{header}ElementDataFile = LOCAL\n".encode() + packed)
    else:
        header = (
            "NRRD0004\ndimension: 3\ntype: uint8\nsizes: 64 48 5\nkinds: domain domain list\nencoding: raw\n"
            "space dimension: 3\nspace directions: (1,0,0) (0,1,0) (0,0,1)\nspace origin: (0,0,0)\n"
        ) + "".join(f"{name}:={value}\n" for name, value in fields.items())
        path.write_bytes(f"{header}\n".encode() + CLIP.tobytes())
    return path


@pytest.mark.parametrize(
    ("suffix", "mark", "kept"), [("mha", " = ", "MET_MOD_US"), ("nrrd", ":=", "domain list")]
)
def test_a_tracked_sweep_keeps_its_tracking_and_its_times(suffix, mark, kept, tmp_path):
    path = as_plus_writes(tmp_path / f"a.igs.{suffix}")
    written = enhance_file(path, tmp_path / f"b.{suffix}", Negative()).read_bytes()
    assert written.endswith((255 - CLIP).tobytes())
    for line in [kept, *(f"\n{name}{mark}{value}\n" for name, value in TRACKING.items())]:
        assert line.encode() in written
    with av.open(enhance_file(path, tmp_path / "b.mp4", Negative())) as clip:
        assert [frame.time for frame in clip.decode(video=0)] == pytest.approx(TIMES)
    as_plus_writes(path, Seq_Frame0000_ImageToProbeTransform="0.1 0 0 0")
    with pytest.raises(BadFile, match="counts pixels in Seq_Frame0000_ImageToProbeTransform"):
        enhance_file(path, tmp_path / f"c.{suffix}", Negative(4))


def test_slicer_s_sequences_have_their_frames_on_the_fastest_axis(tmp_path):
    kinds = ["list", "domain", "domain", "domain"]
    nrrd.write(str(tmp_path / "a.seq.nrrd"), CLIP.transpose(0, 2, 1)[..., None], {"kinds": kinds})
    np.testing.assert_array_equal(read(tmp_path / "a.seq.nrrd"), CLIP)
    data, header = nrrd.read(str(enhance_file(tmp_path / "a.seq.nrrd", tmp_path / "b.nrrd", Negative())))
    np.testing.assert_array_equal(data[..., 0].transpose(0, 2, 1), 255 - CLIP)
    assert header["kinds"] == kinds


def test_a_nifti_cine_keeps_its_rate_and_its_aspect_as_a_clip(tmp_path):
    image = nibabel.Nifti1Image(CLIP.T[:, :, None], None)
    image.header.set_zooms((0.3, 0.15, 1, 20))
    image.header.set_xyzt_units("mm", "msec")
    nibabel.save(image, tmp_path / "a.nii")
    with av.open(enhance_file(tmp_path / "a.nii", tmp_path / "b.mp4", Negative())) as clip:
        assert (clip.streams.video[0].average_rate, clip.streams.video[0].sample_aspect_ratio) == (50, 2)


def test_a_folder_of_sequences_is_enhanced_and_trained_on(tmp_path, capsys):
    names = ["patient1/patient1_2CH.mhd", "patient2/patient2_4CH.nii.gz", "patient3.npy"]
    for name in names:
        save(tmp_path / "in" / name)
    written = enhance_folder(tmp_path / "in", tmp_path / "out", Negative(), Skipped())
    assert written == [tmp_path / "out" / name for name in names] and capsys.readouterr().err == ""
    assert tmp_path / "in/patient1/patient1_2CH.raw" in input_files(tmp_path / "in")
    assert [scan.name for scan in load_data([tmp_path / "in"]).scans][::5] == [
        f"{name} frame 1" for name in names
    ]


def test_a_header_s_file_of_pixels_replaces_nothing_of_the_user_s(tmp_path):
    path = save(tmp_path / "a.mhd").rename(tmp_path / "renamed.mhd")
    (tmp_path / "b.raw").write_text("an original")
    with pytest.raises(UsageError, match=r"needs the name b\.raw"):
        enhance_file(path, tmp_path / "b.mhd", Negative())
    with pytest.raises(BadFile, match=r"a\.raw, which is an input"):
        enhance_file(path, tmp_path / "a.mhd", Negative(), overwrite=True)
    assert {file.name for file in tmp_path.iterdir()} == {"renamed.mhd", "a.raw", "b.raw"}
    assert (tmp_path / "b.raw").read_text() == "an original" and (read(path) == CLIP).all()


def test_a_header_cannot_name_a_file_outside_its_folder(tmp_path):
    header = save(tmp_path / "a.mhd").read_text().replace("a.raw", "../a.raw")
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.mhd").write_text(header)
    with pytest.raises(BadFile, match="in the same folder"):
        read(tmp_path / "in/a.mhd")


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("share", [0.002, 0.9])
@pytest.mark.parametrize("suffix", ["mha", "nrrd", "nii", "nii.gz", "npy"])
def test_a_sequence_cut_short_is_refused(suffix, share, compressed, tmp_path):
    path = save(tmp_path / f"a.{suffix}", compressed=compressed)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    with pytest.raises(BadFile, match=r"cannot be read|cut short"):
        enhance_file(path, tmp_path / f"b.{suffix}", Negative())
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (CLIP.transpose(1, 2, 0), r"shape \(48, 64, 5\).*\(frames, rows, columns, 1\)"),
        (CLIP / 4.0 - 60, "from -60 to 3.75"),
        (CLIP / 64.0, "from 0 to 3.98"),
        (np.where(CLIP, CLIP, np.nan), "from nan"),
        (CLIP.astype(np.complex64), "type complex64"),
        (np.array([{"a": "pickle"}]), "cannot be read"),
    ],
)
def test_an_array_with_no_clear_meaning_is_refused(array, cause, tmp_path):
    with pytest.raises(BadFile, match=cause):
        read(save(tmp_path / "a.npy", array))


@pytest.mark.parametrize("encoding", ["raw", "gzip", "bzip2", "ascii"])
@pytest.mark.parametrize("order", "<>")
def test_an_nrrd_file_gives_the_same_in_any_encoding_and_byte_order(encoding, order, tmp_path):
    words = (CLIP.astype(np.uint16) * 256 + 1).astype(f"{order}u2")
    nrrd.write(str(tmp_path / "a.nrrd"), words, {"encoding": encoding}, index_order="C")
    np.testing.assert_allclose(read(tmp_path / "a.nrrd"), CLIP, atol=1)
    written = enhance_file(tmp_path / "a.nrrd", tmp_path / "b.nrrd", Negative())
    np.testing.assert_allclose(load(written) / 257, 255 - CLIP, atol=1)


def test_a_recording_may_have_been_compressed_a_frame_at_a_time(tmp_path):
    header = b"NRRD0004\r\ndimension: 3\r\ntype: uchar\r\nsizes: 64 48 5\r\nencoding: gz\r\n\r\n"
    (tmp_path / "a.nrrd").write_bytes(header + b"".join(gzip.compress(frame.tobytes()) for frame in CLIP))
    np.testing.assert_array_equal(
        load(enhance_file(tmp_path / "a.nrrd", tmp_path / "b.nrrd", Negative())), 255 - CLIP
    )


def test_compressed_metaimage_pixels_may_have_their_high_byte_first(tmp_path):
    packed = zlib.compress((CLIP.astype(np.uint16) * 256 + 1).astype(">u2").tobytes())
    header = (
        "NDims = 3\nBinaryData = True\nBinaryDataByteOrderMSB = True\nCompressedData = True\n"
        "DimSize = 64 48 5\nElementType = MET_USHORT\nElementDataFile = LOCAL\n"
    )
    (tmp_path / "a.mha").write_bytes(header.encode() + packed)
    np.testing.assert_allclose(read(tmp_path / "a.mha"), CLIP, atol=1)


@pytest.mark.parametrize("suffix", ["mha", "nrrd"])
def test_compressed_pixels_that_fail_their_checksum_are_refused(suffix, tmp_path):
    path = save(tmp_path / f"a.{suffix}", compressed=True)
    path.write_bytes(path.read_bytes()[:-2] + b"??")
    with pytest.raises(BadFile, match="cannot be read"):
        enhance_file(path, tmp_path / f"b.{suffix}", Negative())


@pytest.mark.parametrize(
    ("suffix", "compressed"),
    [("nii.gz", True), ("npy", False), ("mha", True), ("mha", False), ("nrrd", False), ("nrrd", True)],
)
def test_a_long_sequence_is_never_whole_in_memory(suffix, compressed, tmp_path, monkeypatch):
    frames = np.stack([enlarged(SCAN, 4)] * 200)
    path = save(tmp_path / f"a.{suffix}", frames, compressed=compressed)
    monkeypatch.delattr(sitk.ImageFileReader, "Execute")  # whose memory tracemalloc cannot see
    tracemalloc.start()
    enhance_file(path, tmp_path / f"b.{suffix}", Negative())
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < frames.nbytes / 4


def save_bare(path, array):
    """As each library does when it is given an array and nothing else."""
    if path.suffix == ".nrrd":
        nrrd.write(str(path), array)
    elif path.suffix == ".npy":
        np.save(path, array)
    else:
        nibabel.save(nibabel.Nifti1Image(array, np.eye(4)), path)
    return path


def load_bare(path):
    readers = {".nrrd": lambda: nrrd.read(str(path))[0], ".npy": lambda: np.load(path)}
    return readers.get(path.suffix, lambda: np.asarray(nibabel.load(path).dataobj))()


HEART = np.array(demo_cine())[:, ::4, ::3]
STACKS = {
    "a short clip": HEART[:24],
    "more frames than columns": np.concatenate([HEART] * 3),
    "unrelated scans": np.stack([np.roll(SCAN, (7 * index, 23 * index), (0, 1)) for index in range(80)]),
}


class Marked(Negative):
    """It marks each frame's first row, so that a test sees which way up the frames were."""

    def __call__(self, image):
        return super().__call__(np.vstack([np.zeros_like(image[:1]), image[1:]]))


@pytest.mark.parametrize("stack", STACKS)
@pytest.mark.parametrize("suffix", ["npy", "nrrd", "nii.gz"])
def test_axes_that_are_in_doubt_are_asked_for(suffix, stack, tmp_path):
    order, axes = (
        ((1, 2, 0), "rows,columns,frames") if suffix == "npy" else ((0, 1, 2), "frames,rows,columns")
    )
    path, out = save_bare(tmp_path / f"a.{suffix}", STACKS[stack].transpose(order)), tmp_path / f"b.{suffix}"
    with pytest.raises(BadFile, match=f"does not say which axis counts frames.*--axes {axes}"):
        enhance_file(path, out, Negative())
    for scale in (1, 2):
        enhance_file(path, out, Marked(scale), axes=axes)
        expected = np.array([Marked(scale)(frame) for frame in STACKS[stack]])
        np.testing.assert_array_equal(load_bare(out), expected.transpose(order))


@pytest.mark.parametrize("stack", STACKS)
@pytest.mark.parametrize("suffix", ["npy", "nrrd", "nii"])
def test_axes_in_the_format_s_usual_order_are_not_asked_for(suffix, stack, tmp_path):
    frames = STACKS[stack]
    path = save_bare(tmp_path / f"a.{suffix}", frames if suffix == "npy" else frames.T)
    np.testing.assert_array_equal(read(path), frames)


def test_axes_that_cannot_be_the_file_s_are_refused(tmp_path):
    path = save_bare(tmp_path / "a.npy", CLIP)
    with pytest.raises(UsageError, match="It cannot be 'rows,rows,frames'"):
        enhance_file(path, tmp_path / "b.npy", Negative(), axes="rows,rows,frames")
    with pytest.raises(BadFile, match=r"shape \(5, 48, 64\), and --axes names 2"):
        enhance_file(path, tmp_path / "b.npy", Negative(), axes="rows,columns")


@pytest.mark.parametrize("start", [b"", b"NRRD0004\nObjectType = Image\n", bytes(128) + b"DICM"])
@pytest.mark.parametrize("suffix", ["mha", "mhd", "nrrd", "nii", "npy", "dcm"])
def test_a_huge_file_of_zeros_is_refused_from_its_first_bytes(suffix, start, tmp_path):
    def bytes_read():
        return int(Path("/proc/self/io").read_text().split()[1])

    with (tmp_path / f"a.{suffix}").open("wb") as file:
        file.write(start)
        file.truncate(600_000_000)
    before = bytes_read()
    with pytest.raises(BadFile):
        enhance_file(tmp_path / f"a.{suffix}", tmp_path / f"b.{suffix}", Negative())
    assert bytes_read() - before < 10_000_000


@pytest.mark.parametrize("name", ["out 70%", "a%d b 1 2", "LIST", " a", "é #1"])
@pytest.mark.parametrize("suffix", ["mhd", "nhdr"])
def test_itk_reads_an_output_of_any_name(name, suffix, tmp_path):
    path = save(tmp_path / f"a.{suffix}")
    for _ in range(2):  # it knows its own
        written = enhance_file(path, tmp_path / f"{name}.{suffix}", Negative())
    np.testing.assert_array_equal(load(written), 255 - CLIP)


@pytest.mark.parametrize(
    "geometry",
    [
        "content: nothing of it",
        "spacings: 2 3 1",
        "spacings: 2 3 1\ncenters: node node node",
        "spacings: 2 3 1\naxis mins: 10 20 0",
        "spacings: 2 3 1\naxismins: 10 20 0\ncenterings: node cell cell",
        "space dimension: 3\nspace directions: (0,2,0) (3,0,0) (0,0,1)",
    ],
)
def test_an_enlarged_nrrd_stays_in_place_however_it_states_its_place(geometry, tmp_path):
    header = f"NRRD0004\ntype: uint8\ndimension: 3\nsizes: 64 48 5\nencoding: raw\n{geometry}\n\n"
    (path := tmp_path / "a.nrrd").write_bytes(header.encode() + CLIP.tobytes())
    before, after = sitk.ReadImage(path), sitk.ReadImage(enhance_file(path, tmp_path / "b.nrrd", Negative(4)))
    for x, y, z in [(0, 0, 0), (63, 47, 4)]:
        place = after.TransformContinuousIndexToPhysicalPoint([4 * x + 1.5, 4 * y + 1.5, z])
        assert place == pytest.approx(before.TransformIndexToPhysicalPoint((x, y, z)), abs=1e-6)


@pytest.mark.parametrize(
    ("storage", "pixels"),
    [
        ("HeaderSize = 7", b"foreign" + CLIP.tobytes()),
        ("HeaderSize = -1", b"foreign" + CLIP.tobytes()),
        ("BinaryData = False", " ".join(map(str, CLIP.ravel())).encode() + b"\n"),
    ],
    ids=["a skip", "at the end", "text"],
)
def test_metaimage_pixels_are_found_where_itk_finds_them(storage, pixels, tmp_path):
    header = f"NDims = 3\nDimSize = 64 48 5\n{storage}\nElementType = MET_UCHAR\nElementDataFile = a.raw\n"
    (tmp_path / "a.mhd").write_text(header)
    (tmp_path / "a.raw").write_bytes(pixels)
    np.testing.assert_array_equal(load(tmp_path / "a.mhd"), CLIP)
    np.testing.assert_array_equal(read(tmp_path / "a.mhd"), CLIP)


@pytest.mark.parametrize("suffix", ["mha", "nrrd"])
def test_pixels_beyond_the_header_s_count_are_never_dropped(suffix, tmp_path):
    path = save(tmp_path / f"a.{suffix}")
    path.write_bytes(path.read_bytes() + SCAN.tobytes())
    with pytest.raises(BadFile, match="more pixels than its header describes"):
        read(path)
