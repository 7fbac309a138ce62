"""Proves the properties of properties.sv for a block, for every input and for all time.

Yosys turns the block into a circuit of AND gates. ABC then finds a trace from a reset that breaks an
assertion, or proves them all by induction, with invariants that it works out itself.
"""

import re
import subprocess
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from support.rtl_checks.lint import escaped
from support.rtl_checks.sources import needed_by

from sonoflow.hw.backends.yosys.mapping import run_yosys

PROPERTIES = Path(__file__).with_name("properties.sv")
PROVE = "dprove -T 300"  # seconds

# With VERILATOR defined, FINN's matrix unit has a behavioural DSP, as it has in simulation.
SCRIPT = """
read_slang --threads 1 --ignore-timing --allow-use-before-declare -D VERILATOR --top {top} {arguments}
async2sync
chformal -lower
memory_nordff
memory_map
opt -keepdc -fast
setundef -undriven -anyseq
delete -output
opt_clean
techmap
dffunmap
aigmap
opt_clean
write_aiger -zinit circuit.aig
"""


@dataclass(frozen=True)
class Stream:
    valid: str
    ready: str
    data: tuple[str, ...]


STREAMS = [
    Stream("ivld", "irdy", ("idat",)),
    Stream("ovld", "ordy", ("odat",)),
    Stream("m_axis_tvalid", "m_axis_tready", ("m_axis_tdata", "m_axis_tuser", "m_axis_tlast")),
    Stream("pixels_valid", "pixels_ready", ("pixels_data",)),
    Stream("strength_valid", "strength_ready", ("strength_data",)),
    Stream("s_axil_bvalid", "s_axil_bready", ("s_axil_bresp",)),
    Stream("s_axil_rvalid", "s_axil_rready", ("s_axil_rdata", "s_axil_rresp")),
]


def ports(source):
    """The direction of each, by its name."""
    found = re.findall(r"^\s*(input|output)\s+logic\s+(?:\[.*\]\s+)?(\w+)", source, re.MULTILINE)
    return {name: direction for direction, name in found}


def streams(source, direction):
    known = ports(source)
    return [each for each in STREAMS if known.get(each.valid) == direction and each.ready in known]


def with_logic(source, logic):
    return source.replace("endmodule", f"{logic}\nendmodule")


def with_port(source, port):
    return re.sub(r"^\);", f", {port});", source, count=1, flags=re.MULTILINE)


def handshake(source, *, inputs_hold):
    """The properties of each of the block's streams, to go inside it."""
    known = ports(source)
    checks = []
    for direction in ["output", "input"] if inputs_hold else ["output"]:
        for stream in streams(source, direction):
            data = "{" + ", ".join(name for name in stream.data if name in known) + "}"
            reset = "!aresetn" if "axil" in stream.valid else "rst"
            checks.append(
                f"holds_when_stalled #($bits({stream.valid}), $bits({data}), {int(direction == 'input')}) "
                f"{stream.valid}_holds ({_clock(known)}, {reset} || first_reset, {data}, {stream.valid}, "
                f"{stream.ready});"
            )
    return "\n".join(checks)


def ignoring_ready(source, stream):
    """The block as it would be if it took an output for ready, always. Its port is then `sink_ready`."""
    renamed = re.sub(
        rf"^(\s*input .*?)\b{stream.ready}\b", r"\1sink_ready", source, count=1, flags=re.MULTILINE
    )
    ready = f");\nwire [$bits(sink_ready)-1:0] {stream.ready} = '1;"
    return re.sub(r"^\);", ready, renamed, count=1, flags=re.MULTILINE)


def holds(block, source, properties, sources, folder):
    """Whether the properties are true of the block, when `source` stands for its own file."""
    known = ports(source)
    reset = "!aresetn" if "aresetn" in known else "rst"
    start = f"wire first_reset = {reset}; starts_with_a_reset start ({_clock(known)}, first_reset);"
    for path in needed_by(block.module, sources):
        text = with_logic(source, f"{start}\n{properties}") if path.stem == block.module else path.read_text()
        if "_finn_" in path.name:  # some of its own assertions are about x, which a circuit does not have
            text = text.replace("assert(", "assert(1 || ")
        (folder / path.name).write_text(_with_filled_memories(text))
    (folder / PROPERTIES.name).write_text(PROPERTIES.read_text())
    names = [path.name for path in [*needed_by(block.module, sources), PROPERTIES]]
    (folder / "arguments.f").write_text("\n".join([*names, *map(escaped, block.settings())]))
    run_yosys(SCRIPT.format(top=block.module, arguments="-f arguments.f"), folder, folder / "yosys.log")

    command = [str(files("pyosys") / "yosys-abc"), "-c", f"read circuit.aig; fold; strash; orpos; {PROVE}"]
    said = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout
    proved, refuted = "Networks are equivalent" in said, "not equivalent" in said.lower()
    assert proved != refuted, said
    return proved


def _clock(known):
    return "aclk" if "aclk" in known else "clk"


def _with_filled_memories(source):
    """Words that differ from their neighbours take the place of each memory's file."""
    return re.sub(r"\$readmemh\(.*, (\w+)\);", r"foreach (\1[i]) \1[i] = 5 * i + 1;", source)
