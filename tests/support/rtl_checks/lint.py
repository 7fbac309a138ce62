"""What slang and Verilator say of some sources. Both take the same kind of arguments."""

import re
import subprocess
import tempfile
from pathlib import Path

from pyslang import TextDiagnosticClient
from pyslang.driver import Driver

from sonoflow.hw import tools
from sonoflow.hw.backends.yosys.recipe import primitive_declarations


def slang_errors(*arguments):
    """With slang's defaults, and the ports of the Xilinx primitives that the sources instantiate."""
    with tempfile.TemporaryDirectory() as scratch:
        (primitives := Path(scratch, "primitives.sv")).write_text(primitive_declarations())
        driver, messages = Driver(), TextDiagnosticClient()
        driver.addStandardArgs()
        driver.diagEngine.addClient(messages)
        assert driver.parseCommandLine(" ".join(["slang", *map(escaped, [*arguments, "-v", primitives])]))
        assert driver.processOptions() and driver.parseAllSources()
        passed = driver.runFullCompilation(quiet=True)
    errors = re.findall(r"^.*\berror: .*", messages.getString(), re.MULTILINE)
    assert passed == (not errors)
    return errors


def escaped(argument):
    """For slang's command line, which it splits as a shell does."""
    return re.sub(r"""(['" ])""", r"\\\1", str(argument))


def verilate(*arguments, folder=None):
    verilator = tools.verilator()
    command = [verilator.path, "--lint-only", *arguments]
    return subprocess.run(command, cwd=folder, env=verilator.environment, capture_output=True, text=True)


def verilator_warnings(*arguments, folder=None):
    result = verilate("-Wno-fatal", "--timing", *arguments, folder=folder)
    assert result.returncode == 0, result.stderr
    return our_warnings(result.stderr)


def our_warnings(verilator_output):
    """All but those in FINN's sources and in the tests' own."""
    return re.findall(
        r"^%Warning-\w+: (?:\S*/)?sonoflow_(?!(?:\w*__)?finn_(?!_|accel))\w+\.s?v:.*",
        verilator_output,
        re.MULTILINE,
    )
