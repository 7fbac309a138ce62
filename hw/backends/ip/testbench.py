"""Writes ip/testbench/'s data, and the frame that firmware sends for its self-test."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from sonoflow.board.deployment import TestFrame
from sonoflow.board.tiling import Frame
from sonoflow.hw.emit.core import Core
from sonoflow.hw.emit.shell import beat_masks, in_video_order


def write_test_data(ip: Path, core: Core, test_frames: Sequence[TestFrame]) -> None:
    bytes_in, bytes_out = core.shell.beat_bytes(core.geometry)
    (ip / "testbench/input.hex").write_text(_beats((test.input for test in test_frames), bytes_in))
    (ip / "testbench/expected.hex").write_text(_beats((test.exact for test in test_frames), bytes_out))
    (ip / "drivers/test_frame.bin").write_bytes(in_video_order(test_frames[0].input).tobytes())
    if core.shell.mask:
        masks = (beat_masks(test.input, core.shell.pixels_per_beat) for test in test_frames)
        (ip / "testbench/mask.hex").write_text("".join(f"{mask:x}\n" for each in masks for mask in each.flat))


def _beats(frames: Iterable[Frame], beat_bytes: int) -> str:
    """As $readmemh reads them, so a beat's first byte is the last on its line."""
    streams = (np.frombuffer(in_video_order(np.ma.getdata(frame)).tobytes(), np.uint8) for frame in frames)
    return "".join(
        each.reshape(-1, beat_bytes)[:, ::-1].tobytes().hex("\n", beat_bytes) + "\n" for each in streams
    )
