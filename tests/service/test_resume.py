"""`cytomill run` through a server's restart, a full queue, and its own interruption."""

import csv
import json
import os
import subprocess

import pytest

from harness import BIN, TIMEOUT, environment, program, wait_until

FIELDS = 40
JOB = "--pipeline=gray|gaussian size=41|threshold|label as labels|measure\noutput labels,result"


@pytest.fixture
def fields(tmp_path, patch_jpeg):
    folder = tmp_path / "in"
    folder.mkdir()
    for number in range(FIELDS):
        (folder / f"{number}.jpg").write_bytes(patch_jpeg)
    return folder


def command(server, fields, *flags):
    return "run", fields, "--server", server.address, "--out", fields.parent / "out", *flags


def start_run(server, fields, *flags):
    """Returns once it has written some results."""
    line = [BIN / "cytomill", *command(server, fields, JOB, *flags)]
    child = subprocess.Popen(line, env=environment(), stdout=subprocess.DEVNULL)
    wait_until(lambda: list(fields.parent.glob("out/*.json")))
    return child


def rows(out):
    with (out / "summary.csv").open(newline="") as file:
        return [row | {"ms": ""} for row in csv.DictReader(file)]


def assert_complete(out):
    assert [row["status"] for row in rows(out)] == ["ok"] * FIELDS
    assert len(list(out.iterdir())) == 3 * FIELDS + 1
    for ending in (".labels.tif", ".result.csv"):
        assert len({(out / f"{n}{ending}").read_bytes() for n in range(FIELDS)}) == 1
    assert len({json.loads(file.read_text())["objects"] for file in out.glob("*.json")}) == 1


@pytest.mark.parametrize("ending", ["kill", "terminate"])
def test_a_run_outlasts_a_restart_of_its_server(start_server, fields, tmp_path, ending):
    flags = f"--listen=unix:{tmp_path}/socket", "--streams=1", "--max-queue=8"
    server = start_server(*flags)
    run = start_run(server, fields)
    getattr(server.child, ending)()
    server.child.wait()
    second = start_server(*flags)
    assert run.wait(TIMEOUT) == 0
    assert second.metrics()['cytomill_requests_total{rpc="Process",status="OK"}'] > 0
    assert_complete(tmp_path / "out")


def test_a_run_gives_up_on_a_server_that_stays_away_and_then_resumes(
    start_server, fields, tmp_path
):
    server = start_server("--streams=1", "--max-queue=4")
    run = start_run(server, fields, "--reconnect-seconds=1")
    server.child.kill()
    assert run.wait(TIMEOUT) == 1
    done = sum(row["status"] == "ok" for row in rows(tmp_path / "out"))
    assert 0 < done < FIELDS

    server = start_server()
    resumed = program("cytomill", *command(server, fields, JOB, "--skip-existing"))
    assert f"{done} skipped" in resumed.stdout
    assert server.metrics()['cytomill_requests_total{rpc="Process",status="OK"}'] == FIELDS - done
    assert_complete(tmp_path / "out")


def test_a_killed_run_resumes_and_clears_what_it_was_writing(start_server, fields, tmp_path):
    server, out = start_server("--streams=1"), tmp_path / "out"
    run = start_run(server, fields)
    run.kill()
    run.wait()
    (out / f".cytomill-{run.pid}-999.partial").write_text("half")
    of_another_run = out / f".cytomill-{os.getpid()}-0.partial"
    of_another_run.write_text("half")
    assert program("cytomill", *command(server, fields, JOB, "--skip-existing")).returncode == 0
    of_another_run.unlink()
    assert_complete(out)


def test_only_results_of_the_same_file_and_request_are_skipped(start_server, fields, tmp_path):
    server, out = start_server("--backend=cpu"), tmp_path / "out"

    def skipped(*flags):
        result = program("cytomill", *command(server, fields, "--skip-existing", *flags))
        assert result.returncode == 0, result.stderr
        return next((int(s.split()[0]) for s in result.stdout.splitlines() if "skipped" in s), 0)

    assert skipped(JOB) == 0
    first = rows(out)
    assert skipped(JOB, "--backend=reference") == FIELDS
    assert rows(out) == first
    (out / "0.labels.tif").unlink()
    (out / "1.result.csv").write_text("")
    (out / "2.json").write_text("{")
    (out / "3.json").write_text("[]")
    os.utime(fields / "4.jpg", (1, 1))
    assert skipped(JOB) == FIELDS - 5
    assert_complete(out)
    assert skipped(JOB, "--geojson") == 0


def test_a_run_backs_off_from_a_busy_server_but_not_from_too_large_a_file(
    start_server, fields, tmp_path
):
    server = start_server("--max-queue-bytes=30MB", "--streams=1")
    assert program("cytomill", *command(server, fields, JOB)).returncode == 0
    assert (
        server.metrics()['cytomill_requests_total{rpc="Process",status="RESOURCE_EXHAUSTED"}'] > 0
    )
    assert_complete(tmp_path / "out")
    refused = program("cytomill", *command(server, fields, "--pipeline=resize scale=10"))
    assert refused.stderr.count("(--max-queue-bytes)") == FIELDS
    assert (
        server.metrics()['cytomill_requests_total{rpc="Process",status="INVALID_ARGUMENT"}']
        == FIELDS
    )
