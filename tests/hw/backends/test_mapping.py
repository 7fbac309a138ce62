"""How Yosys maps memories, and what the cache of mapped nodes may reuse."""

import pytest

from sonoflow.hw.backends.synthesis import synthesise
from sonoflow.hw.tools.toolchain import FOLDER_VARIABLE

PORTS = "input clk, input [12:0] address, input [8:0] data, output logic [8:0] out"
RAM = """
    (* RAM_STYLE = "block" *) logic [8:0] words[5000];
    always_ff @(posedge clk) begin
        if (data[0]) words[address] <= data;
        else out <= words[address];
    end
"""
ROM = """
    (* rom_style = "distributed" *) logic [8:0] words[64];
    initial $readmemh("words.dat", words);
    always_ff @(posedge clk) out <= words[address[5:0]];
"""


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path / "tools"))
    return tmp_path / "tools/mapped-nodes"


def synthesised(folder, body, nodes, family="zynq7", words=()):
    """A chain of equal nodes. Gives their resources, and how many parts Yosys had to map."""
    (rtl := folder / "rtl").mkdir(parents=True)
    text = "".join(f"module sonoflow_{node}_node ({PORTS}); {body} endmodule\n" for node in nodes)
    text += f"module sonoflow_accel ({PORTS}); wire [8:0] link[{len(nodes) + 1}];\n"
    text += "".join(
        f"sonoflow_{node}_node {node} (clk, address, link[{n}], link[{n + 1}]);\n"
        for n, node in enumerate(nodes)
    )
    (rtl / "core.sv").write_text(f"{text} assign link[0] = data, out = link[{len(nodes)}]; endmodule\n")
    (rtl / "files.f").write_text("core.sv\n")
    (rtl / "words.dat").write_text("".join(f"{word:x}\n" for word in words))
    resources = synthesise(rtl, nodes, family, folder / "logs").resources
    return [resources[node] for node in nodes], len(list((folder / "logs").glob("*_node.log")))


@pytest.mark.parametrize(("family", "bram36"), [("zynq7", 2), ("zynqmp", 1.5)])
def test_only_7_series_rounds_a_block_ram_up_to_a_power_of_two(tmp_path, family, bram36):
    counts, mapped = synthesised(tmp_path, RAM, ["n000_ram", "n001_ram"], family)
    assert [count.bram36 for count in counts] == [bram36, bram36]
    assert mapped == 1


def test_a_node_is_mapped_again_only_if_its_contents_change_or_its_entry_is_damaged(tmp_path, cache):
    def luts_and_mapped(run, node, modulus):
        words = [pow(3, n, 509) % modulus for n in range(64)]
        (count,), mapped = synthesised(tmp_path / run, ROM, [node], words=words)
        return count.lut, mapped

    assert luts_and_mapped("first", "n000_rom", 512) == (9, 1)
    assert luts_and_mapped("renamed", "n007_table", 512) == (9, 0)
    assert luts_and_mapped("narrower", "n000_rom", 16) == (4, 1)
    for entry in cache.iterdir():
        entry.write_bytes(entry.read_bytes()[:100])
    assert luts_and_mapped("damaged", "n000_rom", 512) == (9, 1)
