import pytest

from sonoflow.board.errors import SonoflowError, UsageError
from sonoflow.hw.boards import SHIPPED_BOARDS, load_board
from sonoflow.hw.boards.resources import Resources

Z2 = SHIPPED_BOARDS["pynq-z2"].read_text()


@pytest.fixture
def board_file(tmp_path):
    def write(text, encoding="utf-8"):
        path = tmp_path / "my scanner.toml"
        path.write_bytes(text.encode(encoding))
        return path

    return write


def test_the_five_boards_load():
    clocks = {name: load_board(name).clock_mhz for name in SHIPPED_BOARDS}
    assert clocks == {"pynq-z2": 100, "pynq-z1": 100, "ultra96-v2": 150, "kv260": 200, "zcu104": 187.5}


def test_the_budget_leaves_room_for_the_shell():
    assert load_board("PYNQ-Z2").budget == Resources(lut=42_560, ff=85_120, bram36=126, uram=0, dsp=220)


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
