"""Stages FINN's RTL library with a few edits: two for the hardware, the rest for the open tools."""

import re
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from sonoflow.board.errors import SonoflowError

# Packages come first.
FILES = (
    "mvu/mvu_pkg.sv",
    "swg/swg_pkg.sv",
    "mvu/add_multi.sv",
    "mvu/replay_buffer.sv",
    "mvu/mvu.sv",
    "mvu/mvu_vvu_8sx9_dsp58.sv",
    "mvu/mvu_vvu_axi.sv",
    "swg/swg_common.sv",
    "fmpadding/hdl/axi2we.sv",
    "fmpadding/hdl/fmpadding.sv",
    "fmpadding/hdl/fmpadding_axi.sv",
    "axi/hdl/axilite.sv",
    "thresholding/hdl/thresholding.sv",
    "thresholding/hdl/thresholding_axi.sv",
    "dwc/hdl/vpc.sv",
    "dwc/hdl/dwc_axi.sv",
    "fifo/hdl/fifo.sv",
)

LEAVES_BELOW = """
	// The leaves under a node of the heap-ordered adder tree, counted level by level.
	function automatic int leaves_below(input int node);
		int total = 0;
		for(int first = node, last = node; first < 2*N-1; first = 2*first+1, last = 2*last+2)
			for(int i = first; i <= last; i++)  if(i >= N-1 && i < 2*N-1)  total++;
		return total;
	endfunction
"""


@dataclass(frozen=True)
class Edit:
    file: str
    pattern: str
    replacement: str


EDITS = (
    # A constant function may not be declared inside a generate block.
    Edit("add_multi.sv", r"(?s)\t\ttypedef int unsigned  leaf_load_t.*?= init_leaf_loads\(\);\n", ""),
    Edit("add_multi.sv", r"LEAF_LOAD\[(\w+)\]", r"leaves_below(\1)"),
    Edit("add_multi.sv", r"(?=\n\tuwire \[SUM_WIDTH-1:0\]  sum0;)", LEAVES_BELOW),
    # Nor may it return an unpacked struct.
    Edit("fifo.sv", r"typedef struct \{", "typedef struct packed {"),
    # This directive is not allowed inside a module.
    Edit("fifo.sv", r"`default_nettype \w+\n", ""),
    Edit("vpc.sv", r"`default_nettype \w+\n", ""),
    # Nor is a non-blocking assignment in an initial block. It serves only a warning in simulation.
    Edit("mvu.sv", r"Dirty <= 0;", "Dirty = 0;"),
    # This slice is reversed in stage 0, where its value is not used.
    Edit("thresholding.sv", r"p\.ptr\[M-1:SN\+1\]", "(p.ptr[M-1:0] >> (SN+1))"),
    # slang takes an unpacked array for a memory, and this one is a shift register.
    Edit("thresholding.sv", r"(\[PE-1 : 0\]\[M-1 : 0\]  ADat)\[A_DEPTH\]", r"[0 : A_DEPTH-1]\1"),
    # When SIMD equals MW a result comes every cycle, and two more are in flight than the output queue holds.
    Edit(
        "mvu_vvu_axi.sv", r"MAX_IN_FLIGHT = CORE_PIPELINE_DEPTH;", "MAX_IN_FLIGHT = CORE_PIPELINE_DEPTH + 2;"
    ),
    # Told that a vector is one wide beat, the converter is a shift register and not a barrel shifter.
    Edit("dwc_axi.sv", r"\.N\(IBITS \* OBITS\)", ".N(IBITS > OBITS? IBITS : OBITS)"),
)


def stage_library(folder: Path) -> list[str]:
    """Returns the files' names, in the order in which they compile."""
    texts = {Path(file).name: (files("finn") / "finn-rtllib" / file).read_text("utf-8") for file in FILES}
    for edit in EDITS:
        texts[edit.file], count = re.subn(edit.pattern, edit.replacement, texts[edit.file])
        if not count:
            raise SonoflowError(
                f"FINN's {edit.file} no longer has {edit.pattern!r}, which sonoflow edits. "
                "Install the version of finn-plus that sonoflow pins."
            )
    for name, text in texts.items():
        (folder / name).write_text(text, "utf-8")
    return list(texts)
