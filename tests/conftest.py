from contextlib import nullcontext

import pytest
from filelock import FileLock
from support.quick_tier import refusing_slow_work, slow_files

SLOW_FILES = slow_files()


def pytest_addoption(parser):
    parser.addoption("--graphs", type=int, default=30, help="random graphs to check against QONNX")
    parser.addoption("--simulations", type=int, default=3, help="random graphs to take through RTL")
    parser.addoption("--networks", type=int, default=4, help="random float networks to import")
    parser.addoption("--float-rtl", action="store_true", help="take the five float networks through RTL")


def pytest_generate_tests(metafunc):
    for fixture, option in (
        ("graph_seed", "--graphs"),
        ("simulation_seed", "--simulations"),
        ("network_seed", "--networks"),
    ):
        if fixture in metafunc.fixturenames:
            metafunc.parametrize(fixture, range(metafunc.config.getoption(option)))


def pytest_ignore_collect(collection_path, config):
    """Spares the quick tier the imports of the other files."""
    return True if config.option.markexpr == "quick" and collection_path in SLOW_FILES else None


def pytest_itemcollected(item):
    if item.path not in SLOW_FILES:
        item.add_marker("quick")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """Unlike a fixture, this also covers the fixtures of wider scope."""
    with refusing_slow_work() if item.get_closest_marker("quick") else nullcontext():
        return (yield)


def shared_core(tmp_path_factory, worker_id, name, make_design):
    """Built once, however many workers ask."""
    from support.cores import build_core, built_core

    base = tmp_path_factory.getbasetemp()
    folder = (base if worker_id == "master" else base.parent) / name
    with FileLock(f"{folder}.lock"):
        return built_core(folder) if (folder / "core").exists() else build_core(make_design(), folder)


@pytest.fixture(scope="session")
def small_core(tmp_path_factory, worker_id):
    """A 64×48 network with a skip."""
    from support.cores import design_for
    from support.graphs import skip_network

    return shared_core(tmp_path_factory, worker_id, "small", lambda: design_for(skip_network(48, 64), 20_000))


@pytest.fixture(scope="session")
def small_upscaler(tmp_path_factory, worker_id):
    """64×48 to 256×192."""
    from support.cores import design_for
    from support.graphs import upscaler

    return shared_core(tmp_path_factory, worker_id, "upscaler", lambda: design_for(upscaler(48, 64), 60_000))
