from dataclasses import replace

import pytest

from sonoflow.board.errors import SonoflowError, UsageError
from sonoflow.hw.boards import SHIPPED_BOARDS, load_board
from sonoflow.hw.boards.resources import Resources

Z2 = SHIPPED_BOARDS["pynq-z2"].read_text()
ARTIX = SHIPPED_BOARDS["xc7a35t"].read_text()
ZYNQS = [name for name in SHIPPED_BOARDS if load_board(name).has_processor]


@pytest.fixture
def board_file(tmp_path):
    def write(text, encoding="utf-8"):
        path = tmp_path / "my scanner.toml"
        path.write_bytes(text.encode(encoding))
        return path

    return write


def test_the_zynq_boards_load():
    clocks = {name: load_board(name).clock_mhz for name in ZYNQS}
    assert clocks == {"pynq-z2": 100, "pynq-z1": 100, "ultra96-v2": 150, "kv260": 200, "zcu104": 187.5}


@pytest.mark.parametrize(
    ("name", "family"),
    [("xc7a35t", "artix7"), ("xc7a100t", "artix7"), ("xc7s50", "spartan7"), ("xc7k160t", "kintex7")],
)
def test_a_part_with_no_processor_has_the_zynq_7000s_logic(name, family):
    board = load_board(name)
    assert (board.part_family, board.family, board.has_processor) == (family, "zynq7", False)
    assert board.part.startswith(name) and board.resources.ff == 2 * board.resources.lut


def test_such_a_parts_file_may_keep_a_crystal_but_not_a_processing_system(board_file):
    assert load_board(board_file("crystal_mhz = 12\n" + ARTIX)).budget.dsp == 90
    with pytest.raises(SonoflowError, match="artix7 family has no processing system"):
        load_board(board_file(ARTIX + "[ps]\nPCW_EN_UART0 = 1"))


def test_the_budget_leaves_room_for_the_shell():
    assert load_board("PYNQ-Z2").budget == Resources(
        lut=42_560, ff=85_120, bram36=126, uram=0, dsp=220, slices=11_970
    )


def test_the_budget_is_a_share_of_what_the_reserve_leaves():
    board = load_board("pynq-z2", "lut=21280,dsp=90,bram36=60")
    assert board.left == Resources(lut=31_920, ff=106_400, bram36=80, dsp=130, slices=7_980)
    assert board.budget == Resources(lut=25_536, ff=85_120, bram36=72, dsp=130, slices=7_182)


@pytest.mark.parametrize(
    ("text", "reserve"),
    [
        ("lut=40%,dsp=90", Resources(lut=21_280, dsp=90, slices=5_320)),
        (" LUT = 21_280 , ff=0", Resources(lut=21_280, slices=5_320)),
        ("bram36=6.5", Resources(bram36=6.5)),
        ("bram36=33%,dsp=33 %", Resources(bram36=46.5, dsp=73)),  # rounded up, to the side of safety
        ("bram36=100%", Resources(bram36=140)),
    ],
)
def test_a_reserve_is_counts_or_percentages(text, reserve):
    assert load_board("pynq-z2", text).reserve == reserve


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("lut=21,280", "no commas inside a number"),
        ("lut=21.280", "must be a count, not 21.280"),
        ("lut=21.000", "must be a count, not 21.000"),
        ("lut=0.4", "A percentage ends in %"),
        ("bram36=0.4", "A percentage ends in %"),
        ("", "is written as"),
        ("luts=5", "may name lut, ff, bram36, uram, dsp, but not 'luts'"),
        ("dsp=-1", "a count or a percentage"),
        ("dsp=nan", "a count or a percentage"),
        ("dsp=1,dsp=2", "names dsp twice"),
        ("dsp=221", "221 DSPs leaves none for the core: pynq-z2 has 220"),
        ("lut=140%", "74,480 LUTs leaves none"),
        ("uram=1", "1 URAM leaves none"),
    ],
)
def test_a_bad_reserve_is_explained(text, message):
    with pytest.raises(UsageError, match=message):
        load_board("pynq-z2", text)


def test_the_option_replaces_only_what_it_names_of_a_files_reserve(board_file):
    board = load_board(path := board_file(Z2 + '[reserve]\nlut = "40%"\ndsp = 90\n'))
    assert board.reserve == Resources(lut=21_280, dsp=90, slices=5_320)
    assert load_board(path, "dsp=10").reserve == replace(board.reserve, dsp=10)


@pytest.mark.parametrize(
    ("name", "asked", "made"),
    [
        ("pynq-z2", 97, 90.909),
        ("pynq-z2", 90.9, 90.909),
        ("pynq-z2", 1, 1),
        ("zcu104", 200, 187.5),
        ("kv260", 199, 166.667),
    ],
)
def test_a_clock_is_one_that_the_pll_makes(name, asked, made):
    board = load_board(name)
    assert board.reachable_clock(asked) == board.reachable_clock(made) == made


@pytest.mark.parametrize("name", ZYNQS)
def test_every_board_can_make_its_default_clock(name):
    board = load_board(name)
    assert board.pll_mhz and board.reachable_clock(board.clock_mhz) == board.clock_mhz


def test_a_file_that_names_no_pll_keeps_the_clock_that_it_asks_for(board_file):
    assert load_board(board_file(Z2.replace("pll_mhz", "# pll_mhz"))).reachable_clock(97) == 97


def test_each_board_has_its_own_place_for_notebooks():
    z2, kria = load_board("pynq-z2"), load_board("kv260")
    assert (z2.user, z2.host, z2.notebooks) == ("xilinx", "pynq", "/home/xilinx/jupyter_notebooks")
    assert (kria.user, kria.host, kria.notebooks) == ("ubuntu", "kria", "/root/jupyter_notebooks")


def test_a_users_file_as_windows_saves_it(board_file):
    text = Z2 + '[ps]\nPCW_UIPARAM_DDR_BUS_WIDTH = "16 Bit"\nPCW_EN_UART0 = true\n'
    board = load_board(board_file(text.replace("\n", "\r\n"), "utf-8-sig"))
    assert (board.name, board.part, board.crystal_mhz) == ("my scanner", "xc7z020clg400-1", 50)
    assert board.ps == (("PCW_UIPARAM_DDR_BUS_WIDTH", "16 Bit"), ("PCW_EN_UART0", "1"))


def test_a_misspelt_board_gets_a_suggestion():
    with pytest.raises(UsageError, match="did you mean kv260"):
        load_board("kv-260")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("clock_mhz", "clock_mz", r"clock_mz is not a known key \(did you mean clock_mhz\?\)"),
        ("lut =", "luts =", "did you mean resources.lut"),
        ("[resources]", "", "resources is missing"),
        ("format = 1", "", "format is missing"),
        ("format = 1", "format = 2\nnew = 1", "it has format 2, and this sonoflow reads 1"),
        ("= 100", '= "100"', "clock_mhz = '100'"),
        ("= 100", "= 100e6", "must be 1 to 250 MHz"),
        ("= 100", "= nan", "must be 1 to 250 MHz"),
        ("53_200", "53,200", "line 10"),
        ("53_200", "53.200", "resources.lut = 53.2"),
        ("1_000", "1e9", "pll_mhz = 1000000000"),
        ("dsp = 220", "dsp = 220\n[reserve]\ndsp = 221", "221 DSPs leaves none"),
        ("dsp = 220", "dsp = 220\n[reserve]\ndsp = true", "a count or a percentage"),
        ("dsp = 220", "dsp = 220\n[reserve]\nlut = 21.280", "must be a count"),
        ("dsp = 220", 'dsp = 220\n[pynq]\nhost = "a; reboot"', "pynq.host"),
        ("crystal_mhz = 50", "", "crystal_mhz is missing"),
        ("crystal_mhz = 50", "crystal_mhz = 125", "takes 27 to 60 MHz"),
        ('"zynq7"', '"artix7"', "part of the artix7 family"),
        ("uram = 0", "uram = 4", "has no URAM"),
        ('"zynq7"', '"zynqmp"', "part of the zynqmp family"),
        ("clg400-1", "clg400-1; exit", "is not Vivado's name"),
        ("dsp = 220", "dsp = 220\n[ps]\nDDR = 1", "ps.DDR"),
        ("dsp = 220", "dsp = 220\n[ps]\nPSU__USE__IRQ0 = 1", "begin with PCW_"),
        ("dsp = 220", 'dsp = 220\n[ps]\nPCW_A = "1\\nPCW_B 2"', "ps.PCW_A"),
        ("dsp = 220", "dsp = 220\n[ps]\nPCW_A = [1]", "ps.PCW_A"),
    ],
)
def test_a_bad_file_gets_a_message_that_names_the_cause(board_file, old, new, message):
    with pytest.raises(SonoflowError, match=f"my scanner.toml: .*{message}"):
        load_board(board_file(Z2.replace(old, new)))


def test_utf16_is_named(board_file):
    with pytest.raises(SonoflowError, match="not UTF-8"):
        load_board(board_file(Z2, "utf-16"))
