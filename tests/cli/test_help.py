import re
import shlex

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from sonoflow.cli.main import app

COMMANDS = get_command(app).commands


def test_the_users_list_is_whole_and_leaves_out_the_developers_commands():
    listed = CliRunner().invoke(app, ["--help"], terminal_width=78).output.partition("Commands:")[2]
    assert "..." not in listed  # as a summary ends that was cut short
    assert COMMANDS.keys() - set(re.findall(r"^  (\S+)", listed, re.MULTILINE)) == {
        "bench",
        "fit-costs",
        "study",
    }


@pytest.mark.parametrize("name", COMMANDS)
def test_every_option_is_explained(name):
    assert CliRunner().invoke(app, [name, "--help"]).exit_code == 0
    shown = [parameter for parameter in COMMANDS[name].params if not parameter.hidden]
    assert [each.name for each in shown if not re.fullmatch(r"[A-Z].+\.", each.help or "")] == []


def test_the_examples_parse(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("scans", "exams"):
        (tmp_path / folder).mkdir()
    (tmp_path / "clip.mp4").touch()
    examples = re.findall(r"Example:\s+sonoflow (.+)", "\n".join(each.help for each in COMMANDS.values()))
    assert len(examples) > 10
    for name, *arguments in map(shlex.split, examples):
        COMMANDS[name].make_context(name, arguments)
