"""A pydicom plug-in that decodes lossless JPEG with FFmpeg, which video needs anyway.

pydicom's own plug-ins for it are libjpeg, under the GPL, and GDCM, which can abort the process.
"""

import av
from pydicom import uid
from pydicom.pixels import get_decoder
from pydicom.pixels.decoders.base import DecodeRunner
from pydicom.pixels.utils import _get_jpg_parameters

SYNTAXES = (uid.JPEGLossless, uid.JPEGLosslessSV1)
END_OF_IMAGE = b"\xff\xd9"


def is_available(syntax: uid.UID) -> bool:
    return syntax in SYNTAXES


def decode(encoded: bytes, runner: DecodeRunner) -> bytes:
    if END_OF_IMAGE not in encoded[-8:]:
        raise ValueError("a frame is cut short")
    codec = av.CodecContext.create("mjpeg", "r")
    codec.options = {"err_detect": "explode"}
    (frame,) = codec.decode(av.Packet(encoded)) + codec.decode(None)
    assert isinstance(frame, av.VideoFrame)
    if runner.samples_per_pixel == 3:
        if not frame.format.is_rgb or runner.bits_allocated != 8:
            raise ValueError(f"its colours are {frame.format.name}, and only 8-bit RGB is supported")
        return frame.to_ndarray(format="rgb24").tobytes()
    # FFmpeg moves samples to the top of their word. The frame header says how wide they are.
    pixels = frame.to_ndarray()
    pixels = pixels >> (8 * pixels.itemsize - _get_jpg_parameters(encoded)["precision"])
    return pixels.astype(f"<u{runner.bits_allocated // 8}").tobytes()


for _syntax in SYNTAXES:
    get_decoder(_syntax).add_plugin("ffmpeg", (__name__, "decode"))
