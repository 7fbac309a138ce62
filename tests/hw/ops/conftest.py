import pickle

import pytest
from filelock import FileLock

pytest.register_assert_rewrite("support.block_bench")

from support.block_bench import Bench, Case  # noqa: E402


@pytest.fixture(scope="session")
def bench(request, tmp_path_factory, worker_id):
    """Every selected case in one build, which runs once, however many workers ask."""
    cases = {}
    for item in request.session.items:
        if "bench" in item.fixturenames and isinstance(case := item.callspec.params["case"], Case):
            case.name, cases[item.nodeid] = item.nodeid, case
    base = tmp_path_factory.getbasetemp()
    results = (base if worker_id == "master" else base.parent) / "bench.pickle"
    with FileLock(f"{results}.lock"):
        if not results.exists():
            results.write_bytes(pickle.dumps(Bench(cases, tmp_path_factory.mktemp("bench"))))
        return pickle.loads(results.read_bytes())
