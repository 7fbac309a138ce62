import pytest
import torch
from support.quick_tier import SLOW, TESTS

from sonoflow.hw import tools
from sonoflow.hw.backends.yosys.mapping import WORKER


def test_every_slow_pattern_matches_a_file():
    assert [pattern for pattern in SLOW if not any(TESTS.glob(pattern))] == []


@pytest.mark.parametrize(("command", "name"), [(["verilator"], "verilator"), (["python", WORKER], "yosys")])
def test_a_quick_test_cannot_simulate_or_synthesise(command, name, tmp_path):
    with pytest.raises(pytest.fail.Exception, match=f"may not run {name}"):
        tools.run_logged(command, log=tmp_path / "log", cwd=tmp_path)


def test_a_quick_test_cannot_train():
    optimizer = torch.optim.SGD([torch.zeros(1, requires_grad=True)])
    with pytest.raises(pytest.fail.Exception, match="may not train"):
        optimizer.step()
