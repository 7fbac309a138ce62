"""The Vivado scripts, run by a real tclsh against the stand-in in support/."""

import shutil
import subprocess
from dataclasses import replace

import pytest
from support.fake_vivado import put_fake_vivado_on_path

from sonoflow.board.errors import SonoflowError
from sonoflow.hw.backends.vivado import COMMAND, Power, read_results, run_vivado, write_project
from sonoflow.hw.boards import SHIPPED_BOARDS, load_board
from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.emit.core import Core
from sonoflow.hw.emit.names import name_core
from sonoflow.hw.emit.shell import Shell

Z2, KV260 = load_board("pynq-z2"), load_board("kv260")
PLAIN_PARTS = [name for name in SHIPPED_BOARDS if not load_board(name).has_processor]


class Project:
    def __init__(self, folder, rtl, board, clock_mhz):
        self.folder = folder
        self.design = {"board": board, "clock_mhz": clock_mhz or board.clock_mhz, "rtl": rtl}
        write_project(folder, **self.design, advice="Build it with --fps 50.")

    def results(self, **changes):
        return read_results(self.folder, **self.design | changes)

    def build(self):
        run_vivado(self.folder)
        return self.results()

    def facts(self):
        """The block design, as the stand-in describes it."""
        lines = self.build().bitstream.with_suffix(".hwh").read_text().splitlines()
        return dict(line.split(" = ", 1) for line in lines)

    def edit(self, name, old, new):
        path = self.folder / name
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))


@pytest.fixture
def rtl_with(tmp_path_factory, small_core):
    """A copy of the RTL whose core.json says something else. The stand-in compiles none of it."""

    def copy(**changes):
        rtl = shutil.copytree(small_core.rtl, tmp_path_factory.mktemp("core") / "rtl")
        replace(Core.load(rtl), **changes).save(rtl)
        return rtl

    return copy


@pytest.fixture
def project(tmp_path, monkeypatch, small_core):
    put_fake_vivado_on_path(tmp_path / "bin", monkeypatch)
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))

    def write(board=Z2, clock_mhz=None, name="vivado", rtl=small_core.rtl):
        return Project(tmp_path / name, rtl, board, clock_mhz)

    return write


@pytest.mark.parametrize("name", [name for name in SHIPPED_BOARDS if name not in PLAIN_PARTS])
def test_every_board_gets_the_shell_that_the_driver_expects(project, name):
    facts = project(load_board(name)).facts()
    assert facts["core/s_axis"] == "dma/M_AXIS_MM2S"
    assert facts["core/m_axis"] == "dma/S_AXIS_S2MM"
    assert facts["core/aclk"] in {"ps/FCLK_CLK0", "ps/pl_clk0"}
    assert (facts["dma.c_include_sg"], facts["dma.c_sg_length_width"]) == ("0", "26")


@pytest.mark.parametrize(("board", "uram", "slices"), [(Z2, 0, 1500), (KV260, 2, 3000)])
def test_the_results_hold_vivados_figures(project, board, uram, slices):
    results = project(board).build()
    assert results.version == "2024.1"
    assert results.resources == Resources(lut=4321, ff=8765, bram36=6.5, uram=uram, dsp=21, slices=slices)
    assert results.power == Power(total_w=1.875, dynamic_w=1.725, static_w=0.15, confidence="Medium")


def test_a_video_core_is_implemented_alone_at_the_scanners_clock(project, rtl_with, capsys, monkeypatch):
    video = rtl_with(shell=Shell("video"))
    built = project(Z2, 148.5, rtl=video)
    results = built.build()
    assert (results.bitstream, results.resources.dsp, results.power.total_w) == (None, 21, 1.875)
    assert results.slack_ns == pytest.approx(1000 / 148.5 - 3, abs=0.001)
    assert not list(built.folder.rglob("*.hwh"))
    assert "routing (step 3 of 3" in capsys.readouterr().err
    monkeypatch.setenv("FAKE_VIVADO_PATH_NS", "7.2")
    with pytest.raises(SonoflowError, match=r"misses timing at 148.5 MHz.*--clock 138\."):
        built.build()


@pytest.mark.parametrize("name", PLAIN_PARTS)
def test_a_part_with_no_processor_takes_a_video_core(project, rtl_with, name):
    assert project(load_board(name), rtl=rtl_with(shell=Shell("video"))).build().slack_ns == 7


@pytest.mark.parametrize("interface", ["dma", "video"])
def test_a_named_core_is_built_under_its_name(project, rtl_with, interface):
    rtl = rtl_with(shell=Shell(interface, name="left"))
    name_core(rtl, "left")
    assert project(rtl=rtl).build().slack_ns == 7


@pytest.mark.parametrize(
    ("command", "complaint"),
    [("set_property source_mgmt_mode", "must not be All"), ("set_property top", "top is not sonoflow_accel")],
)
def test_the_cores_top_and_compile_order_are_not_left_to_vivado(project, rtl_with, command, complaint):
    careless = project(rtl=rtl_with(shell=Shell("video")))
    careless.edit("build.tcl", command, "#")
    with pytest.raises(SonoflowError, match=complaint):
        careless.build()


def test_a_block_ram_that_is_built_from_luts_fails(project, monkeypatch):
    monkeypatch.setenv("FAKE_VIVADO_NO_BRAM", "ring_reg")
    with pytest.raises(SonoflowError, match=r"Synth 8-6849.*ring_reg"):
        project().build()


def test_power_is_read_past_a_remark(project):
    built = project()
    built.build()
    built.edit("results/power.rpt", "1.875 ", "11.875 (Junction temp exceeded!) ")
    assert built.results().power.total_w == 11.875


def test_the_project_is_reproducible_and_holds_every_memory_file(project, small_core):
    def contents(folder):
        return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    first, second = project(name="first").folder, project(name="second").folder
    assert contents(first) == contents(second)
    memories = {path.name for path in small_core.rtl.glob("*.dat")}
    assert memories
    assert {path.name for path in (first / "rtl").glob("*.dat")} == memories


def test_another_machine_builds_it_in_any_folder_and_its_results_come_back(project, tmp_path):
    home = project()
    away = tmp_path / 'my [exit 3] $scans "é" {'
    shutil.copytree(home.folder, away)
    subprocess.run(COMMAND.split(), cwd=away, check=True)
    assert list((tmp_path / "tmp").iterdir()) == []
    assert home.results() is None
    shutil.copytree(away / "results", home.folder / "results")
    assert home.results().bitstream == home.folder / "results/sonoflow.bit"


def test_a_board_files_text_stays_text(project):
    text = '[exit 3] $nothing "{ \\'
    facts = project(replace(Z2, ps=(("PCW_UIPARAM_DDR_PARTNO", text),))).facts()
    assert facts["ps.PCW_UIPARAM_DDR_PARTNO"] == text


def test_results_of_another_design_are_not_taken(project, rtl_with):
    built = project()
    assert built.build()
    assert built.results(rtl=rtl_with(build_id=1)) is None
    assert built.results(rtl=rtl_with(preset_crc=1)) is None  # the same hardware, with other weights
    assert built.results(clock_mhz=90) is None
    assert built.results(board=replace(Z2, part="xc7z020clg484-1")) is None
    assert built.results(board=replace(Z2, crystal_mhz=33.333)) is None
    assert built.results(clock_mhz=100, board=load_board("pynq-z1"))  # the same part and crystal


@pytest.mark.parametrize("name", ["sonoflow.bit", "sonoflow.hwh", "utilization.rpt", "power.rpt"])
def test_a_truncated_copy_is_refused(project, name):
    built = project()
    built.build()
    path = built.folder / "results" / name
    path.write_bytes(path.read_bytes()[:20])
    with pytest.raises(SonoflowError, match=f"{name} is missing, or is not as Vivado wrote it"):
        built.results()


# The stand-in's processing system makes 142.9 MHz of 150, 166.7 of 160, and 187.5 of 200.
@pytest.mark.parametrize(("board", "clock_mhz"), [(Z2, 100), (Z2, 150), (Z2, 160), (KV260, 200)])
def test_slack_is_at_the_builds_clock_whatever_the_processing_system_makes(project, board, clock_mhz):
    assert project(board, clock_mhz).build().slack_ns == pytest.approx(1000 / clock_mhz - 3, abs=0.001)


def test_negative_slack_names_a_clock_that_passes(project, monkeypatch):
    monkeypatch.setenv("FAKE_VIVADO_PATH_NS", "5.2")  # enough for the 187.5 MHz that Vivado would time
    late = project(KV260, 200)
    for step in (late.build, late.results):
        with pytest.raises(SonoflowError, match=r"misses timing at 200 MHz by 0.2 ns.*--clock 166.667"):
            step()
    assert not (late.folder / "results/sonoflow.bit").exists()
    assert KV260.reachable_clock(166.667) == 166.667
    assert project(KV260, 166.667, name="slower").build().slack_ns >= 0


@pytest.mark.parametrize(("path_ns", "attempts"), [(9.9, 0), (10.1, 1), (10.3, 2)])
def test_physical_optimisation_is_tried_until_timing_is_met(project, monkeypatch, path_ns, attempts):
    monkeypatch.setenv("FAKE_VIVADO_PATH_NS", str(path_ns))
    monkeypatch.setenv("FAKE_VIVADO_GAIN_NS", "0.2")
    built = project()
    assert built.build().slack_ns == pytest.approx(0.1)
    assert (built.folder / "vivado.log").read_text().count("Trying phys_opt_design") == attempts


def test_a_hold_violation_fails(project, monkeypatch):
    monkeypatch.setenv("FAKE_VIVADO_HOLD_NS", "-0.02")
    with pytest.raises(SonoflowError, match=r"misses hold timing by 0.02 ns"):
        project().build()


@pytest.mark.parametrize("vivado_stops", [True, False])
@pytest.mark.parametrize("fault", ["UNREAD", "MALFORMED"])
def test_an_unread_memory_file_fails(project, monkeypatch, fault, vivado_stops):
    monkeypatch.setenv(f"FAKE_VIVADO_{fault}", "weights.dat")
    blind = project()
    if not vivado_stops:
        blind.edit("build.tcl", "set_msg_config", "# set_msg_config")
    assert subprocess.run(COMMAND.split(), cwd=blind.folder).returncode == vivado_stops
    with pytest.raises(SonoflowError, match=r"could not read a memory file.*'weights.dat'"):
        blind.results()


def test_a_failure_shows_the_first_error_and_leaves_no_old_bitstream(project, monkeypatch):
    built = project()
    bitstream = built.build().bitstream
    monkeypatch.setenv("FAKE_VIVADO_FAIL", "opt_design")
    with pytest.raises(SonoflowError, match=r"\[Stand-in\] opt_design failed\nIts log is .*vivado.log"):
        built.build()
    assert built.results() is None
    assert not bitstream.exists()


@pytest.mark.parametrize(
    ("variable", "value", "step"),
    [("FAIL", "place_design", "place"), ("FAIL", "route_design", "route"), ("ROUTED", "0", "route")],
)
def test_a_design_that_is_too_full_names_one_with_more_room(project, monkeypatch, variable, value, step):
    monkeypatch.setenv(f"FAKE_VIVADO_{variable}", value)
    full = project()
    for here_or_copied_back in (full.build, full.results):
        with pytest.raises(SonoflowError, match=rf"could not {step} the design\. Build it with --fps 50\."):
            here_or_copied_back()


def test_progress_names_the_last_step(project, capsys):
    project().build()
    assert "Vivado 2024.1: bitstream (step 5 of 5" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "old", "new", "complaint"),
    [
        ("block_design.tcl", "core/aclk", "core/clk", "there is no pin core/clk"),
        ("block_design.tcl", "core/aclk", "", "core/aclk is not connected"),
        ("block_design.tcl", "dma/axi_resetn", "", "dma/axi_resetn is not connected"),
        ("block_design.tcl", "bus core/m_axis", "# bus core/m_axis", "core/m_axis is not connected"),
        ("block_design.tcl", "dma/axi_resetn", "dma/s_axi_lite_aclk", "cannot drive dma/s_axi_lite_aclk"),
        ("block_design.tcl", "mm2s_tdata_width 64", "mm2s_tdata_width 32", "does not fit core/s_axis"),
        ("block_design.tcl", "c_include_sg 0", "c_include_sg 1", "dma/M_AXI_SG is not connected"),
        ("block_design.tcl", "c_sg_length_width", "c_length_width", "has no property"),
        ("block_design.tcl", "axi_dma:7.1", "axi_dma:7.0", "there is no IP"),
        ("block_design.tcl", "PCW_USE_S_AXI_HP0 1", "PCW_USE_S_AXI_HP0 0", "there is no pin ps/S_AXI_HP0"),
        ("block_design.tcl", "0x43C00000", "0x40400000", "overlaps"),
        ("block_design.tcl", "assign_bd_address ;", "", "ps/S_AXI_HP0 has no address"),
        ("build.tcl", "    opt_design", "    opt_desing", "invalid command name"),
        ("build.tcl", " -string readmem", "", "ignoring assertion"),
        ("build.tcl", "-norecurse", "-flat", "has no option -flat"),
        ("build.tcl", "        route_design", "", "route_design must come before"),
        ("build.tcl", "add_files -norecurse $memory", "", "Synth 8-4445"),
        ("rtl/sonoflow_accel.v", "s_axis:m_axis", "s_axis", "m_axis is associated with no clock"),
        ("rtl/sonoflow_accel.v", "m_axis TLAST", "m_axis TUSER", "m_axis_tlast is marked as m_axis TUSER"),
    ],
)
def test_the_stand_in_refuses_a_broken_design(project, name, old, new, complaint):
    broken = project()
    broken.edit(name, old, new)
    with pytest.raises(SonoflowError, match=complaint):
        broken.build()
