"""ip/, read by tools that we did not write: the IEEE's schema, PeakRDL, Verilator and the C compiler."""

import re
import subprocess
from dataclasses import replace
from importlib.resources import files

import pytest
from lxml import etree
from peakrdl_ipxact import IPXACTImporter
from support.c_driver import compile_c
from support.ip import packaged
from systemrdl import RDLCompiler

from sonoflow.board.preset import Preset
from sonoflow.board.registers import Register
from sonoflow.hw.boards import load_board
from sonoflow.hw.emit.core import sources
from sonoflow.hw.tools import verilator

SCHEMA = files("pyEDAA.IPXACT") / "Schema/ieee-1685-2009/index.xsd"
NAMES = {"s": "http://www.spiritconsortium.org/XMLSchema/SPIRIT/1685-2009", "x": "http://www.xilinx.com"}


@pytest.fixture(scope="module")
def ip(video_core, tmp_path_factory):
    folder = tmp_path_factory.mktemp("ip")
    preset = Preset("small", video_core.core.build_id, video_core.graph.preset_words())
    return packaged(video_core, folder, clock_mhz=125, preset=preset)


@pytest.fixture
def component(ip):
    return etree.parse(ip / "component.xml")


def find(element, path):
    return element.xpath(path, namespaces=NAMES)


def test_the_schema_accepts_it_and_would_refuse_a_mistake(component):
    schema = etree.XMLSchema(file=str(SCHEMA))
    schema.assertValid(component)
    find(component, "//s:physicalPort/s:name")[0].text = "no_such_port"
    assert not schema.validate(component)


@pytest.mark.parametrize(
    ("board", "part", "families"),
    [
        ("pynq-z2", "xc7z020clg400-1", ["zynq"]),
        ("pynq-z2", "XA7Z020CLG400-1Q", ["zynq", "azynq"]),
        ("kv260", "xqzu5ev-sfrc784-1M-m", ["zynquplus", "qzynquplus"]),
        ("xc7a35t", "xc7a35tlcsg324-2L", ["artix7", "artix7l"]),
    ],
)
def test_it_supports_its_own_parts_family(video_core, tmp_path, board, part, families):
    packaged(video_core, tmp_path, board=replace(load_board(board), part=part))
    assert find(etree.parse(tmp_path / "component.xml"), "//x:family/text()") == families


def test_peakrdl_finds_the_registers_that_the_driver_uses(ip):
    compiler = RDLCompiler()
    IPXACTImporter(compiler).import_file(str(ip / "component.xml"))
    (block,) = compiler.elaborate().top.children()
    found = {register.inst_name: register for register in block.children()}
    assert {name: each.absolute_address for name, each in found.items()} == Register.__members__
    assert [(field.inst_name, field.lsb) for field in found["ACTIVE_SIZE"].fields()] == [
        ("WIDTH", 0),
        ("HEIGHT", 16),
    ]
    assert found["LOAD_STATUS"].get_child_by_name("INCOMPLETE").lsb == 2
    assert found["STRENGTH"].has_sw_writable and not found["BUILD_ID"].has_sw_writable


def test_its_ports_and_interfaces_are_those_of_the_verilog(ip, component):
    verilog = (ip / "src/sonoflow_accel.v").read_text()
    declaration = r'INFO = "xilinx.com:\w+:(\w+):1.0 (\w+) (\w+)".*?(in|out)put wire (?:\[(\d+):0\] )?(\w+)'
    ports = {find(port, "string(s:name)"): port for port in find(component, "//s:ports/s:port")}
    described = [
        (
            find(mapping, "string(../../s:busType/@s:name)"),
            find(mapping, "string(../../s:name)"),
            find(mapping, "string(s:logicalPort/s:name)"),
            find(ports[name := find(mapping, "string(s:physicalPort/s:name)")], "string(.//s:direction)"),
            find(ports[name], "string(.//s:left)"),
            name,
        )
        for mapping in find(component, "//s:portMap")
    ]
    assert len(described) == len(ports) == 29
    assert sorted(described) == sorted(re.findall(declaration, verilog, re.DOTALL))
    assert find(component, "//s:busInterface[s:master]/s:name/text()") == ["m_axis"]
    assert find(component, "//s:parameter[s:name='TDATA_NUM_BYTES']/s:value/text()") == ["2", "2"]


@pytest.mark.parametrize("view", ["synthesis", "simulation"])
def test_a_view_lists_every_source_and_memory_file(ip, component, video_core, view):
    listed = find(component, f"//s:fileSet[contains(s:name, '{view}')]/s:file/s:name/text()")
    memories = [path.name for path in video_core.rtl.glob("*.dat")]
    assert memories
    for name in memories + sources(video_core.rtl):
        assert f"src/{name}" in listed
        assert (ip / "src" / name).read_bytes() == (video_core.rtl / name).read_bytes()


def test_every_listed_file_is_there_with_the_licences_and_the_clock(ip, component):
    listed = find(component, "//s:file/s:name/text()")
    assert [name for name in listed if not (ip / name).is_file()] == []
    notices = "".join((ip / name).read_text() for name in listed if name.startswith("LICENSE"))
    assert "Redistributions in binary form" in notices and "Permission is hereby granted" in notices
    assert "-period 8.000 [get_ports aclk]" in (ip / "src/sonoflow_ooc.xdc").read_text()
    uses = find(component, "//s:file[s:name='src/sonoflow_ooc.xdc']/s:userFileType/text()")
    assert {"USED_IN_synthesis", "USED_IN_implementation", "USED_IN_out_of_context"} < set(uses)
    assert Preset.load(ip / "presets/built.preset").name == "small"


def test_the_verilog_example_connects_every_port_at_its_width(ip):
    tool = verilator()
    command = [
        tool.path,
        "--lint-only",
        "-Wall",
        "-Wno-fatal",
        "-Wno-DECLFILENAME",
        "--top",
        "sonoflow_scanner_video",
    ]
    linted = subprocess.run(
        [*command, "-F", "src/files.f", "example/scanner_video.v"],
        cwd=ip,
        env=tool.environment,
        capture_output=True,
        text=True,
    )
    assert linted.returncode == 0, linted.stderr
    assert not re.findall(r"^%.*scanner_video\.v.*", linted.stderr, re.MULTILINE)


def test_the_c_example_links_with_the_driver(ip, tmp_path):
    compile_c(ip, "example/main.c", "drivers/sonoflow.c", "-o", tmp_path / "firmware")
    assert b"sonoflow_load_preset" in (tmp_path / "firmware").read_bytes()


def test_the_c_driver_needs_no_library(ip, tmp_path):
    bare = ["-ffreestanding", "-fno-stack-protector", "-nostdlib", "-shared", "-fPIC", "-Wl,--no-undefined"]
    compile_c(ip, "drivers/sonoflow.c", *bare, "-o", tmp_path / "driver.so")
    with pytest.raises(AssertionError, match="undefined reference"):  # the example prints, so it needs one
        compile_c(ip, "example/main.c", "drivers/sonoflow.c", *bare, "-o", tmp_path / "firmware.so")
