"""DICOM files whose frames are not laid out as their header says, or are not all B-mode images."""

import io

import av
import numpy as np
import pydicom
import pytest
import tifffile
from PIL import Image
from pydicom import examples, uid
from pydicom.encaps import encapsulate, generate_frames
from support.media import SCAN, Negative, dataset, dicom, enlarged, read, save_dicom, save_video

from sonoflow.model.media.enhancement import enhance_file
from sonoflow.model.media.files import open_source
from sonoflow.model.media.problems import BadFile

CLIP = np.stack([np.roll(SCAN, 5 * index, axis=1) for index in range(12)])
WITH_FLOW = np.dstack([SCAN] * 3)
WITH_FLOW[16:32, 16:48] = (220, 30, 20)
SEPIA = (np.dstack([SCAN] * 3) * [1, 0.8, 0.5]).astype(np.uint8)


@pytest.fixture
def enhanced(tmp_path):
    def enhance(image, enhancer=None, name="b.dcm"):
        return enhance_file(save_dicom(tmp_path / "a.dcm", image), tmp_path / name, enhancer or Negative())

    return enhance


def compressed(frames, syntax, *, photometric="MONOCHROME2", **encapsulation):
    image = dicom(frames, photometric)
    if syntax in (uid.JPEGBaseline8Bit, uid.JPEG2000Lossless):
        kind = (
            {"format": "JPEG"} if syntax == uid.JPEGBaseline8Bit else {"format": "JPEG2000", "no_jp2": True}
        )
        encoded = []
        for frame in frames:
            Image.fromarray(frame).save(file := io.BytesIO(), quality=100, **kind)
            encoded.append(file.getvalue())
    else:
        image.compress(syntax, encoding_plugin="pydicom" if syntax == uid.RLELossless else "pyjpegls")
        encoded = list(generate_frames(image.PixelData, number_of_frames=len(frames)))
    image.PixelData, image.file_meta.TransferSyntaxUID = encapsulate(encoded, **encapsulation), syntax
    return image


CODECS = [uid.JPEGBaseline8Bit, uid.JPEG2000Lossless, uid.JPEGLSLossless, uid.RLELossless]


@pytest.mark.parametrize("label", [0, 1])
@pytest.mark.parametrize("syntax", CODECS)
def test_a_codec_s_own_order_counts_and_not_the_planar_configuration(syntax, label, tmp_path):
    image = compressed(np.stack([WITH_FLOW] * 2), syntax, photometric="RGB")
    image.PlanarConfiguration = label
    error = abs(read(save_dicom(tmp_path / "a.dcm", image)) - WITH_FLOW.astype(int)).mean()
    assert error <= (3 if syntax == uid.JPEGBaseline8Bit else 0)


COLOURS = {
    "grey": (np.dstack([SCAN] * 3), "RGB"),
    "flow": (WITH_FLOW, "RGB"),
    "flow in YBR": (WITH_FLOW, "YBR_FULL"),
    "sepia": (SEPIA, "RGB"),
    "a real screen": (examples.rgb_color.pixel_array, "RGB"),
}


@pytest.mark.parametrize("label", [0, 1])
@pytest.mark.parametrize("by_plane", [False, True])
@pytest.mark.parametrize("case", COLOURS)
def test_planes_and_interleaved_pixels_are_told_apart_whatever_their_label(case, by_plane, label, tmp_path):
    rgb, photometric = COLOURS[case]
    frames = np.stack([np.zeros_like(rgb), rgb])  # the first shows nothing of its order
    stored = np.stack(
        [Image.fromarray(each).convert("RGB" if photometric == "RGB" else "YCbCr") for each in frames]
    )
    image = dicom(stored, photometric)
    image.PixelData = (stored.transpose(0, 3, 1, 2) if by_plane else stored).tobytes()
    image.PlanarConfiguration = label
    error = abs(read(save_dicom(tmp_path / "a.dcm", image)) - frames.astype(int)).max()
    assert error <= (0 if photometric == "RGB" else 3)


@pytest.mark.parametrize("claim", [{"NumberOfFrames": 3}, {"NumberOfFrames": None}, {"Rows": 47}])
def test_pixels_beyond_the_header_s_count_are_never_dropped(claim, enhanced, tmp_path):
    image = dicom(CLIP)
    image.update(claim)
    with pytest.raises(BadFile, match="has 36,864 bytes of pixels, and its header describes"):
        enhanced(image)
    assert not (tmp_path / "b.dcm").exists()


@pytest.mark.parametrize("padding", [bytes(2), bytes(4096), b"\xff" * 128])
def test_padding_is_no_frame(padding, enhanced):
    image = dicom(CLIP)
    image.PixelData += padding
    np.testing.assert_array_equal(read(enhanced(image)), 255 - CLIP)


@pytest.mark.parametrize("stated", [1, 3])
@pytest.mark.parametrize("has_bot", [False, True])
@pytest.mark.parametrize("syntax", CODECS)
def test_compressed_frames_beyond_the_header_s_count_are_never_dropped(syntax, has_bot, stated, enhanced):
    pieces = 1 if syntax == uid.RLELossless else 2
    image = compressed(CLIP[:4], syntax, has_bot=has_bot, fragments_per_frame=pieces)
    assert len(read(enhanced(image, name="whole.dcm"))) == 4
    image.NumberOfFrames = stated
    with pytest.raises(BadFile, match=f"holds 4 frames, and its Number of Frames is {stated}"):
        enhanced(image)


def of_type(kind):
    return dataset(ImageDataTypeSequence=[dataset(DataType=kind)])


KINDS = ["FLOW_VELOCITY", "TISSUE_INTENSITY", "ELASTICITY", "TISSUE_INTENSITY"]


@pytest.mark.parametrize("scale", [1, 4])
@pytest.mark.parametrize("name", ["b.dcm", "b.tif"])
def test_frames_of_measurements_keep_their_bytes(name, scale, enhanced):
    volume = dicom(CLIP[:4], PerFrameFunctionalGroupsSequence=[*map(of_type, KINDS)])
    out = enhanced(volume, Negative(scale), name)
    pixels = pydicom.dcmread(out).pixel_array if name == "b.dcm" else tifffile.imread(out)
    expected = [CLIP[0], 255 - CLIP[1], CLIP[2], 255 - CLIP[3]]
    np.testing.assert_array_equal(pixels, [enlarged(frame, scale) for frame in expected])


def test_training_and_scoring_see_only_the_frames_of_tissue(tmp_path):
    path = save_dicom(
        tmp_path / "a.dcm", dicom(CLIP[:4], PerFrameFunctionalGroupsSequence=[*map(of_type, KINDS)])
    )
    assert open_source(path).count == 2
    np.testing.assert_array_equal(read(path), CLIP[1:4:2])


def test_measurements_alone_or_turned_into_colour_are_refused(enhanced):
    with pytest.raises(BadFile, match="holds no B-mode image"):
        enhanced(dicom(CLIP, SharedFunctionalGroupsSequence=[of_type("FLOW_POWER")]))

    class InColour(Negative):
        channels_out = 3

    with pytest.raises(BadFile, match="which RGB would falsify"):
        enhanced(dicom(CLIP[:4], PerFrameFunctionalGroupsSequence=[*map(of_type, KINDS)]), InColour())


def wrapping(clip, syntax, fragments=1):
    image = dicom(np.stack([CLIP] * 3, axis=-1), "RGB", FrameTime=50)
    image.PixelData = encapsulate([clip], fragments, has_bot=False)
    image.PhotometricInterpretation, image.file_meta.TransferSyntaxUID = "YBR_PARTIAL_420", syntax
    return image


@pytest.mark.parametrize(
    ("name", "codec", "syntax", "fragments"),
    [
        ("a.mp4", "h264", uid.MPEG4HP41, 1),
        ("a.ts", "h264", uid.MPEG4HP41F, 3),
        ("a.m2v", "mpeg2video", uid.MPEG2MPML, 1),
        ("a.mp4", "hevc", uid.HEVCMP51, 2),
    ],
)
def test_a_video_inside_dicom_is_enhanced(name, codec, syntax, fragments, enhanced, tmp_path):
    clip = save_video(tmp_path / name, CLIP, codec=codec)
    with av.open(clip) as container:
        decoded = np.array([frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)], int)
    out = pydicom.dcmread(enhanced(wrapping(clip.read_bytes(), syntax, fragments)))
    assert abs(out.pixel_array - (255 - decoded)).mean() < 2
    assert (out.PhotometricInterpretation, out.LossyImageCompression, out.FrameTime) == ("RGB", "01", 50)
    assert len(list(open_source(tmp_path / "a.dcm").pictures(5))) == 3


@pytest.mark.parametrize(
    ("claim", "cause"), [({"NumberOfFrames": 5}, "holds 12 frames"), ({"Columns": 48}, "another size")]
)
def test_a_video_that_differs_from_its_header_is_refused(claim, cause, enhanced, tmp_path):
    image = wrapping(save_video(tmp_path / "a.mp4", CLIP).read_bytes(), uid.MPEG4HP41)
    image.update(claim)
    with pytest.raises(BadFile, match=cause):
        enhanced(image)
