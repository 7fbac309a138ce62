"""The register map of `sonoflow_accel`.

This is its one source. The RTL's constants, the C header and the IP's description are written from it, and a
test compares the manual's table with it. Every register has 32 bits, and one that a core lacks reads as 0.
"""

from dataclasses import dataclass
from enum import IntEnum, IntFlag
from typing import Literal

MAGIC = 0x534F4E4F  # "SONO"
SOFT_RESET = 1  # in CONTROL
FRAMING_ERROR = 1  # in STATUS


class Feature(IntFlag):
    """The bits of FEATURES."""

    STRENGTH = 1
    VIDEO = 2
    LOADABLE = 4
    MASK = 8


class LoadStatus(IntFlag):
    """The bits of LOAD_STATUS. A load has succeeded when all of them are clear after LOAD_FINISH."""

    DRAINING = 1  # frames that use the old weights are still in the core
    OPEN = 2  # LOAD_DATA takes words
    INCOMPLETE = 4  # the weights are not a whole preset, so no frame uses them. No reset clears this
    WRONG_HARDWARE = 8
    WRONG_LENGTH = 16
    WRONG_CHECKSUM = 32


class Register(IntEnum):
    MAGIC = 0x00
    BUILD_ID = 0x04
    CONTROL = 0x08
    STATUS = 0x0C
    FRAMES_IN = 0x10
    FRAMES_OUT = 0x14
    CYCLES = 0x18
    FRAME_CYCLES = 0x1C
    INPUT_SIZE = 0x20
    OUTPUT_SIZE = 0x24
    STRENGTH = 0x28
    ACTIVE_SIZE = 0x2C
    FEATURES = 0x30
    PRESET_WORDS = 0x34
    PRESET_CRC = 0x38
    LOAD_START = 0x3C
    LOAD_DATA = 0x40
    LOAD_FINISH = 0x44
    LOAD_STATUS = 0x48
    FRAME_CRC = 0x4C
    PIXEL_BITS = 0x50


@dataclass(frozen=True)
class Description:
    access: Literal["read-only", "write-only", "read-write"]  # as IP-XACT spells them
    meaning: str
    needs: Feature | None = None


DESCRIPTIONS = {
    Register.MAGIC: Description("read-only", 'The letters "SONO", 0x534F4E4F.'),
    Register.BUILD_ID: Description(
        "read-only", "A hash of the RTL. In a loadable core it leaves out the weights, and presets name it."
    ),
    Register.CONTROL: Description(
        "read-write", "Write 1 to reset the core. It reads as 1 until the reset is over."
    ),
    Register.STATUS: Description(
        "read-write", "Bit 0 is set by a framing error in the input. Write 1 to clear it."
    ),
    Register.FRAMES_IN: Description(
        "read-only", "The frames that have gone in since the reset. Video is counted as each frame starts."
    ),
    Register.FRAMES_OUT: Description("read-only", "The frames that have come out since the reset."),
    Register.CYCLES: Description("read-only", "The clock's cycles. A reset by CONTROL leaves it running."),
    Register.FRAME_CYCLES: Description(
        "read-only", "The cycles between the ends of the last two output frames."
    ),
    Register.INPUT_SIZE: Description(
        "read-only", "The built input size, with the height in the upper half and the width in the lower."
    ),
    Register.OUTPUT_SIZE: Description("read-only", "The built output size, in the same form."),
    Register.STRENGTH: Description(
        "read-write",
        "From 0, an exact bypass, to 256, which it is after a reset. A larger value is stored as 256.",
        Feature.STRENGTH,
    ),
    Register.ACTIVE_SIZE: Description(
        "read-write",
        "The size of the incoming frames, which is INPUT_SIZE after a reset. A size that is empty, larger "
        "than INPUT_SIZE or not whole beats wide is ignored.",
        Feature.VIDEO,
    ),
    Register.FEATURES: Description(
        "read-only",
        "Bit 0: the core has STRENGTH. Bit 1: it has video ports. Bit 2: it loads presets. "
        "Bit 3: it takes a mask.",
    ),
    Register.PRESET_WORDS: Description("read-only", "The number of words in a preset.", Feature.LOADABLE),
    Register.PRESET_CRC: Description(
        "read-only", "The CRC-32 of the last whole preset, at first the build's own.", Feature.LOADABLE
    ),
    Register.LOAD_START: Description(
        "write-only", "Write the id that a preset names, to begin loading it.", Feature.LOADABLE
    ),
    Register.LOAD_DATA: Description("write-only", "Write the preset's words in order.", Feature.LOADABLE),
    Register.LOAD_FINISH: Description(
        "write-only", "Write the CRC-32 of those words, to put them to use.", Feature.LOADABLE
    ),
    Register.LOAD_STATUS: Description(
        "read-only",
        "Bit 0: draining. Bit 1: open for words. Bit 2: the weights are incomplete. "
        "Bits 3, 4 and 5: the id, the length or the CRC-32 was wrong.",
        Feature.LOADABLE,
    ),
    Register.FRAME_CRC: Description(
        "read-only", "zlib's CRC-32 of the bytes of the last whole output frame, in the order that they left."
    ),
    Register.PIXEL_BITS: Description("read-only", "The bits of a pixel, or of each of its channels."),
}


def registers_of(features: Feature) -> list[Register]:
    """The registers that a core with these features has."""
    return [name for name, about in DESCRIPTIONS.items() if about.needs is None or about.needs in features]


def size_word(width: int, height: int) -> int:
    """A size as INPUT_SIZE, OUTPUT_SIZE and ACTIVE_SIZE hold it."""
    return height << 16 | width
