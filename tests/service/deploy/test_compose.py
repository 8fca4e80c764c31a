"""The compose files and the manifests, as far as they can be tried with no engine or cluster."""

import json
import os
import re
import shutil
import stat

import pytest
import yaml

from harness import BIN, environment, program
from services import DEPLOY, output_of

GPU = "-f", "compose.yaml"
CPU = *GPU, "-f", "compose.cpu.yaml"


@pytest.fixture
def deploy(tmp_path):
    """A copy, with secrets of its own."""
    folder = shutil.copytree(DEPLOY, tmp_path / "deploy", ignore=shutil.ignore_patterns("secrets"))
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


def test_the_load_tests_command_runs(deploy, start_server, tmp_path):
    token = deploy / "secrets/token"
    server = start_server("--backend=cpu", f"--token-file={token}")
    service = yaml.safe_load((deploy / "compose.yaml").read_text())["services"]["loadtest"]
    words = [*service["entrypoint"], *service["command"][:-1], "--seconds=0.5", "--json"]
    line = [word.replace("$$", "$").replace("/tmp/", f"{tmp_path}/") for word in words]
    variables = {
        "CYTOMILL_SERVER": server.address,
        "CYTOMILL_CLIENT_TOKEN_FILE": str(token),
        "PATH": f"{BIN}:{os.environ['PATH']}",
    }
    printed = output_of(*line, env=environment(variables))
    report = json.loads(printed[printed.index("{") :])
    assert (report["ok"] > 0, report["errors"]) == (True, {})


def test_the_manifests_select_the_same_pods_and_the_server_takes_their_settings(start_server):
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
    del settings["CYTOMILL_TOKEN_FILE"]
    assert start_server(env=settings).health() == "SERVING"
    pause = int(container["lifecycle"]["preStop"]["exec"]["command"][1])
    assert (
        pause + int(settings["CYTOMILL_SHUTDOWN_SECONDS"])
        < pod["spec"]["terminationGracePeriodSeconds"]
    )
