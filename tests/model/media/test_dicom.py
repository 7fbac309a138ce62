import io
import shutil
import struct
import tracemalloc
from pathlib import Path

import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom import examples, uid
from pydicom.dataset import FileMetaDataset
from pydicom.encaps import encapsulate
from pydicom.pixels import apply_color_lut, pack_bits
from support.media import SCAN, Negative, dataset, dicom, enlarged, read, region, save_dicom

from sonoflow.model.media.enhancement import enhance_file, enhance_folder
from sonoflow.model.media.problems import BadFile, Skipped

IN_THE_WHEEL = Path(pydicom.__file__).parent / "data" / "test_files"
WIDE = SCAN.astype(np.uint16)


@pytest.fixture
def enhanced(tmp_path):
    def enhance(source, scale=1):
        path = source if isinstance(source, Path) else save_dicom(tmp_path / "IM0001", source)
        return pydicom.dcmread(enhance_file(path, tmp_path / "out.dcm", Negative(scale), overwrite=True))

    return enhance


@pytest.mark.parametrize(
    "syntax", [uid.ImplicitVRLittleEndian, uid.DeflatedExplicitVRLittleEndian, uid.RLELossless]
)
def test_transfer_syntaxes(syntax, enhanced):
    frames = np.stack([SCAN, SCAN[::-1], SCAN // 2])[:, :47, :63]  # an odd number of bytes
    image = dicom(frames)
    if syntax.is_compressed:
        image.compress(syntax, encoding_plugin="pydicom")
    image.file_meta.TransferSyntaxUID = syntax
    np.testing.assert_array_equal(enhanced(image).pixel_array, 255 - frames)


@pytest.mark.parametrize("variant", ["bigendian", "jpeg_ls_lossless", "jp2klossless", "RLE"])
def test_other_encoders_files_equal_their_plain_twin(variant, enhanced):
    plain = enhanced(IN_THE_WHEEL / "MR_small.dcm").pixel_array
    np.testing.assert_array_equal(enhanced(IN_THE_WHEEL / f"MR_small_{variant}.dcm").pixel_array, plain)


@pytest.mark.parametrize("bits", [8, 12, 16])
def test_lossless_jpeg_in_grey(bits, enhanced):
    stored = SCAN if bits == 8 else WIDE << (bits - 8)
    image = dicom(stored, bits=bits, SequenceOfUltrasoundRegions=[region(0, 8, 63, 47)])
    image.PixelData = encapsulate([lossless_jpeg(stored, bits)])
    image.file_meta.TransferSyntaxUID = uid.JPEGLosslessSV1
    np.testing.assert_array_equal(enhanced(image).pixel_array[:8], stored[:8])


def lossless_jpeg(pixels, bits):
    """By ITU T.81 annex H: differences from the left neighbour, each size with a 5-bit code."""
    samples = pixels.astype(int)
    predicted = np.roll(samples, 1, axis=1)
    predicted[:, 0] = [2 ** (bits - 1), *samples[:-1, 0]]
    code = ""
    for difference in ((samples - predicted + 32767) % 65536 - 32767).ravel().tolist():
        size = difference.bit_length()
        code += f"{size:05b}" + (f"{(difference - (difference < 0)) % 2**size:0{size}b}" if size % 16 else "")
    data = np.packbits([bit == "1" for bit in code + "1" * (-len(code) % 8)]).tobytes()
    frame = b"\xff\xc3" + struct.pack(">HBHH4B", 11, bits, *pixels.shape, 1, 1, 0x11, 0)
    table = b"\xff\xc4" + bytes([0, 36, 0, *[0] * 4, 17, *[0] * 11, *range(17)])
    scan = b"\xff\xda" + bytes([0, 8, 1, 1, 0, 1, 0, 0]) + data.replace(b"\xff", b"\xff\0")
    return b"\xff\xd8" + frame + table + scan + b"\xff\xd9"


def test_a_file_that_misstates_its_encoding():
    path = IN_THE_WHEEL / "SC_rgb_jpeg.dcm"
    whole = pydicom.dcmread(path)
    whole.pixel_array_options(decoding_plugin="pillow")
    np.testing.assert_array_equal(read(path)[0], whole.pixel_array)


def test_a_region_with_no_place_marks_nothing(enhanced):
    out = enhanced(dicom(SequenceOfUltrasoundRegions=[dataset(PhysicalDeltaX=0.04)]), 4)
    np.testing.assert_array_equal(out.pixel_array, enlarged(255 - SCAN, 4))
    assert out.SequenceOfUltrasoundRegions[0].PhysicalDeltaX == 0.01


def test_lossless_jpeg_in_colour():
    np.testing.assert_array_equal(
        read(IN_THE_WHEEL / "SC_rgb_jpeg_gdcm.dcm"), read(IN_THE_WHEEL / "SC_rgb_rle.dcm")
    )


@pytest.mark.parametrize("implicit", [True, False])
def test_a_file_with_no_preamble_meta_or_extension(implicit, tmp_path):
    image = dicom()
    image.file_meta = FileMetaDataset()
    (tmp_path / "in").mkdir()
    image.save_as(tmp_path / "in/1.2.840.7", implicit_vr=implicit, little_endian=True)
    (out,) = enhance_folder(tmp_path / "in", tmp_path / "out", Negative(), Skipped())
    np.testing.assert_array_equal(pydicom.dcmread(out).pixel_array, 255 - SCAN)


@pytest.mark.parametrize(
    ("stored", "photometric", "bits"),
    [
        (255 - SCAN, "MONOCHROME1", 8),
        (4095 - WIDE * 16, "MONOCHROME1", 12),
        (WIDE * 16 + 5, "MONOCHROME2", 12),
        (WIDE * 257, "MONOCHROME2", 16),
    ],
)
def test_grey_files_keep_their_depth_and_polarity(stored, photometric, bits, enhanced, tmp_path):
    out = enhanced(dicom(stored, photometric, bits, SequenceOfUltrasoundRegions=[region(0, 8, 63, 47)]))
    assert (out.PhotometricInterpretation, out.BitsStored) == (photometric, bits)
    np.testing.assert_array_equal(out.pixel_array[:8], stored[:8])
    np.testing.assert_array_equal(read(tmp_path / "out.dcm")[0, 8:], 255 - SCAN[8:])


def with_marker(pixels):
    pixels[0, 0] = 65535
    return pixels


RAMP = dataset(LUTDescriptor=[256, 100, 16], LUTData=(np.arange(256, dtype="<u2") * 257).tobytes())
BYTE_WINDOW = {"WindowCenter": 128, "WindowWidth": 256}
SHOWN_AS_SCAN = {
    "narrow data": (WIDE, 12, BYTE_WINDOW),
    "a marker": (with_marker(WIDE * 4), 16, {"WindowCenter": [510.5, 9], "WindowWidth": [1021, 9]}),
    "signed": (
        SCAN.astype(np.int16) * 2 - 900,
        16,
        BYTE_WINDOW | {"RescaleSlope": 0.5, "RescaleIntercept": 450},
    ),
    "a table": (WIDE + 100, 12, {"VOILUTSequence": [RAMP]}),
    "inverse": (255 - WIDE, 12, BYTE_WINDOW | {"PresentationLUTShape": "INVERSE"}),
    "empty elements": (WIDE, 12, BYTE_WINDOW | {"VOILUTFunction": "", "RescaleSlope": None}),
    "no width": (SCAN, 8, {"WindowCenter": 0, "WindowWidth": 0}),
    "in a group": (
        WIDE,
        16,
        {"PerFrameFunctionalGroupsSequence": [dataset(FrameVOILUTSequence=[dataset(**BYTE_WINDOW)])]},
    ),
}


@pytest.mark.parametrize("case", SHOWN_AS_SCAN)
def test_a_file_is_read_and_written_as_a_viewer_shows_it(case, enhanced, tmp_path):
    stored, bits, display = SHOWN_AS_SCAN[case]
    out = enhanced(dicom(stored, bits=bits, SequenceOfUltrasoundRegions=[region(0, 8, 63, 47)], **display))
    np.testing.assert_array_equal(read(tmp_path / "IM0001")[0, 1:], SCAN[1:])
    np.testing.assert_array_equal(read(tmp_path / "out.dcm")[0, 8:], 255 - SCAN[8:])
    np.testing.assert_array_equal(out.pixel_array[:8], stored[:8])


@pytest.mark.parametrize(("stored", "bits"), [(WIDE, 12), (with_marker(WIDE * 16), 16)])
def test_narrow_data_with_no_window_is_asked_about(stored, bits, enhanced):
    with pytest.raises(BadFile, match=f"declares {bits} bits.*--depth"):
        enhanced(dicom(stored, bits=bits))


def test_calibration_of_values_goes_and_the_series_is_plainly_derived(enhanced):
    values = {"PixelComponentOrganization": 0, "TableOfParameterValues": [1.0, 2.0]}
    marked = region(0, 0, 63, 47, PhysicalDeltaX=0.1, PixelValueMappingCodeSequence=[dataset()], **values)
    out = enhanced(dicom(SequenceOfUltrasoundRegions=[marked], SeriesNumber=3, SeriesDescription="L" * 64))
    assert out.SequenceOfUltrasoundRegions[0] == region(0, 0, 63, 47, PhysicalDeltaX=0.1)
    assert (out.SeriesNumber, out.SeriesDescription) == (1003, "sonoflow enhanced " + "L" * 46)


@pytest.mark.parametrize("scale", [1, 4])
def test_only_b_mode_regions_change(scale, enhanced):
    spectrum = region(0, 36, 63, 47, RegionSpatialFormat=3, RegionDataType=3)
    regions = [region(4, 6, 27, 30), region(34, 8, 99, 33), spectrum]
    expected = SCAN.copy()
    expected[6:31, 4:28] ^= 255
    expected[8:34, 34:] ^= 255
    out = enhanced(dicom(SequenceOfUltrasoundRegions=regions), scale)
    np.testing.assert_array_equal(out.pixel_array, enlarged(expected, scale))


def test_real_doppler_flow_is_untouched(enhanced):
    before, after = examples.jpeg2k.pixel_array, enhanced(examples.get_path("jpeg2k")).pixel_array
    flow = np.ptp(before, axis=2, keepdims=True) > 0
    assert flow.sum() > 10_000
    np.testing.assert_array_equal(after, np.where(flow, before, 255 - before))


def test_a_palette_becomes_the_colours_that_it_showed(enhanced):
    source = examples.palette_color
    before = apply_color_lut(source.pixel_array, source) >> 8
    out = enhanced(examples.get_path("palette_color"))
    assert out.PhotometricInterpretation == "RGB" and "RedPaletteColorLookupTableData" not in out
    np.testing.assert_array_equal(out.pixel_array[:60], before[:60])
    np.testing.assert_array_equal(out.pixel_array[100:140, 400:500], 255 - before[100:140, 400:500])


def test_a_real_cine_loop_is_derived_and_keeps_its_timing(enhanced):
    source, out = examples.ybr_color, enhanced(examples.get_path("ybr_color"))
    assert list(out.ImageType) == ["DERIVED", "SECONDARY", "EPICARDIAL", "0001"]
    assert out.SOPInstanceUID == out.file_meta.MediaStorageSOPInstanceUID != source.SOPInstanceUID
    assert out.SeriesInstanceUID != source.SeriesInstanceUID
    assert out.SourceImageSequence[0].ReferencedSOPInstanceUID == source.SOPInstanceUID
    for kept in (
        "PatientID",
        "StudyInstanceUID",
        "FrameTime",
        "NumberOfFrames",
        "SequenceOfUltrasoundRegions",
    ):
        assert out[kept] == source[kept]
    assert out.LossyImageCompression == "01"
    assert not any(element.is_private for element in out.iterall())
    source.pixel_array_options(decoding_plugin="pillow")
    np.testing.assert_array_equal(out.pixel_array[:, :31], source.pixel_array[:, :31])


def test_a_series_stays_together_and_a_dicomdir_is_no_scan(tmp_path):
    for name, series in {"a": "1.2.3", "b": "1.2.3", "c": "1.2.4"}.items():
        save_dicom(tmp_path / "in" / name, dicom(SeriesInstanceUID=series))
    shutil.copy(examples.get_path("dicomdir"), tmp_path / "in/DICOMDIR")
    shutil.copy(examples.get_path("waveform"), tmp_path / "in/ecg.dcm")
    with Skipped() as skipped:
        a, b, c = map(pydicom.dcmread, enhance_folder(tmp_path / "in", tmp_path / "out", Negative(), skipped))
    assert a.SeriesInstanceUID == b.SeriesInstanceUID != c.SeriesInstanceUID


def test_measurements_stay_true_at_four_times_the_size(enhanced):
    calibration = {
        "PhysicalDeltaX": 0.03,
        "PhysicalDeltaY": 0.05,
        "ReferencePixelX0": 20,
        "ReferencePixelY0": -3,
        "TMLinePositionY0Retired": 7,
    }
    origin = {"ReferencePixelPhysicalValueX": 0.0, "ReferencePixelPhysicalValueY": 1.0}
    image = dicom(
        SequenceOfUltrasoundRegions=[region(4, 6, 59, 40, **calibration, **origin, TMLinePositionX0=-5)],
        PixelSpacing=["0.50000000000001", "0.3"],
        SharedFunctionalGroupsSequence=[dataset(PixelMeasuresSequence=[dataset(PixelSpacing=[0.5, 0.3])])],
        ShutterLeftVerticalEdge=3,
        ShutterRightVerticalEdge=64,
    )
    out = enhanced(image, 4)

    def centimetres(file, axis, position):
        (marked,) = file.SequenceOfUltrasoundRegions
        reference = marked.get(f"RegionLocationMin{axis}0") + marked.get(f"ReferencePixel{axis}0")
        distance = (position - reference) * marked.get(f"PhysicalDelta{axis}")
        return marked.get(f"ReferencePixelPhysicalValue{axis}") + distance

    for axis in "XY":
        for pixel in (7, 33):
            assert centimetres(out, axis, 4 * pixel + 1.5) == pytest.approx(centimetres(image, axis, pixel))
    (marked,) = out.SequenceOfUltrasoundRegions
    assert (marked.RegionLocationMaxX1, marked.RegionLocationMaxY1, marked.TMLinePositionX0) == (
        239,
        163,
        -20,
    )
    assert marked.TMLinePositionY0Retired == 28
    for holder in (out, out.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0]):
        assert list(holder.PixelSpacing) == pytest.approx([0.125, 0.075])
    assert (out.ShutterLeftVerticalEdge, out.ShutterRightVerticalEdge) == (9, 256)


def test_an_overlay_grows_with_the_image(enhanced):
    image, marks = dicom(), np.eye(8, 16, dtype=np.uint8)
    for element, kind, value in [
        (0x0010, "US", 8),
        (0x0011, "US", 16),
        (0x0050, "SS", [3, 1]),
        (0x0100, "US", 1),
        (0x3000, "OW", pack_bits(marks)),
    ]:
        image.add_new((0x6000, element), kind, value)
    out = enhanced(image, 4)
    np.testing.assert_array_equal(out.overlay_array(0x6000), enlarged(marks, 4))
    assert out[0x6000, 0x0050].value == [9, 1]


def test_names_keep_their_letters(enhanced):
    name = "Müller^<b>Zoë</b>=山田^太郎"
    assert enhanced(dicom(SpecificCharacterSet="ISO_IR 192", PatientName=name)).PatientName == name


@pytest.mark.parametrize("example", ["ybr_color", "rgb_color", "jpeg2k"])
@pytest.mark.parametrize("share", [0.001, 0.004, 0.5, 0.99])
def test_a_file_cut_short_is_named(example, share, tmp_path):
    data = examples.get_path(example).read_bytes()
    (tmp_path / "in").mkdir()
    (tmp_path / "in/IM1").write_bytes(data[: int(len(data) * share)])
    skipped = Skipped()
    assert enhance_folder(tmp_path / "in", tmp_path / "out", Negative(), skipped) == []
    assert "IM1" in skipped.messages[0]
    assert not list(tmp_path.glob("out/*"))


def test_refusals_name_their_cause(enhanced):
    with pytest.raises(BadFile, match="no B-mode image"):
        enhanced(dicom(SequenceOfUltrasoundRegions=[region(0, 0, 63, 47, RegionSpatialFormat=3)]))
    with pytest.raises(BadFile, match="7-bit pixels"):
        enhanced(dicom((SCAN // 2).astype(np.int8)))
    endless = dicom()
    endless.NumberOfFrames = 100_000
    with pytest.raises(BadFile, match=r"4.6 GiB of pixels, and DICOM holds 4"):
        enhanced(endless, 4)


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.DeflatedExplicitVRLittleEndian])
def test_a_long_clip_is_never_whole_in_memory(syntax, tmp_path):
    frames = np.stack([enlarged(SCAN, 4)] * 200)
    clip = dicom(frames)
    clip.file_meta.TransferSyntaxUID = syntax
    path = save_dicom(tmp_path / "long.dcm", clip)
    tracemalloc.start()
    enhance_file(path, tmp_path / "out.dcm", Negative())
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < frames.nbytes / 5


@pytest.mark.parametrize("name", ["share.pcx", "share.pdf", "share.mp4"])
def test_a_patients_name_never_hides_under_another_formats_extension(name, tmp_path):
    with pytest.raises(BadFile, match=r"Use \.dcm"):
        enhance_file(save_dicom(tmp_path / "a.dcm", dicom()), tmp_path / name, Negative())


@pytest.mark.parametrize("syntax", [uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian])
@pytest.mark.parametrize("contents", [b"", b"\x01\x02\x03\x04"])
def test_a_stray_item_tag_among_the_elements_harms_nothing(syntax, contents, enhanced, tmp_path):
    image = dicom(PatientID="7")
    image.file_meta.TransferSyntaxUID = syntax
    path = save_dicom(tmp_path / "a.dcm", image)
    samples_per_pixel = struct.pack("<HH", 0x0028, 0x0002)
    stray = struct.pack("<HHI", 0xFFFE, 0xE000, len(contents)) + contents
    path.write_bytes(path.read_bytes().replace(samples_per_pixel, stray + samples_per_pixel, 1))
    out = enhanced(path)
    assert out.PatientID == "7"
    np.testing.assert_array_equal(out.pixel_array, 255 - SCAN)


WITH_FLOW = np.dstack([SCAN] * 3)
WITH_FLOW[16:32, 16:48] = (220, 30, 20)
SEPIA = (np.dstack([SCAN // 2 + 100] * 3) * [1, 0.8, 0.5]).astype(np.uint8)


def as_ybr(rgb):
    return np.asarray(Image.fromarray(rgb).convert("YCbCr"))


def jpeg_of(rgb, marker, **options):
    """With the JFIF marker that Pillow writes, with none, or with Adobe's for YCbCr."""
    Image.fromarray(rgb).save(file := io.BytesIO(), "JPEG", quality=100, **options)
    adobe = b"\xff\xee\x00\x0eAdobe\x00\x64\x00\x00\x00\x00\x01"
    start, jfif, rest = file.getvalue()[:2], file.getvalue()[2:20], file.getvalue()[20:]
    return start + {"jfif": jfif, "none": b"", "adobe": adobe}[marker] + rest


@pytest.mark.parametrize("label", ["RGB", "YBR_FULL_422"])
@pytest.mark.parametrize(
    ("rgb", "marker", "subsampling"),
    [
        (WITH_FLOW, "none", "4:2:0"),
        (WITH_FLOW, "none", "4:4:4"),
        *((SEPIA, marker, "4:2:2") for marker in ("none", "jfif", "adobe")),
    ],
)
def test_a_jpeg_has_its_true_colours_whatever_its_label(label, rgb, marker, subsampling, tmp_path):
    image = dicom(rgb, "RGB")
    image.PixelData = encapsulate([jpeg_of(rgb, marker, subsampling=subsampling)])
    image.PhotometricInterpretation, image.file_meta.TransferSyntaxUID = label, uid.JPEGBaseline8Bit
    assert abs(read(save_dicom(tmp_path / "a.dcm", image))[0] - rgb.astype(int)).mean() < 3


@pytest.mark.parametrize("label", ["RGB", "YBR_FULL", "YBR_FULL_422"])
@pytest.mark.parametrize("stored", [WITH_FLOW, as_ybr(WITH_FLOW)], ids=["rgb", "ybr"])
def test_uncompressed_frames_have_their_true_colours_whatever_their_label(label, stored, tmp_path):
    image = dicom(np.stack([stored] * 2), "RGB")
    image.PhotometricInterpretation = label
    assert abs(read(save_dicom(tmp_path / "a.dcm", image)) - WITH_FLOW.astype(int)).max() <= 3


def test_frames_that_really_are_422_are_read_so(tmp_path):
    pairs = as_ybr(WITH_FLOW).reshape(-1, 6)
    image = dicom(WITH_FLOW, "RGB")
    image.PixelData, image.PhotometricInterpretation = pairs[:, [0, 3, 1, 2]].tobytes(), "YBR_FULL_422"
    assert abs(read(save_dicom(tmp_path / "a.dcm", image)) - WITH_FLOW.astype(int)).max() <= 3


@pytest.mark.parametrize(
    ("label", "cause"), [("YBR_FULL_422", "three bytes a pixel"), ("HSV", "colours as HSV")]
)
def test_colours_that_cannot_be_known_are_refused(label, cause, tmp_path):
    image = dicom(SEPIA, "RGB")
    image.PhotometricInterpretation = label
    with pytest.raises(BadFile, match=cause):
        read(save_dicom(tmp_path / "a.dcm", image))
