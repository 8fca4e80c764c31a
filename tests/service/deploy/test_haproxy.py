"""deploy/haproxy.cfg, in real HAProxy, before two real servers."""

import contextlib
import csv
import json
import types
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest
import tifffile

import cytomill
from harness import TIMEOUT, program, wait_until
from replicas import answered, assert_complete, free_port, start_run, write_fields
from services import DEPLOY, copy_of_deploy, output_of, page_at, running

FIELDS = 80


@contextlib.contextmanager
def balancer_of(first, second, **more):
    address, stats = (f"127.0.0.1:{free_port()}" for _ in range(2))
    variables = {
        "CYTOMILL_BALANCER": address,
        "CYTOMILL_BALANCER_STATS": stats,
        "CYTOMILL_NODE_1": first.address,
        "CYTOMILL_NODE_2": second.address,
        **more,
    }

    def checks():
        rows = csv.DictReader((page_at(f"http://{stats}/;csv") or "").splitlines())
        return [(r["status"], r["check_status"]) for r in rows if r["svname"].startswith("node")]

    with running("haproxy", "-db", "-f", DEPLOY / "haproxy.cfg", env=variables):
        wait_until(lambda: checks() == [("UP", "L7OK")] * 2)
        yield types.SimpleNamespace(address=address, checks=checks)


@pytest.mark.parametrize("rpc", ["Process", "ProcessSlide"])
@pytest.mark.parametrize("ending", ["kill", "terminate"])
def test_both_get_work_and_losing_one_loses_no_image(
    start_server, patch_jpeg, tmp_path, ending, rpc
):
    going, staying = (start_server("--streams=1", "--max-queue=16") for _ in range(2))
    fields = write_fields(tmp_path / "in", patch_jpeg, FIELDS)
    flags = ("--tile=128", "--slides-at-once=4") if rpc == "ProcessSlide" else ()
    with balancer_of(going, staying) as balancer:
        run = start_run(balancer.address, fields, *flags)
        wait_until(lambda: min(answered(going, rpc), answered(staying, rpc)) >= 3)
        getattr(going.child, ending)()
        assert run.poll() is None
        assert run.wait(TIMEOUT) == 0
    assert_complete(tmp_path / "out", FIELDS)


def test_with_the_deployments_certificates_both_sides_use_tls(start_server, patch_jpeg, tmp_path):
    deploy = copy_of_deploy(tmp_path)
    output_of(deploy / "make-secrets")
    tls, token = deploy / "secrets/tls", f"--token-file={deploy}/secrets/token"
    flags = f"--tls-cert={tls}/node.pem", f"--tls-key={tls}/node.key", token, "--max-queue=16"
    trusted = grpc.ssl_channel_credentials((tls / "ca.pem").read_bytes())
    going, staying = (start_server(*flags, "--streams=1", credentials=trusted) for _ in range(2))
    fields = write_fields(tmp_path / "in", patch_jpeg, FIELDS)
    with balancer_of(going, staying, CYTOMILL_TLS=str(tls)) as balancer:
        assert program("cytomill", "status", "--server", balancer.address, token).returncode == 1
        run = start_run(balancer.address, fields, token, f"--tls-ca={tls}/ca.pem")
        wait_until(lambda: min(answered(going), answered(staying)) >= 3)
        going.child.kill()
        assert run.wait(TIMEOUT) == 0
    assert_complete(tmp_path / "out", FIELDS)


def test_a_busy_server_is_heard_through_it(start_server, smear_path):
    servers = [start_server("--max-queue=1") for _ in range(2)]
    load = "--pipeline=gaussian size=9", "--concurrency=8", "--seconds=1", "--warmup=0", "--json"
    with balancer_of(*servers) as balancer:
        done = program("cytomill-loadtest", smear_path, "--server", balancer.address, *load)
    assert json.loads(done.stdout)["errors"].keys() == {"RESOURCE_EXHAUSTED"}


def test_one_connection_is_balanced_by_request(start_server, smear_path):
    servers = start_server(), start_server()
    load = "--pipeline=gray", "--connections=1", "--concurrency=4", "--seconds=1", "--warmup=0"
    with balancer_of(*servers) as balancer:
        done = program("cytomill-loadtest", smear_path, "--server", balancer.address, *load)
    assert done.returncode == 0, done.stderr
    assert all(answered(server) for server in servers)


def test_it_follows_health_while_the_port_is_still_open(start_server):
    going = start_server("--backend=gpu", name="cytomill-faulty-server")
    staying = start_server()
    with balancer_of(going, staying) as balancer:
        # The pretend GPUs sleep at each step for this width.
        slow = going.request(np.zeros((4, 105), np.uint8), " | ".join(["sobel"] * 250))
        call = going.Process.future(slow)
        wait_until(lambda: going.metrics()['cytomill_busy_lanes{backend="gpu"}'])
        going.child.terminate()
        wait_until(lambda: balancer.checks()[0][0] == "DOWN")
        assert balancer.checks() == [("DOWN", "L7RSP"), ("UP", "L7OK")]
        call.cancel()
        going.child.wait(TIMEOUT)
        start_server(f"--listen={going.address}")
        wait_until(lambda: balancer.checks()[0] == ("UP", "L7OK"))


def test_tokens_large_files_and_refusals_pass_through(start_server, keys, tmp_path):
    servers = [start_server(f"--token-file={keys}/tokens", "--spool-bytes=1MB") for _ in range(2)]
    noise = np.random.default_rng(1).integers(0, 256, (3000, 3000), np.uint8)
    tifffile.imwrite(tmp_path / "noise.tif", noise)
    with balancer_of(*servers) as balancer:
        line = "run", tmp_path / "noise.tif", "--pipeline=invert", "--encoding=tiff"
        line += "--server", balancer.address, "--out", tmp_path / "out"
        assert "--token-file" in program("cytomill", *line).stderr
        line += (f"--token-file={keys}/tokens",)
        assert program("cytomill", *line).returncode == 0
        # The server refuses this one before the call's request has ended.
        assert "--spool-bytes" in program("cytomill", *line, "--tile=256").stderr
    assert (tifffile.imread(tmp_path / "out/noise.result.tif") == 255 - noise).all()


def test_python_hears_why_a_slide_is_refused(start_server):
    servers = [start_server("--spool-bytes=1MB") for _ in range(2)]
    with balancer_of(*servers) as balancer, cytomill.Client(balancer.address) as client:
        for _ in range(20):
            with pytest.raises(cytomill.InvalidRequest, match="--spool-bytes") as refused:
                client.run(np.zeros((3000, 3000), np.uint8), pipeline="invert", tile=256)
            assert refused.value.limit == "spool-bytes"


def test_python_sends_a_slide_again_when_its_reply_is_cut_short(start_server):
    servers = [start_server("--backend=gpu", name="cytomill-faulty-server") for _ in range(2)]
    # The pretend GPUs sleep at each step for this width.
    slow = np.zeros((4, 105), np.uint8)

    def busy():
        return [each for each in servers if each.metrics()['cytomill_busy_lanes{backend="gpu"}']]

    with (
        balancer_of(*servers) as balancer,
        cytomill.Client(balancer.address) as client,
        ThreadPoolExecutor() as pool,
    ):
        call = pool.submit(client.run, slow, pipeline=" | ".join(["sobel"] * 100), tile=200)
        wait_until(busy)
        (going,) = busy()
        going.child.kill()
        assert call.result(TIMEOUT)["result"].shape == slow.shape
    servers.remove(going)
    wait_until(lambda: answered(servers[0], "ProcessSlide") == 1)
