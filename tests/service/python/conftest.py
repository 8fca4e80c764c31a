import pytest

import cytomill
from harness import Server


@pytest.fixture(scope="session")
def cpu_server(tmp_path_factory):
    started = Server(tmp_path_factory.mktemp("server"), "--backend=cpu")
    yield started
    assert started.stop() == 0, started.log


@pytest.fixture
def client(cpu_server):
    with cytomill.Client(cpu_server.address) as opened:
        yield opened
