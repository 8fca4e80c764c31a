import os
import subprocess

import cv2
import grpc
import pytest

from harness import SECOND_TOKEN, TOKEN, WRONG_TOKEN, Server, StartError, program

pytest.register_assert_rewrite("replicas", "services")
REQUIRES_GPU = os.environ.get("CYTOMILL_REQUIRE_GPU") == "1"


def check_gpu(server):
    """A server that does without its GPU's JPEG decoder would let its tests pass untried."""
    if "GPU fault" in server.log:
        server.stop()
        pytest.fail(server.log)


def serve(backend, folder, *flags):
    try:
        started = Server(folder, f"--backend={backend}", *flags)
    except StartError as error:
        if backend == "gpu" and not REQUIRES_GPU:
            pytest.skip(str(error))
        raise
    started.backend = backend
    if backend == "gpu":
        check_gpu(started)
    yield started
    assert started.stop() == 0, started.log


@pytest.fixture(scope="session", params=["reference", "cpu", "gpu"])
def server(request, tmp_path_factory):
    """A server for each back end, shared by the tests that leave it running."""
    yield from serve(request.param, tmp_path_factory.mktemp("server"))


@pytest.fixture(scope="module", params=["reference", "cpu", "gpu"])
def lab_server(request, models_folder, tmp_path_factory):
    """A server for each back end, with the models that the module's `models_folder` holds."""
    yield from serve(request.param, tmp_path_factory.mktemp("server"), f"--models={models_folder}")


@pytest.fixture(scope="module")
def gpu_server(tmp_path_factory):
    yield from serve("gpu", tmp_path_factory.mktemp("server"))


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


@pytest.fixture(scope="session")
def keys(tmp_path_factory):
    """NAME.pem and NAME.key for two authorities and their holders, and files of tokens."""
    folder = tmp_path_factory.mktemp("keys")

    def issue(name, authority=None):
        key = "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"
        files = "-keyout", f"{name}.key", "-out", f"{name}.pem", "-subj", f"/CN={name}"
        command = ["openssl", "req", "-x509", *key, *files]
        if authority:
            command += ["-CA", f"{authority}.pem", "-CAkey", f"{authority}.key"]
            command += ["-addext", f"subjectAltName=IP:127.0.0.1,DNS:{name}.test"]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)

    for names in [("ca",), ("other",), ("server", "ca"), ("client", "ca"), ("stranger", "other")]:
        issue(*names)
    (folder / "tokens").write_bytes(f"\ufeff# Lab\r\n{TOKEN} \r\n\r\n{SECOND_TOKEN}".encode())
    (folder / "second").write_text(SECOND_TOKEN + "\n")
    (folder / "wrong").write_text(WRONG_TOKEN + "\n")
    (folder / "empty").write_text("# None yet\n")
    (folder / "utf16").write_text(TOKEN, "utf-16")
    return folder


@pytest.fixture
def start_tls(start_server, keys):
    def start(*flags):
        files = (keys / name for name in ("ca.pem", "client.key", "client.pem"))
        credentials = grpc.ssl_channel_credentials(*(file.read_bytes() for file in files))
        own = f"--tls-cert={keys}/server.pem", f"--tls-key={keys}/server.key"
        return start_server(*own, *flags, credentials=credentials)

    return start
