"""Starting, limits and stopping."""

import queue
import signal

import grpc
import numpy as np
import pytest

from harness import TIMEOUT, program, wait_until

# About a second of the reference's time.
SLOW_IMAGE = np.zeros((700, 700), np.uint16)
SLOW_JOB = "gaussian size=801 | gaussian size=801 | gaussian size=801 | gaussian size=801"
NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}


def send_slow_jobs(server, count):
    request = server.request(SLOW_IMAGE, SLOW_JOB)
    calls = [server.Process.future(request, timeout=TIMEOUT) for _ in range(count)]
    received = 'cytomill_bytes_total{direction="received"}'
    wait_until(lambda: server.metrics()[received] >= count * SLOW_IMAGE.nbytes)
    wait_until(lambda: server.metrics()['cytomill_busy_lanes{backend="reference"}'] > 0)
    return calls


def test_auto_says_what_it_chose_and_gpu_insists(start_server):
    assert (
        "back end cpu, with 3 lanes: "
        in start_server("--backend=auto", "--streams=3", env=NO_GPU).log
    )
    refused = program("cytomill-server", "--backend=gpu", env=NO_GPU)
    assert refused.returncode == 1
    assert "--backend gpu cannot be used" in refused.stderr


def test_flags_are_also_variables(start_server):
    variables = {
        "CYTOMILL_MAX_QUEUE": "7",
        "CYTOMILL_MAX_PIXELS": "5",
        "CYTOMILL_MAX_MESSAGE_BYTES": "1MiB",
    }
    server = start_server("--max-pixels=100", env=variables)
    limits = server.describe().limits
    assert (limits.max_queue, limits.max_pixels, limits.max_message_bytes) == (7, 100, 1 << 20)
    assert server.result(np.zeros((10, 10), np.uint8), "gray").shape == (10, 10)
    assert "the limit is 100 " in server.refusal(np.zeros((10, 11), np.uint8), "gray")
    assert "larger than max" in server.refusal(
        bytes(2 << 20), "gray", grpc.StatusCode.RESOURCE_EXHAUSTED
    )


@pytest.mark.parametrize(
    ("flags", "variables"),
    [
        (["--streams=0"], {}),
        (["--backend=tpu"], {}),
        (["--wrong"], {}),
        ([], {"CYTOMILL_STREAMS": "0"}),
    ],
)
def test_a_wrong_flag_is_one_line(flags, variables):
    result = program("cytomill-server", *flags, env=variables)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)


def test_a_port_is_never_shared(start_server):
    first = start_server()
    metrics = first.metrics_url.split("/")[2]
    for flags, message in [
        ([f"--listen={first.address}", "--metrics-listen=off"], "cannot listen on"),
        (["--listen=127.0.0.1:0", f"--metrics-listen={metrics}"], "cannot serve metrics on"),
        (["--listen=127.0.0.1", "--metrics-listen=off"], "takes HOST:PORT"),
        (["--listen=127.0.0.1:0", "--metrics-listen=0"], "takes HOST:PORT"),
    ]:
        second = program("cytomill-server", "--backend=reference", *flags)
        assert second.returncode != 0
        assert message in second.stderr
        assert second.stderr.count("\n") == 1


def test_a_full_queue_refuses_with_a_hint(start_server):
    server = start_server("--max-queue=2", "--streams=1")
    calls = send_slow_jobs(server, 2)
    wait_until(lambda: server.metrics()["cytomill_queue_depth"] == 1)
    refused = server.Process.future(server.request(SLOW_IMAGE, "gray"), timeout=TIMEOUT)
    assert refused.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
    assert int(dict(refused.trailing_metadata())["grpc-retry-pushback-ms"]) > 0
    assert [call.code() for call in calls] == [grpc.StatusCode.OK] * 2


def test_a_cancelled_request_is_not_run(start_server):
    server = start_server("--streams=1")
    calls = send_slow_jobs(server, 4)
    for call in calls:
        call.cancel()
    cancelled = 'cytomill_requests_total{rpc="Process",status="CANCELLED"}'
    wait_until(lambda: server.metrics().get(cancelled) == 4)
    assert server.stop() == 0


def test_sigterm_finishes_what_was_accepted(start_server):
    server = start_server("--streams=1")
    to_stream = queue.Queue()
    stream = server.ProcessStream(iter(to_stream.get, None), timeout=TIMEOUT)
    calls = send_slow_jobs(server, 2)
    to_stream.put(server.request(SLOW_IMAGE, "gray", id="streamed"))
    wait_until(lambda: server.metrics()["cytomill_queue_depth"] == 2)

    server.child.send_signal(signal.SIGTERM)
    wait_until(lambda: server.health() == "NOT_SERVING")
    late = server.request(SLOW_IMAGE[:1], "gray")
    assert server.Process.future(late, timeout=TIMEOUT).code() == grpc.StatusCode.UNAVAILABLE
    assert [call.code() for call in calls] == [grpc.StatusCode.OK] * 2
    assert next(stream).images[0].width == 700
    assert stream.code() == grpc.StatusCode.UNAVAILABLE
    to_stream.put(None)
    assert server.child.wait(TIMEOUT) == 0


def test_shutdown_has_a_limit(start_server):
    server = start_server("--streams=1", "--shutdown-seconds=0")
    calls = send_slow_jobs(server, 20)
    server.child.terminate()
    assert server.child.wait(TIMEOUT) == 1
    assert any(call.code() != grpc.StatusCode.OK for call in calls)
