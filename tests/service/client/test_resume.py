"""`cytomill run` through a server's restart, a full queue, and its own interruption."""

import os

import pytest

from harness import TIMEOUT, program
from replicas import JOB, assert_complete, start_run, summary_rows, write_fields

FIELDS = 40


@pytest.fixture
def fields(tmp_path, patch_jpeg):
    return write_fields(tmp_path / "in", patch_jpeg, FIELDS)


def command(server, fields, *flags):
    return "run", fields, "--server", server.address, "--out", fields.parent / "out", *flags


@pytest.mark.parametrize("ending", ["kill", "terminate"])
def test_a_run_outlasts_a_restart_of_its_server(start_server, fields, tmp_path, ending):
    flags = f"--listen=unix:{tmp_path}/socket", "--streams=1", "--max-queue=8"
    server = start_server(*flags)
    run = start_run(server.address, fields)
    getattr(server.child, ending)()
    server.child.wait()
    second = start_server(*flags)
    assert run.wait(TIMEOUT) == 0
    assert second.metrics()['cytomill_requests_total{rpc="Process",status="OK"}'] > 0
    assert_complete(tmp_path / "out", FIELDS)


def test_a_run_gives_up_on_a_server_that_stays_away_and_then_resumes(
    start_server, fields, tmp_path
):
    server = start_server("--streams=1", "--max-queue=4")
    run = start_run(server.address, fields, "--reconnect-seconds=1")
    server.child.kill()
    assert run.wait(TIMEOUT) == 1
    done = sum(row["status"] == "ok" for row in summary_rows(tmp_path / "out"))
    assert 0 < done < FIELDS

    server = start_server()
    resumed = program("cytomill", *command(server, fields, JOB, "--skip-existing"))
    assert f"{done} skipped" in resumed.stdout
    assert server.metrics()['cytomill_requests_total{rpc="Process",status="OK"}'] == FIELDS - done
    assert_complete(tmp_path / "out", FIELDS)


def test_a_killed_run_resumes_and_clears_what_it_was_writing(start_server, fields, tmp_path):
    server, out = start_server("--streams=1"), tmp_path / "out"
    run = start_run(server.address, fields)
    run.kill()
    run.wait()
    (out / f".cytomill-{run.pid}-999.partial").write_text("half")
    of_another_run = out / f".cytomill-{os.getpid()}-0.partial"
    of_another_run.write_text("half")
    assert program("cytomill", *command(server, fields, JOB, "--skip-existing")).returncode == 0
    of_another_run.unlink()
    assert_complete(out, FIELDS)


def test_only_results_of_the_same_file_and_request_are_skipped(start_server, fields, tmp_path):
    server, out = start_server("--backend=cpu"), tmp_path / "out"

    def skipped(*flags):
        result = program("cytomill", *command(server, fields, "--skip-existing", *flags))
        assert result.returncode == 0, result.stderr
        return next((int(s.split()[0]) for s in result.stdout.splitlines() if "skipped" in s), 0)

    assert skipped(JOB) == 0
    first = summary_rows(out)
    assert skipped(JOB, "--backend=reference") == FIELDS
    assert summary_rows(out) == first
    (out / "0.labels.tif").unlink()
    (out / "1.result.csv").write_text("")
    for file in out.glob("[23].*"):
        file.unlink()
    os.utime(fields / "4.jpg", (1, 1))
    assert skipped(JOB) == FIELDS - 5
    assert_complete(out, FIELDS)
    assert skipped(JOB, "--geojson") == 0


def test_a_run_backs_off_from_a_busy_server_but_not_from_too_large_a_file(
    start_server, fields, tmp_path
):
    server = start_server("--max-queue-bytes=30MB", "--streams=1")
    assert program("cytomill", *command(server, fields, JOB)).returncode == 0
    assert (
        server.metrics()['cytomill_requests_total{rpc="Process",status="RESOURCE_EXHAUSTED"}'] > 0
    )
    assert_complete(tmp_path / "out", FIELDS)
    refused = program("cytomill", *command(server, fields, "--pipeline=resize scale=10"))
    assert refused.stderr.count("(--max-queue-bytes)") == FIELDS
    assert (
        server.metrics()['cytomill_requests_total{rpc="Process",status="INVALID_ARGUMENT"}']
        == FIELDS
    )
