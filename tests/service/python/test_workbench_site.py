"""What cytomill-workbench lets in, and what it leaves behind."""

import http.client
import json
import subprocess
import urllib.parse
from pathlib import Path

import pytest

import workbench
from harness import TIMEOUT, environment, wait_until


def ask(url, path, body=None, **headers):
    """The path follows the URL's own. A header of None is left out."""
    _, host, own, *_ = urllib.parse.urlsplit(url)
    given = {
        name.replace("_", "-"): value
        for name, value in ({"Origin": f"http://{host}"} | headers).items()
        if value
    }
    connection = http.client.HTTPConnection(host, timeout=TIMEOUT)
    connection.request("GET" if body is None else "POST", own.rstrip("/") + path, body, given)
    with connection.getresponse() as response:
        return response.status, response.read(), response.headers


@pytest.fixture(scope="module")
def url(cpu_server):
    with workbench.serving(cpu_server.address) as started:
        yield started


def test_only_its_own_host_and_origin_get_an_answer(url):
    assert url.startswith("http://127.0.0.1:")
    assert "default-src 'self'" in ask(url, "/")[2]["Content-Security-Policy"]
    assert ask(url, "/api/describe", "{}")[0] == 200
    assert (
        ask(url, "/api/describe", "{}", Host="localhost:9", Origin="http://localhost:9")[0] == 200
    )
    for host in ("lab.example", "localhost.lab.example", "127.0.0.1.lab.example:80"):
        assert ask(url, "/", Host=host)[0] == 403
        assert ask(url, "/api/describe", "{}", Host=host, Origin=f"http://{host}")[0] == 403
    for origin in (None, "null", "http://lab.example", "http://127.0.0.1:9"):
        assert ask(url, "/api/describe", "{}", Origin=origin)[0] == 403


def test_nothing_is_answered_without_the_secret_in_its_address(url, cpu_server):
    site, secret = url.rstrip("/").rsplit("/", 1)
    with workbench.serving(cpu_server.address) as other:
        others_secret = other.split("/")[-2]
    assert len(secret) >= 32
    for guess in ("", f"/{others_secret}", f"/{secret[:-1]}"):
        assert ask(site + guess, "/")[0] == 403
        for action in ("describe", "upload", "run"):
            assert ask(site + guess, f"/api/{action}", "{}")[0] == 403


def test_the_secret_is_not_on_the_browsers_command_line(cpu_server, tmp_path):
    browser = tmp_path / "browser"
    browser.write_text(
        f'#!/bin/sh\necho "$1" >{tmp_path}/new && mv {tmp_path}/new {tmp_path}/opened'
    )
    browser.chmod(0o755)
    with workbench.serving(cpu_server.address, env={"BROWSER": str(browser)}, browser=True) as url:
        wait_until((tmp_path / "opened").exists)
        page = Path((tmp_path / "opened").read_text().strip().removeprefix("file://"))
        assert url in page.read_text()
        assert page.parent.stat().st_mode & 0o077 == 0


def test_it_serves_no_other_file_and_refuses_bad_questions(url):
    for path in ("/../site.py", "/%2e%2e/site.py", "//etc/passwd", "/api/describe"):
        assert ask(url, path)[0] == 404
    for body in ("", "[1]", "{}", '{"picture": []}', "[" * 100_000):
        assert ask(url, "/api/run", body)[0] == 400
    assert ask(url, "/api/open", '{"upload": "/etc/passwd"}')[0] == 410
    assert ask(url, "/api/run", "", Content_Length=str(2**21))[0] == 413


def test_it_keeps_a_few_uploads_and_none_once_it_ends(cpu_server, tmp_path):
    with workbench.serving(cpu_server.address, env={"TMPDIR": str(tmp_path)}) as url:
        for _ in range(9):
            assert ask(url, "/api/upload", b"bytes")[0] == 200
        assert len(list(tmp_path.glob("*/*"))) == 4
    assert not list(tmp_path.iterdir())


def test_it_reaches_a_server_with_tls_and_a_token(start_tls, keys):
    server = start_tls(f"--token-file={keys}/tokens")
    with workbench.serving(
        server.address, f"--tls-ca={keys}/ca.pem", f"--token-file={keys}/tokens"
    ) as url:
        assert json.loads(ask(url, "/api/describe", "{}")[1])["recipes"]
    with workbench.serving(server.address, env={"CYTOMILL_CLIENT_TLS_CA": f"{keys}/ca.pem"}) as url:
        assert "token" in json.loads(ask(url, "/api/describe", "{}")[1])["error"]


def test_a_port_in_use_or_a_missing_file_is_one_line(url, cpu_server):
    for flag, status in [
        (f"--port={urllib.parse.urlsplit(url).port}", 1),
        ("--token-file=none", 2),
    ]:
        command = [workbench.COMMAND, "--no-browser", f"--server={cpu_server.address}", flag]
        done = subprocess.run(
            command, capture_output=True, text=True, timeout=TIMEOUT, env=environment()
        )
        assert (done.returncode, len(done.stderr.splitlines())) == (status, 1)
