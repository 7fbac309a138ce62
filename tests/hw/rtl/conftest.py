import pytest
from support.rtl_checks.sources import write_all_sources


@pytest.fixture(scope="session")
def all_sources(tmp_path_factory):
    return write_all_sources(tmp_path_factory.mktemp("sources"))
