import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from sonoflow.board.errors import SonoflowError
from sonoflow.hw.tools import board_python, run_logged, verilator, vivado
from sonoflow.hw.tools.toolchain import Toolchain


def output(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, check=True, **options).stdout


def test_verilator_runs_beside_another_installation(monkeypatch):
    monkeypatch.setenv("VERILATOR_ROOT", "/another/verilator")
    tool = verilator()
    assert output(tool.path, "--version", env=tool.environment).startswith(f"Verilator {tool.version}")
    assert output("sh", "-c", "command -v make", env=tool.environment).strip() == f"{tool.path.parent}/make"


def test_the_boards_python_is_as_old_as_a_boards():
    script = (
        "import numpy, pynq, site, sys; print(sys.version[:4], numpy.__version__[0], site.ENABLE_USER_SITE)"
    )
    assert output(board_python(), "-c", script).split() == ["3.10", "1", "False"]


def test_a_missing_vivado_is_none_and_a_broken_one_says_why(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert vivado() is None
    (tmp_path / "vivado").write_text("#!/bin/sh\necho libtinfo.so.5: cannot open >&2; exit 1")
    (tmp_path / "vivado").chmod(0o755)
    with pytest.raises(SonoflowError, match=r"does not start.*libtinfo"):
        vivado()


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("print('0 errors\\n%Error: first\\n%Error: second'); exit(1)", "%Error: first"),
        (
            "print('a.cpp:3: error: no such type\\nmake: *** Error 1'); exit(2)",
            "a.cpp:3: error: no such type",
        ),
        ("import os; os.write(2, b'\\xff\\nlast words\\n'); exit(1)", "last words"),
        ("import os; os.kill(os.getpid(), 9)", "it was stopped by a signal (Killed)"),
    ],
)
def test_a_failed_tool_shows_its_cause_and_its_log(tmp_path, script, cause):
    log = tmp_path / "logs/tool.log"
    with pytest.raises(SonoflowError) as failure:
        run_logged([sys.executable, "-c", script], log=log, cwd=tmp_path)
    assert str(failure.value).endswith(f"failed: {cause}\nIts log is {log}")


@pytest.fixture
def downloads(tmp_path, monkeypatch):
    """Replaces the download alone. Each one appends to the list, and the first is cut short."""
    monkeypatch.setenv("SONOFLOW_TOOLS", str(tmp_path))
    started = []

    async def download(toolchain):
        toolchain.prefix.mkdir()
        (toolchain.prefix / f"download-{len(started)}").touch()
        started.append(toolchain)
        if len(started) == 1:
            raise ConnectionError("the line went dead")
        time.sleep(0.1)

    monkeypatch.setattr(Toolchain, "_install_conda_packages", download)
    return started


def test_a_broken_install_is_redone_once_by_those_who_need_it(downloads):
    toolchain = Toolchain("tool", ("tool 1",))
    with pytest.raises(SonoflowError, match="the line went dead"):
        toolchain.ensure()
    assert not toolchain.installed
    with ThreadPoolExecutor() as pool:
        (prefix,) = set(pool.map(Toolchain.ensure, [toolchain] * 3))
    assert len(downloads) == 2
    assert sorted(path.name for path in prefix.iterdir()) == ["download-1", "installed"]
    assert not Toolchain("tool", ("tool 2",)).installed


@pytest.mark.parametrize("name", ["my tools", "josé"])
def test_a_tools_folder_that_verilator_cannot_use_is_refused(downloads, tmp_path, monkeypatch, name):
    monkeypatch.setenv("SONOFLOW_TOOLS", str(tmp_path / name))
    with pytest.raises(SonoflowError, match="Set SONOFLOW_TOOLS to another folder"):
        Toolchain("tool", ("tool 1",)).ensure()
    assert downloads == []
