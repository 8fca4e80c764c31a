"""The commands, on several addresses or on a name that has several."""

import json
import subprocess

import numpy as np
import pytest

from harness import BIN, TIMEOUT, environment, program, wait_until
from replicas import (
    answered,
    assert_complete,
    free_port,
    name_server,
    start_run,
    write_fields,
)

FIELDS = 60
SMALL = "--streams=1", "--max-queue=8"
# A port that falls free on 127.0.0.1 may go to the server of a test that runs beside this one.
QUIET_HOST = "127.0.0.3"
# The pretend GPUs sleep at each step for this width.
SLEEPY = np.zeros((4, 105), np.uint8)


@pytest.fixture
def fields(tmp_path, patch_jpeg):
    return write_fields(tmp_path / "in", patch_jpeg, FIELDS)


@pytest.fixture
def start_load(fields):
    started = []

    def start(address, seconds=TIMEOUT):
        flags = "--pipeline=gray", "--rate=50", "--connections=2", "--warmup=0", "--json"
        line = [BIN / "cytomill-loadtest", fields / "0.jpg", "--server", address, *flags]
        line.append(f"--seconds={seconds}")
        started.append(subprocess.Popen(line, env=environment(), stdout=subprocess.PIPE))
        return started[-1]

    yield start
    for child in started:
        child.kill()
        child.communicate()


@pytest.mark.parametrize("form", ["{},{}", " {} , {}, ", "{}\r\n{}\r\n"])
def test_a_run_shares_its_files_evenly_however_the_list_is_typed(start_server, fields, form):
    servers = start_server(), start_server()
    assert start_run(form.format(*(s.address for s in servers)), fields).wait(TIMEOUT) == 0
    assert_complete(fields.parent / "out", FIELDS)
    assert all(answered(server) >= FIELDS / 3 for server in servers)


def test_a_list_with_no_address_is_a_wrong_command():
    refused = program("cytomill", "status", "--server", " , ")
    assert (refused.returncode, "holds no address" in refused.stderr) == (2, True)


def test_a_socket_may_have_a_space_in_its_path(start_server, tmp_path):
    server = start_server(f"--listen=unix:{tmp_path}/a b")
    assert program("cytomill", "status", "--server", server.address).returncode == 0


@pytest.mark.parametrize("flags", [(), ("--tile=128",)], ids=["fields", "slides"])
@pytest.mark.parametrize("ending", ["kill", "terminate"])
def test_a_run_loses_nothing_when_a_server_goes(start_server, fields, ending, flags):
    going, staying = start_server(f"--listen={QUIET_HOST}:0", *SMALL), start_server(*SMALL)
    absent = f"{QUIET_HOST}:{free_port()}"
    addresses = f"{absent},{going.address},{staying.address}"
    run = start_run(addresses, fields, "--reconnect-seconds=0", "--slides-at-once=2", *flags)
    wait_until(lambda: answered(going) + answered(going, "ProcessSlide"))
    getattr(going.child, ending)()
    assert run.poll() is None
    assert run.wait(TIMEOUT) == 0
    assert_complete(fields.parent / "out", FIELDS)


@pytest.mark.parametrize(("count", "flags"), [(2, ()), (3, ("--slides-at-once=3",))])
def test_slides_go_to_several_servers_at_once(start_server, fields, tmp_path, count, flags):
    servers = start_server(), start_server()
    endless = "--pipeline=" + "|".join(["gaussian size=801"] * 50)
    line = "run", fields, endless, "--tile=64", "--out", tmp_path / "out", *flags
    addresses = ",".join(server.address for server in servers)
    run = subprocess.Popen([BIN / "cytomill", *line, "--server", addresses], env=environment())
    try:
        wait_until(lambda: sum(s.metrics()["cytomill_slides"] for s in servers) == count)
        assert all(server.metrics()["cytomill_slides"] for server in servers)
    finally:
        run.kill()
        run.wait()


def test_a_server_that_comes_back_gets_work_again(start_server, start_load):
    going, staying = start_server(f"--listen={QUIET_HOST}:0"), start_server()
    start_load(f"{going.address},{staying.address}")
    wait_until(lambda: answered(going))
    going.stop()
    before = answered(staying)
    wait_until(lambda: answered(staying) > before + 20)
    returned = start_server(f"--listen={going.address}")
    wait_until(lambda: answered(returned))


def test_a_run_spreads_over_a_name_and_outlasts_one_of_its_servers(start_server, fields):
    port, hosts = free_port(), ["127.0.0.1", "127.0.0.2"]
    going, staying = (start_server(f"--listen={host}:{port}", *SMALL) for host in hosts)
    with name_server(hosts) as name:
        run = start_run(f"{name}:{port}", fields)
        wait_until(lambda: answered(going) and answered(staying))
        going.child.kill()
        assert run.wait(TIMEOUT) == 0
    assert_complete(fields.parent / "out", FIELDS)


def test_clients_find_a_new_replica_when_they_are_told_to_reconnect(start_server, start_load):
    port, hosts = free_port(), ["127.0.0.1"]
    first = start_server(f"--listen=127.0.0.1:{port}", "--connection-seconds=1")
    with name_server(hosts) as name:
        start_load(f"{name}:{port}")
        wait_until(lambda: answered(first) > 10)
        second = start_server(f"--listen=127.0.0.2:{port}")
        hosts.append("127.0.0.2")
        wait_until(lambda: answered(second))


def test_reconnecting_costs_no_request(start_server, start_load):
    server = start_server("--connection-seconds=1", "--backend=gpu", name="cytomill-faulty-server")
    load = start_load(server.address, seconds=3)
    assert server.process(SLEEPY, " | ".join(["sobel"] * 50)).images
    report = json.loads(load.communicate(timeout=TIMEOUT)[0])
    assert (report["ok"], report["errors"]) == (150, {})


def test_status_shows_each_server_and_health_needs_no_token(start_server, keys):
    servers = [start_server(f"--token-file={keys}/tokens") for _ in range(2)]
    both = "--server", ",".join(server.address for server in servers)
    assert program("cytomill", "status", *both).returncode == 1
    full = program("cytomill", "status", *both, f"--token-file={keys}/tokens")
    assert (full.returncode, full.stdout.count("max_queue ")) == (0, 2)
    health = program("cytomill", "status", "--health", *both)
    assert (health.returncode, health.stdout) == (
        0,
        "".join(f"{server.address}: SERVING\n" for server in servers),
    )
    servers[0].stop()
    health = program("cytomill", "status", "--health", *both)
    assert (health.returncode, health.stdout) == (1, f"{servers[1].address}: SERVING\n")
    assert f"no server answers at {servers[0].address}," in health.stderr


def test_status_says_that_a_server_is_shutting_down(start_server):
    server = start_server("--backend=gpu", name="cytomill-faulty-server")
    call = server.Process.future(server.request(SLEEPY, " | ".join(["sobel"] * 250)))
    wait_until(lambda: server.metrics()['cytomill_busy_lanes{backend="gpu"}'])
    server.child.terminate()
    wait_until(lambda: server.health() == "NOT_SERVING")
    status = program("cytomill", "status", "--server", server.address)
    assert (status.returncode, status.stdout) == (1, f"{server.address}: NOT_SERVING\n")
    call.cancel()
