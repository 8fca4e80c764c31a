import os

import cv2
import pytest

from harness import Server, StartError, program


@pytest.fixture(scope="session", params=["reference", "cpu", "gpu"])
def server(request, tmp_path_factory):
    """A server for each back end, shared by the tests that leave it running."""
    try:
        started = Server(tmp_path_factory.mktemp("server"), f"--backend={request.param}")
    except StartError as error:
        if request.param == "gpu" and os.environ.get("CYTOMILL_REQUIRE_GPU") != "1":
            pytest.skip(str(error))
        raise
    started.backend = request.param
    yield started
    assert started.stop() == 0, started.log


@pytest.fixture
def start_server(tmp_path):
    started = []

    def start(*flags, **options):
        started.append(Server(tmp_path, "--backend=reference", *flags, **options))
        return started[-1]

    yield start
    for each in started:
        each.channel.close()
        each.child.kill()
        each.child.wait()


@pytest.fixture(scope="session")
def smear_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("sample") / "smear.jpg"
    assert program("cytomill-sample", path).returncode == 0
    return path


@pytest.fixture(scope="session")
def patch(smear_path):
    """An odd-sized RGB piece of the sample, with cells and rods in it."""
    return cv2.imread(str(smear_path), cv2.IMREAD_COLOR_RGB)[100:403, 800:1211].copy()


@pytest.fixture(scope="session")
def patch_jpeg(patch):
    return cv2.imencode(".jpg", patch[..., ::-1])[1].tobytes()
