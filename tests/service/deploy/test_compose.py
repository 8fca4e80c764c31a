"""The compose files and the manifests, as far as they can be tried with no engine or cluster."""

import json
import os
import re
import shutil
import stat
import subprocess

import grpc
import pytest
import yaml

from harness import BIN, environment, program
from services import DEPLOY, copy_of_deploy, output_of

GPU = "-f", "compose.yaml"
CPU = *GPU, "-f", "compose.cpu.yaml"


@pytest.fixture
def deploy(tmp_path):
    """A copy, with secrets of its own."""
    folder = copy_of_deploy(tmp_path)
    output_of(folder / "make-secrets")
    return folder


def services_of(deploy, files):
    """Those that start with the load test's profile."""
    config = output_of("docker-compose", *files, "--profile=loadtest", "config", cwd=deploy)
    every = yaml.safe_load(config)["services"].items()
    return {name: each for name, each in every if each.get("profiles") in (None, ["loadtest"])}


def variables_that_programs_read():
    flags = re.findall(r"--([a-z-]+)", program("cytomill-server", "--help").stdout)
    of_server = {"CYTOMILL_" + flag.upper().replace("-", "_") for flag in flags}
    return of_server | set(re.findall(r"CYTOMILL_\w+", program("cytomill-loadtest", "-h").stdout))


def test_secrets_are_private_on_the_host_and_are_never_replaced(deploy):
    token = deploy / "secrets/token"
    first = token.read_text()
    output_of(deploy / "make-secrets")
    assert token.read_text() == first != (deploy / "secrets/grafana-password").read_text()
    assert [stat.S_IMODE(path.stat().st_mode) for path in (token.parent, token)] == [0o700, 0o644]


@pytest.mark.parametrize(("files", "name"), [(GPU, "server"), (CPU, "server-cpu")])
def test_one_guarded_server_starts_and_only_its_port_leaves_the_node(deploy, files, name):
    services = services_of(deploy, files)
    assert set(services) == {name, "prometheus", "grafana", "loadtest"}
    server = services[name]
    assert (server["read_only"], server["restart"]) == (True, "unless-stopped")
    assert server["secrets"][0]["source"] == "token"
    assert "/var/spool/cytomill" in str(server["volumes"])
    assert ("nvidia" in str(services)) == (files == GPU)
    assert name == "server" or server["networks"]["default"]["aliases"] == ["server"]
    ports = [str(port) for each in services.values() for port in each.get("ports", [])]
    (open_port,) = (port for port in ports if "127.0.0.1" not in port)
    assert "50051" in open_port


def test_every_file_that_is_mounted_exists(deploy):
    paths = re.findall(re.escape(str(deploy)) + r"(/[\w./-]+)", str(services_of(deploy, GPU)))
    assert len(paths) >= 5
    assert [path for path in paths if not (deploy / path[1:]).exists()] == []


def test_every_variable_is_one_that_a_program_reads():
    names = "*.yaml", "*.env", "Dockerfile", "kubernetes/*.yaml"
    text = "".join(file.read_text() for pattern in names for file in DEPLOY.glob(pattern))
    used = set(re.findall(r"(?<!-D)CYTOMILL_\w+", text))
    assert len(used) > 10
    assert used <= variables_that_programs_read()


def on_this_machine(deploy, variables):
    """A container's variables, with the paths that its mounts have outside it."""
    places = {"/run/secrets": "secrets", "/run/tls": "secrets/tls", "/etc/cytomill": "secrets/tls"}
    moved = {}
    for name, value in variables.items():
        folder, _, file = value.rpartition("/")
        place = {"token": "secrets", "models": "."}.get(file, places.get(folder))
        moved[name] = str(deploy / place / file) if place else value
    return moved | {"PATH": f"{BIN}:{os.environ['PATH']}"}


@pytest.fixture
def start_as_deployed(start_server):
    def start(deploy, variables, name="cytomill"):
        trusted = grpc.ssl_channel_credentials((deploy / "secrets/tls/ca.pem").read_bytes())
        return start_server(
            env=on_this_machine(deploy, variables), credentials=trusted, tls_name=name
        )

    return start


def health_check(deploy, server, variables):
    variables = on_this_machine(deploy, variables) | {"CYTOMILL_SERVER": server.address}
    return program("cytomill", "status", "--health", env=variables).returncode


def test_as_it_comes_it_serves_only_tls_and_the_printed_command_gets_in(
    deploy, start_as_deployed, tmp_path
):
    variables = services_of(deploy, GPU)["server"]["environment"]
    server = start_as_deployed(deploy, variables)
    assert health_check(deploy, server, variables) == 0
    assert program("cytomill", "status", "--health", "--server", server.address).returncode == 1
    for name in ("token", "tls/ca.pem"):
        shutil.copy(deploy / "secrets" / name, tmp_path)
    printed = output_of(deploy / "make-secrets", "127.0.0.1").splitlines()[-1]
    command = printed.replace("127.0.0.1:50051", server.address).split()
    assert "SERVING, version" in program(*command, cwd=tmp_path).stdout


def test_a_new_name_renews_the_certificate_and_keeps_the_authority(deploy):
    def names():
        return output_of("openssl", "x509", "-in", deploy / "secrets/tls/node.pem", "-text")

    authority = (deploy / "secrets/tls/ca.pem").read_text()
    assert "gpu.lab.test:50051" in output_of(deploy / "make-secrets", "gpu.lab.test")
    output_of(deploy / "make-secrets", "192.0.2.7")
    renewed = names()
    assert "DNS:gpu.lab.test" in renewed
    assert "IP Address:192.0.2.7" in renewed
    output_of(deploy / "make-secrets", "gpu.lab.test")
    assert (names(), (deploy / "secrets/tls/ca.pem").read_text()) == (renewed, authority)
    assert stat.S_IMODE((deploy / "secrets/authority.key").stat().st_mode) == 0o600


def test_the_labs_own_certificate_is_kept_and_checked(tmp_path, keys, start_as_deployed):
    deploy = copy_of_deploy(tmp_path)
    (deploy / "secrets/tls").mkdir(parents=True)

    def make_secrets(**files):
        for name, source in files.items():
            shutil.copy(keys / source, deploy / "secrets/tls" / name.replace("_", "."))
        return subprocess.run(
            [deploy / "make-secrets"], capture_output=True, text=True, check=False
        )

    assert "ca.pem is missing" in make_secrets(node_pem="server.pem").stderr
    assert "not the key of" in make_secrets(ca_pem="ca.pem", node_key="client.key").stderr
    assert make_secrets(node_key="server.key").returncode == 0
    assert (deploy / "secrets/tls/node.pem").read_text() == (keys / "server.pem").read_text()
    variables = services_of(deploy, GPU)["server"]["environment"]
    assert health_check(deploy, start_as_deployed(deploy, variables, "server.test"), variables) == 0


def test_the_containers_can_read_a_clone_made_with_a_strict_umask(tmp_path):
    deploy = copy_of_deploy(tmp_path)
    output_of("chmod", "-R", "o=", deploy)
    output_of(deploy / "make-secrets", umask=0o027)
    for folder in ("prometheus", "grafana", "secrets/tls"):
        for path in (deploy / folder, *(deploy / folder).rglob("*")):
            wanted = 0o005 if path.is_dir() else 0o004
            assert path.stat().st_mode & wanted == wanted, path


def test_the_image_needs_no_buildx_and_finds_gkes_driver():
    text = (DEPLOY / "Dockerfile").read_text()
    assert not re.search(r"^(RUN|ADD) +--|^COPY +--(?!from)|<<|^# *syntax", text, re.MULTILINE)
    assert "LD_LIBRARY_PATH=/usr/local/nvidia/lib64" in text


def test_the_load_tests_command_runs(deploy, start_as_deployed, tmp_path):
    services = services_of(deploy, GPU)
    server = start_as_deployed(deploy, services["server"]["environment"])
    service = yaml.safe_load((deploy / "compose.yaml").read_text())["services"]["loadtest"]
    words = [*service["entrypoint"], *service["command"][:-1], "--seconds=0.5", "--json"]
    line = [word.replace("$$", "$").replace("/tmp/", f"{tmp_path}/") for word in words]
    variables = on_this_machine(deploy, services["loadtest"]["environment"])
    variables["CYTOMILL_SERVER"] = server.address
    printed = output_of(*line, env=environment(variables))
    report = json.loads(printed[printed.index("{") :])
    assert (report["ok"] > 0, report["errors"]) == (True, {})


def test_the_manifests_select_the_same_pods_and_the_server_takes_their_settings(
    deploy, start_as_deployed
):
    folder = DEPLOY / "kubernetes"
    listed = yaml.safe_load((folder / "kustomization.yaml").read_text())["resources"]
    manifests = (yaml.safe_load((folder / name).read_text()) for name in listed)
    spec = {each["kind"]: each["spec"] for each in manifests}
    pod = spec["Deployment"]["template"]
    assert (
        pod["metadata"]["labels"]
        == spec["Deployment"]["selector"]["matchLabels"]
        == spec["PodDisruptionBudget"]["selector"]["matchLabels"]
        == spec["Service"]["selector"]
    )
    (container,) = pod["spec"]["containers"]
    settings = {each["name"]: each["value"] for each in container["env"] if "value" in each}
    settings |= [(deploy / "secrets/client.env").read_text().strip().split("=")]
    for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
        assert container[probe]["exec"]["command"] == ["cytomill", "status", "--health"]
    assert health_check(deploy, start_as_deployed(deploy, settings), settings) == 0
    pause = int(container["lifecycle"]["preStop"]["exec"]["command"][1])
    assert (
        pause + int(settings["CYTOMILL_SHUTDOWN_SECONDS"])
        < pod["spec"]["terminationGracePeriodSeconds"]
    )
