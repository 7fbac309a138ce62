"""Every hand-written module, as a small instance. tests/hw/rtl/ lints each row, and proves its handshakes.

A new module needs one row here. Another row for the same module covers another of its branches.
"""

import re
from dataclasses import dataclass

from sonoflow.hw.emit.shell_files import BLOCKS as SHELL_FILES
from sonoflow.hw.ops.catalogue import RTL_FILES

FILES = {file.stem: file for file in [*RTL_FILES, *SHELL_FILES]}


@dataclass(frozen=True)
class Block:
    name: str  # the module's, less "sonoflow_"
    parameters: str  # as NAME=VALUE, with spaces between
    refuses: str = ""  # changes to those that must stop elaboration
    passes_through: bool = False  # an input reaches an output with no register, so it must itself hold

    @property
    def module(self):
        return f"sonoflow_{self.name}"

    def settings(self, changes=""):
        return [f"-G{name}={value}" for name, value in (_pairs(self.parameters) | _pairs(changes)).items()]

    def __str__(self):
        return self.name


def _pairs(text):
    return dict(re.findall(r"(\w+)=(\S+)", text))


WINDOW = (
    "WIDTH=2 ROWS=3 COLUMNS=4 KERNEL_ROWS=2 KERNEL_COLUMNS=2 ROW_STRIDE=1 COLUMN_STRIDE=1 ROW_DILATION=1 "
    "COLUMN_DILATION=1 TOP=1 LEFT=1 WINDOW_ROWS=3 WINDOW_COLUMNS=4 IN_BLOCKS=16 IN_LUTS=0"
)
BORDER = 'LANES=1 WIDTH=2 FOLD=2 ROWS=3 COLUMNS=3 TOP=1 LEFT=1 BOTTOM=1 RIGHT=1 SLOTS=3 STYLE="block"'
TO_SPACE = "LANES=2 WIDTH=1 BLOCK_ROWS=2 BLOCK_COLUMNS=2 ROWS=2 COLUMNS=2 FOLD=1"
TO_SPACE += " DEPTHS=64'h400000004 IN_BRAM=2'b0"
DEPTHWISE = "LANES=1 WIDTH=2 TAPS=2 FILTERS=1 WEIGHT_WIDTH=2 SUM_WIDTH=5"
MATRIX = "DSP_VERSION=1 INPUTS=3 OUTPUTS=2 LANES=1 PE=1 PIXELS=1 WIDTH=4 WEIGHT_WIDTH=4 SUM_WIDTH=10 SIGNED=0 NARROW=1"  # noqa: E501
CHAIN = "STEPS=3 OUTPUTS=2 WIDTH=3 WEIGHT_WIDTH=3 SUM_WIDTH=9"
PRODUCTS = "DSP_VERSION=1 OUTPUTS_IN_A_DSP=2 WIDTH=2 WEIGHT_WIDTH=2 SUM_WIDTH=3 SIGNED=0 NARROW=1"
SYSTOLIC = (
    f"{PRODUCTS} INPUTS=2 OUTPUTS=1 COLUMNS=3 ROWS=1 LANES=1 STEPS=1 GROUP=1 IN_DSPS=0 PE=1 LATENCY=2 "
    "BANKS=2 QUEUE_DEPTH=2 QUEUE_IN_BRAM=0"
)
OPERANDS = "WIDTH=2 LENGTH=6 LANES=2 STEPS=2 GROUP=2 PASSES=2 PIXELS=2 BANKS=3"
CONTROL = (
    "BUILD_ID=7 FEATURES=7 INPUT_SIZE=131076 OUTPUT_SIZE=131076 PIXELS_PER_BEAT=2 PIXEL_BITS=8 PRESET_WORDS=3"
)
SHELL = (
    "BUILD_ID=7 WIDTH=4 HEIGHT=2 NETWORK_WIDTH=4 NETWORK_HEIGHT=2 SCALE=1 CHANNELS_IN=1 CHANNELS_OUT=1 "
    "PIXELS_PER_BEAT=1 BUFFER_BEATS=8 PRESET_WORDS=0 PIXEL_BITS=8 WIDTH_STEP=2 HEIGHT_STEP=1 "
    "LEAST_WIDTH=2 LEAST_HEIGHT=1"
)

STEPS = "COLUMN_STEP=1 ROW_STEP=1"
VIDEO = "WIDTH=2 BEATS=3 LINES=2 BEAT_STEP=1 LINE_STEP=1"

BLOCKS = [
    # The graph's
    Block("add", "LANES=2 WIDTH=3", refuses="LANES=0"),
    Block("announcer", "WIDTH=2", refuses="WIDTH=0"),
    Block("argmax", "LANES=3 WIDTH=2 FOLD=2", refuses="FOLD=100"),
    Block("bit_field", "LANES=2 WIDTH=3 LOW=1 RESULT_WIDTH=2", refuses="LOW=2", passes_through=True),
    Block("border", f"{BORDER} REFLECT=1", refuses="REFLECT=2"),
    Block("border", f"{BORDER} REFLECT=0 {STEPS}"),
    Block("concat", "LANES=1 WIDTH=2 INPUTS=2 BEATS=32'h20003", refuses="INPUTS=1", passes_through=True),
    Block("convert", "WIDTH_IN=2 WIDTH_OUT=6", refuses="WIDTH_OUT=5", passes_through=True),
    Block("convert", "WIDTH_IN=6 WIDTH_OUT=2", passes_through=True),
    Block("counter", "N=3", refuses="N=0"),
    Block("depth_to_space", f"{TO_SPACE} CROP=0 WHOLE_ROWS=0", refuses="CROP=2"),
    Block(
        "depth_to_space",
        "LANES=2 WIDTH=1 BLOCK_ROWS=1 BLOCK_COLUMNS=2 ROWS=2 COLUMNS=2 FOLD=1 DEPTHS=32'd4 IN_BRAM=1'b0 "
        "CROP=0 WHOLE_ROWS=0",
    ),
    Block("depth_to_space", f"{TO_SPACE} CROP=1 WHOLE_ROWS=1 {STEPS}"),
    Block("depthwise", f"{DEPTHWISE} FOLD=2 SIMD=1", refuses="SIMD=2"),
    Block("digit_product", "WIDTH=3 DIGIT_WIDTH=4 SIGNED_DIGIT=1", refuses="WIDTH=0"),
    Block("dot", "TERMS=3 A_WIDTH=3 B_WIDTH=5 WIDTH=10", refuses="WIDTH=0"),
    Block("fifo", "WIDTH=2 DEPTH=5 IN_BRAM=0", refuses="DEPTH=1"),
    Block("fork", "LANES=1 WIDTH=2 OUTPUTS=3", refuses="OUTPUTS=1", passes_through=True),
    Block("gate", "LANES=1", refuses="LANES=0"),
    Block("gather", "WIDTH=2 LENGTH=3 LANES=1 SIMD=2", refuses="LENGTH=4"),
    Block("line_buffer", f"{WINDOW} FOLD=2", refuses="TOP=-1"),
    Block("line_buffer", f"{WINDOW} FOLD=1 {STEPS}"),
    Block("line_buffer", f"{WINDOW} FOLD=1 IN_BLOCKS=8 IN_LUTS=4"),
    Block("load_port", "FIRST=0 COUNT=3", refuses="COUNT=0"),
    Block("local_reset", ""),
    Block("matrix", f"{MATRIX} SIMD=1", refuses="PE=3"),
    Block("max", "LANES=2 WIDTH=2 FOLD=2 TAPS=3 SIGNED=1", refuses="TAPS=0"),
    Block("memory", "DEPTH=3 WIDTH=4", refuses="DEPTH=0"),
    Block("mix", "WHOLE=255", refuses="WHOLE=100"),
    Block("product", "LANES=2 WIDTH=2 RESULT_WIDTH=4", refuses="LANES=0"),
    Block("raster", f"COLUMNS=5 ROWS=1 {STEPS}", refuses="ROW_STEP=0"),
    Block("real_taps", "LENGTH=5 KERNEL=3 STRIDE=1 DILATION=2 BEFORE=2 WINDOWS=5", refuses="DILATION=0"),
    Block("repeat", "LANES=1 WIDTH=2 FOLD=2 TIMES=2", refuses="TIMES=1", passes_through=True),
    Block("ring", "WIDTH=2 IN_BLOCKS=24 IN_LUTS=4", refuses="IN_LUTS=12"),
    Block("ring", "WIDTH=2 IN_BLOCKS=0 IN_LUTS=12"),
    Block(
        "scale", "LANES=1 WIDTH=4 FOLD=2 RESULT_WIDTH=3 MULTIPLIER_WIDTH=3 OFFSET_WIDTH=4", refuses="WIDTH=5"
    ),
    Block("short_counter", "N=3", refuses="N=0"),
    Block("shuffle", "INPUT_LANES=2 LANES=2 WIDTH=2 ORDER=32'h1", refuses="ORDER=32'h2", passes_through=True),
    Block("strength", "LANES=1 COLUMNS=3 ROWS=1", refuses="COLUMNS=0"),
    Block("strength", f"LANES=1 COLUMNS=3 ROWS=2 LOW_BITS=1 MASK=1 {STEPS}"),
    Block("table", "LANES=1 WIDTH=2 FOLD=2 RESULT_WIDTH=2", refuses="WIDTH=13"),
    Block("threshold", "LANES=1 WIDTH=3 CHANNELS=2 RESULT_WIDTH=2 LEAST=0 SIGNED=1 BRAM_DEPTH=0", "LANES=3"),
    Block("weights", "DEPTH=3 WIDTH=4", refuses="WIDTH=0"),
    Block("wide_concat", "LANES=4 WIDTH=2 INPUTS=2 CHANNELS=32'h10001", "LANES=3", passes_through=True),
    Block("wide_window", f"{WINDOW} WINDOWS=2 COLUMN_STEP=2 ROW_STEP=1", refuses="WINDOWS=3"),
    Block("row_loader", "DEPTH=3 WIDTH=40", refuses="DEPTH=0"),
    Block("skid", "WIDTH=2", refuses="WIDTH=0"),
    # The systolic matrix unit's
    Block("adder_tree", "TERMS=5 WIDTH=3 SUM_WIDTH=9 SIGNED=0 PLANES=1", refuses="TERMS=1"),
    Block("choosing_adder", "CARRY_BITS=4 WIDTH=3 SUM_WIDTH=5 SIGNED=0", refuses="CARRY_BITS=2"),
    Block("choosing_adder", "CARRY_BITS=8 WIDTH=7 SUM_WIDTH=9 SIGNED=1"),
    Block("delay", "WIDTH=2 CYCLES=3", refuses="WIDTH=0"),
    Block("dsp", "VERSION=1 CHAINED=0", refuses="VERSION=3"),
    Block("dsp", "VERSION=2 CHAINED=1"),
    Block("dsp_chain", f"{CHAIN} DSP_VERSION=1 PIXELS=2 SIGNED=1 NARROW=0", refuses="OUTPUTS=4"),
    Block("lut_chain", f"{CHAIN} CARRY_BITS=4 SIGNED=1", refuses="OUTPUTS=0"),
    Block("pairing", "PIXELS=2 COLUMNS=2 ROWS=2", refuses="PIXELS=3"),
    Block("products", f"{PRODUCTS} STEPS=2 GROUP=4 IN_DSPS=1 PE=3 PIXELS=2 LATENCY=7", refuses="LATENCY=6"),
    Block("ring_walk", "DEPTH=6", refuses="DEPTH=1"),
    Block("stepped_weights", "STEPS=2 DEPTH=3 WIDTH=4 LOADABLE=1", refuses="STEPS=0"),
    Block("systolic", f"{SYSTOLIC} PIXELS=2", refuses="PE=2"),
    Block("systolic", f"{SYSTOLIC} PIXELS=2 {STEPS}"),
    Block("credits", "MOST=3 START=3", refuses="START=4"),
    Block("operand_buffer", OPERANDS, refuses="LANES=3"),
    # The shell's
    Block("admission", "BLENDS=1 MOST_FRAMES=8", refuses="MOST_FRAMES=4"),
    Block("control", CONTROL, refuses="PIXELS_PER_BEAT=3"),
    Block("crc", "WIDTH=8", refuses="WIDTH=12"),
    Block("framing", "INPUT_BEATS=3 OUTPUT_BEATS=3", refuses="INPUT_BEATS=0"),
    Block("loader", 'HARDWARE_ID=7 WORDS=3 CRC_FILE="crc.dat"', refuses="WORDS=0"),
    Block("queue", "WIDTH=2 DEPTH=4", refuses="DEPTH=6"),
    Block("shell", f"{SHELL} FEATURES=3", refuses="WIDTH=5"),
    Block("shell", f"{SHELL} FEATURES=11 PIXEL_BITS=12"),
    Block("video_check", "WIDTH=2 BEAT_BITS=2 LINE_BITS=2", refuses="WIDTH=0"),
    Block("video_crop", f"{VIDEO} SCALE=2", refuses="SCALE=0"),
    Block("video_pad", VIDEO, refuses="LINES=0"),
]
