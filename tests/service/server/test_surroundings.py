"""What the programs take from their surroundings: signals, proxies, cores and idle connections."""

import contextlib
import os
import shutil
import signal
import socket
import time
import urllib.parse

import grpc
import pytest

from harness import TIMEOUT, program, wait_until
from replicas import proxy


def test_idle_connections_do_not_block_the_metrics(start_server):
    server = start_server()
    port = urllib.parse.urlsplit(server.metrics_url).port
    with contextlib.ExitStack() as idle:
        for _ in range(100):
            idle.enter_context(socket.create_connection(("127.0.0.1", port), TIMEOUT))
        start = time.monotonic()
        assert server.metrics()["cytomill_queue_depth"] == 0
        # Prometheus's default patience for a scrape that comes every five seconds.
        assert time.monotonic() - start < 5


def test_sighup_reloads_tokens_and_certificates_and_keeps_the_old_if_the_new_are_bad(
    start_server, keys, tmp_path
):
    def install(**files):
        for name, source in files.items():
            shutil.copy(keys / source, tmp_path / name)

    def reload(**files):
        install(**files)
        lines = len(server.log_records)
        server.child.send_signal(signal.SIGHUP)
        said = wait_until(
            lambda: [r for r in server.log_records[lines:] if "tokens and" in r["message"]]
        )
        return said[0]["message"]

    def gets_in(authority, token):
        flags = f"--tls-ca={keys / authority}", f"--token-file={keys / token}"
        return program("cytomill", "status", "--server", server.address, *flags).returncode == 0

    install(cert="server.pem", key="server.key", tokens="second")
    flags = (
        f"--{flag}={tmp_path}/{name}"
        for flag, name in [("tls-cert", "cert"), ("tls-key", "key"), ("token-file", "tokens")]
    )
    server = start_server(
        *flags, credentials=grpc.ssl_channel_credentials((keys / "ca.pem").read_bytes())
    )
    assert "kept the old tokens and certificates: --tls-key" in reload(
        cert="stranger.pem", tokens="wrong"
    )
    assert "kept the old" in reload(key="stranger.key", tokens="empty")
    (tmp_path / "cut").write_text(
        (keys / "stranger.pem").read_text() + (keys / "other.pem").read_text()[:200]
    )
    assert "damaged certificate" in reload(cert=tmp_path / "cut", tokens="wrong")
    assert (gets_in("ca.pem", "second"), gets_in("ca.pem", "wrong")) == (True, False)
    assert "reloaded" in reload(cert="stranger.pem")
    assert [
        gets_in(*each)
        for each in [("other.pem", "wrong"), ("other.pem", "second"), ("ca.pem", "wrong")]
    ] == [True, False, False]
    assert server.health() == "SERVING"


@pytest.mark.parametrize("variable", ["http_proxy", "https_proxy", "grpc_proxy"])
def test_a_proxy_is_used_only_when_it_is_asked_for(start_server, variable):
    server = start_server()
    status = "cytomill", "status", "--server", server.address
    with proxy(server.address) as (url, asked):
        variables = {variable: url, "no_proxy": "", "no_grpc_proxy": ""}
        assert (program(*status, env=variables).returncode, asked) == (0, [])
        assert program(*status, "--proxy", url, env=variables).returncode == 0
        assert set(asked) == {server.address}


def test_it_counts_only_the_cores_that_it_may_use(start_server):
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])
    try:
        server = start_server()
    finally:
        os.sched_setaffinity(0, cores)
    assert server.metrics()['cytomill_lanes{backend="cpu"}'] == 1
