"""The choice of what stands round the graph: its ports, its name, and whether it loads presets."""

import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, prod
from typing import Literal

import numpy as np

from sonoflow.board.errors import UsageError
from sonoflow.board.registers import Feature
from sonoflow.board.simulated_core import BEAT_BYTES
from sonoflow.board.tiling import Frame, Geometry
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.emit.names import PREFIX, TOP, named
from sonoflow.hw.ops.core.memories import block_ram
from sonoflow.hw.plan.bus import Bus

Interface = Literal["dma", "video"]
Size = tuple[int, int]  # width and height

LONGEST_SIDE = 2**16 - 1  # that the size registers hold
FEWEST_BUFFER_BEATS = 64

TEST_MASK_SHARE = 0.25
BLANKING_PERCENT = 10  # of the height, unless --total-lines says otherwise. VGA's is 9.4

# Yosys's counts, which tests/hw/emit/test_cost.py checks.
DMA_COST = Resources(lut=598, ff=506, slices=200)
VIDEO_COST = Resources(lut=545, ff=700, slices=208)
VIDEO_COST_OF_A_BYTE = Resources(lut=23, ff=16, slices=6)  # of each beat, in and out
STRENGTH_COST = Resources(lut=67, ff=33, slices=18)
LOADER_COST = Resources(lut=250, ff=135, slices=75)
# The DMA, the interconnect and the reset round a core with DMA ports. An allowance, and not a count.
BLOCK_DESIGN_SLICES = 1100


def in_video_order(frame: Frame) -> Frame:
    """Colour crosses the video ports as G, B, R, which is what AMD's video IP gives and takes (UG934)."""
    return frame[..., [1, 2, 0]] if frame.shape[2:] == (3,) else frame


def from_video_order(frame: Frame) -> Frame:
    return frame[..., [2, 0, 1]] if frame.shape[2:] == (3,) else frame


def pixel_type(pixel_bits: int) -> np.dtype:
    return np.dtype("<u2" if pixel_bits > 8 else "u1")


def beat_masks(frame: Frame, pixels_per_beat: int) -> Frame:
    """For each beat of each line of a masked array, the bits of tuser above the start of frame."""
    masked = np.atleast_3d(np.ma.getmaskarray(frame))[..., 0]
    return np.packbits(masked.reshape(len(frame), -1, pixels_per_beat), axis=2, bitorder="little")[..., 0]


@dataclass(frozen=True)
class Shell:
    interface: Interface = "dma"
    pixels_per_beat: int = 1  # of video. A DMA's beat is 8 bytes
    loadable: bool = False
    frame: Size | None = None  # at the video ports, if the core has to pad it for the network
    total_lines: int | None = None  # of a video frame with its vertical blanking
    name: str | None = None  # which tells its modules from those of another core
    pixel_bits: int = 8
    mask: bool = False  # whether tuser says which pixels must come out as they went in

    def __post_init__(self) -> None:
        if self.interface not in ("dma", "video"):
            raise UsageError(f"The interface must be dma or video, not {self.interface!r}.")
        if self.pixels_per_beat not in (1, 2, 4):
            raise UsageError(f"--pixels-per-beat must be 1, 2 or 4, not {self.pixels_per_beat}.")
        if self.pixels_per_beat != 1 and not self.video:
            raise UsageError("--pixels-per-beat is for --interface video. A DMA's beat is always 8 bytes.")
        if not 8 <= self.pixel_bits <= 16:
            raise UsageError(f"--pixel-bits must be 8 to 16, not {self.pixel_bits}.")
        if (self.pixel_bits > 8 or self.mask) and not self.video:
            raise UsageError(
                "--pixel-bits and --mask are for --interface video. A DMA's frame is only bytes."
            )
        if self.total_lines is not None and not self.video:
            raise UsageError("--total-lines is for --interface video. A DMA has no blanking.")
        if (
            self.frame
            and self.total_lines is not None
            and not self.frame[1] <= self.total_lines <= LONGEST_SIDE
        ):
            raise UsageError(
                f"--total-lines counts the frame's {self.frame[1]} lines and the blanking, so it must be "
                f"{self.frame[1]} to {LONGEST_SIDE:,}, not {self.total_lines}."
            )
        if self.name is not None and not re.fullmatch(r"[a-z][a-z0-9_]{0,23}", self.name):
            raise UsageError(
                "--name goes into the modules' names, so it must be a small letter and at most 23 more "
                f"small letters, digits and underscores, not {self.name!r}."
            )
        if self.frame and self.frame[0] % self.pixels_per_beat:
            raise UsageError(
                f"A line of {self.frame[0]} pixels is not whole beats of {self.pixels_per_beat}. "
                "Change the width in --frame, or --pixels-per-beat."
            )

    @property
    def video(self) -> bool:
        return self.interface == "video"

    @property
    def tuser_bits(self) -> int:
        """At the input of a video core."""
        return 1 + self.mask * self.pixels_per_beat

    @property
    def prefix(self) -> str:
        return f"{PREFIX}{self.name}_" if self.name else PREFIX

    @property
    def top(self) -> str:
        return named(TOP, self.name)

    @property
    def block_design_slices(self) -> int:
        """A video core stands in the user's own design, which `--reserve` describes."""
        return 0 if self.video else BLOCK_DESIGN_SLICES

    def lines_with_blanking(self, height: int) -> int:
        """The line periods in one frame period of video with `height` lines."""
        return self.total_lines or height + ceil(height * BLANKING_PERCENT / 100)

    def active_share(self, network_height: int) -> float:
        """The share of a frame period in which the network must do a frame.

        Video's lines come at their own pace and cannot be stored, so the blanking is lost to the network, but
        for the lines that pad a frame.
        """
        if not self.video:
            return 1
        total_lines = self.lines_with_blanking(self.frame[1] if self.frame else network_height)
        return min(1, network_height / total_lines)

    def features(self, geometry: Geometry) -> Feature:
        present = {
            Feature.STRENGTH: geometry.blends,
            Feature.VIDEO: self.video,
            Feature.LOADABLE: self.loadable,
            Feature.MASK: self.mask,
        }
        return Feature(sum(feature for feature in present if present[feature]))

    def input_size(self, geometry: Geometry) -> Size:
        return self.frame or (geometry.width, geometry.height)

    def beat_bytes(self, geometry: Geometry) -> tuple[int, int]:
        lanes_in, lanes_out = self.beat_lanes(geometry)
        lane_bytes = pixel_type(self.pixel_bits).itemsize
        return lanes_in * lane_bytes, lanes_out * lane_bytes

    def beat_lanes(self, geometry: Geometry) -> tuple[int, int]:
        """The values in a beat, at the input and at the output."""
        if self.video:
            return self.pixels_per_beat * geometry.channels_in, self.pixels_per_beat * geometry.channels_out
        return BEAT_BYTES, BEAT_BYTES

    def test_frames(self, frames: Sequence[Frame]) -> list[Frame]:
        """8-bit frames, with what else the ports take: random low bits, and a mask in all but the first."""
        rng, low_bits, made = np.random.default_rng(0), self.pixel_bits - 8, list[Frame]()
        for frame in frames:
            pixels = (frame.astype(int) << low_bits | rng.integers(1 << low_bits, size=frame.shape)).astype(
                pixel_type(self.pixel_bits)
            )
            if self.mask and made:
                masked = np.atleast_3d(rng.random(frame.shape[:2]) < TEST_MASK_SHARE)
                pixels = np.ma.array(pixels, mask=np.broadcast_to(masked, np.atleast_3d(frame).shape))
            made.append(pixels)
        return made

    def frame_crc(self, output: Frame) -> int:
        """What FRAME_CRC reads once this frame has left. Bytes stand for a deep pixel's top eight bits."""
        if output.itemsize < pixel_type(self.pixel_bits).itemsize:
            output = output.astype("<u2") << self.pixel_bits - 8
        return zlib.crc32((in_video_order(output) if self.video else output).tobytes())

    def buffer_beats(self, geometry: Geometry) -> int:
        """The depth of the line buffer with which evenly spaced lines never have to wait.

        A line comes in one burst, and the network takes it over a whole line period. While the network takes
        the black lines below a frame, at most as many lines of the next frame arrive.
        """
        if not self.video:
            return 0
        width, height = self.input_size(geometry)
        waiting = (1 + geometry.height - height) * width // self.pixels_per_beat
        return max(FEWEST_BUFFER_BEATS, 1 << (waiting - 1).bit_length())

    def bus(self, geometry: Geometry) -> Bus:
        """What the plan must know of this shell round a network of this geometry."""
        self._check_fits(geometry)
        lanes_in, lanes_out = self.beat_lanes(geometry)
        parts = [STRENGTH_COST] * geometry.blends + [LOADER_COST] * self.loadable
        if self.video:
            parts += [VIDEO_COST_OF_A_BYTE] * sum(self.beat_bytes(geometry))
            parts.append(block_ram(self.buffer_beats(geometry), (self.pixel_bits + self.mask) * lanes_in + 3))
        cost = sum(parts, VIDEO_COST if self.video else DMA_COST)
        share, slices = self.active_share(geometry.height), self.block_design_slices
        return Bus(lanes_in, lanes_out, cost, share, slices, self.video, self.pixel_bits, self.mask)

    def _check_fits(self, geometry: Geometry) -> None:
        width, height = self.input_size(geometry)
        frame, network = f"{width}×{height}", f"{geometry.width}×{geometry.height}"
        if max(geometry.output_shape[:2]) > LONGEST_SIDE:
            raise UsageError(f"A side of the output may be {LONGEST_SIDE:,} pixels at most. Lower --frame.")
        if (self.pixel_bits > 8 or self.mask) and not geometry.blends:
            raise UsageError(
                "--pixel-bits and --mask need a network whose output has its input's size and channels, "
                "since parts of the input go into it."
            )
        if self.pixel_bits > 8 and geometry.channels_in > 1:
            raise UsageError(
                f"--pixel-bits is for grey, and this network takes {geometry.channels_in} channels."
            )
        if self.video:
            if width > geometry.width or height > geometry.height or geometry.width % self.pixels_per_beat:
                raise UsageError(
                    f"Video of {frame}, in beats of {self.pixels_per_beat}, cannot be padded to the "
                    f"network's {network}. Change --frame or --pixels-per-beat."
                )
        elif frame != network:
            raise UsageError(f"A DMA's frame must be the network's {network}, not {frame}.")
        elif prod(geometry.input_shape) % BEAT_BYTES or prod(geometry.output_shape) % BEAT_BYTES:
            raise UsageError(
                f"A frame of {frame} is not whole beats of {BEAT_BYTES} bytes, which a DMA needs. "
                f"Make the width in --frame a multiple of {BEAT_BYTES}."
            )


DMA = Shell()
