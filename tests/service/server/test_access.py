"""TLS, mutual TLS and tokens, in the server and in each command."""

import json

import grpc
import numpy as np
import pytest

from harness import SECOND_TOKEN, TIMEOUT, TOKEN, WRONG_TOKEN, program

IMAGE = np.zeros((4, 4), np.uint8)


@pytest.fixture
def commands(keys, tmp_path, patch_jpeg):
    """Runs every command with the same flags, and gives the set of their exit statuses."""
    field = tmp_path / "field.jpg"
    field.write_bytes(patch_jpeg)
    work = field, "--pipeline=gray"

    def run(server, *flags, env=None):
        lines = [
            ("cytomill", "status"),
            ("cytomill", "steps"),
            ("cytomill", "recipes"),
            ("cytomill", "run", *work, "--out", tmp_path / "out"),
            ("cytomill-loadtest", *work, "--concurrency=1", "--seconds=0.05", "--warmup=0"),
        ]
        results = [
            program(*line, "--server", server.address, *flags, cwd=keys, env=env) for line in lines
        ]
        for result in results:
            assert not any(t in result.stdout + result.stderr for t in (TOKEN, WRONG_TOKEN))
        return {result.returncode for result in results}

    return run


def test_tls_needs_a_trusted_certificate_with_the_right_name(start_tls, commands):
    server = start_tls()
    assert commands(server, "--tls-ca=ca.pem") == {0}
    assert commands(server, "--tls-ca=ca.pem", "--tls-server-name=server.test") == {0}
    assert commands(server, "--tls-ca=ca.pem", "--tls-server-name=client.test") == {1}
    assert commands(server, "--tls-ca=other.pem") == {1}
    assert commands(server, "--tls") == {1}
    assert commands(server) == {1}


def test_mutual_tls_admits_only_its_authoritys_clients(start_tls, commands, keys):
    server = start_tls(f"--tls-client-ca={keys}/ca.pem")
    trust = "--tls-ca=ca.pem"
    assert commands(server, trust, "--tls-cert=client.pem", "--tls-key=client.key") == {0}
    assert commands(server, trust, "--tls-cert=stranger.pem", "--tls-key=stranger.key") == {1}
    assert commands(server, trust) == {1}


def test_tokens_work_from_flags_and_variables_and_are_never_logged(start_tls, commands, keys):
    server = start_tls(f"--token-file={keys}/tokens", "--log-level=debug")
    trust = {"CYTOMILL_CLIENT_TLS_CA": "ca.pem"}
    assert commands(server, "--token-file=tokens", env=trust) == {0}
    assert commands(server, env=trust | {"CYTOMILL_CLIENT_TOKEN_FILE": "second"}) == {0}
    assert commands(server, "--token-file=wrong", env=trust) == {1}
    assert commands(server, env=trust) == {1}
    metrics = json.dumps(server.metrics())
    assert server.stop() == 0
    assert "UNAUTHENTICATED" in server.log
    assert not any(token in server.log + metrics for token in (TOKEN, SECOND_TOKEN, WRONG_TOKEN))


def test_every_rpc_but_health_needs_the_whole_token(start_server, keys):
    server = start_server(f"--token-file={keys}/tokens")
    request = server.request(IMAGE, "invert")

    def codes(header):
        options = {"metadata": header and [("authorization", header)], "timeout": TIMEOUT}
        stream = server.ProcessStream(iter([]), **options)
        return {
            server.Process.future(request, **options).code(),
            server.Describe.future(server.api.DescribeRequest(), **options).code(),
            stream.code(),
        }

    assert codes(f"Bearer {TOKEN}") == codes(f"bearer {SECOND_TOKEN}") == {grpc.StatusCode.OK}
    for header in (
        None,
        TOKEN,
        "Bearer ",
        f"Bearer {TOKEN[:-1]}",
        f"Bearer {TOKEN}0",
        "Bearer # Lab",
    ):
        assert codes(header) == {grpc.StatusCode.UNAUTHENTICATED}, header
    assert server.health() == "SERVING"


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--token-file=", "--token-file"),
        ("--token-file=absent", "absent"),
        ("--token-file=empty", "holds no token"),
        ("--token-file=utf16", "saved as UTF-8"),
        ("--tls-cert=server.pem", "must be given together"),
        ("--tls-cert=tokens --tls-key=server.key", "not a PEM file"),
        ("--tls-cert=server.key --tls-key=server.pem", "holds no"),
    ],
)
def test_a_wrong_file_is_one_line_in_the_server_and_the_client(keys, tmp_path, flags, cause):
    socket = f"unix:{tmp_path}/socket"
    server = "cytomill-server", f"--listen={socket}", "--metrics-listen=off"
    for command in (server, ("cytomill", "status", f"--server={socket}")):
        words = [word for flag in flags.split() for word in flag.split("=")]
        result = program(*command, *words, cwd=keys)
        assert (result.returncode, result.stderr.count("\n")) == (2, 1), result.stderr
        assert cause in result.stderr


def test_a_private_server_ignores_the_variables_of_a_real_one(keys):
    variables = {
        "CYTOMILL_TOKEN_FILE": f"{keys}/tokens",
        "CYTOMILL_TLS_CERT": f"{keys}/server.pem",
        "CYTOMILL_TLS_KEY": f"{keys}/server.key",
        "CYTOMILL_CLIENT_TLS_CA": f"{keys}/ca.pem",
    }
    assert "bacilli" in program("cytomill", "recipes", env=variables).stdout
