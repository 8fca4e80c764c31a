"""Arriving messages are counted, bounded and timed, so that no client can hold the server up."""

import contextlib
import itertools
import re
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import numpy as np
import pytest

import slides
from harness import BIN, TIMEOUT, TOKEN, environment, wait_until
from http2 import Call
from images import noise
from replicas import answered

MIB = 1 << 20
PIXEL = np.ones((1, 1), np.uint8)


def peak_bytes(server):
    status = Path(f"/proc/{server.child.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024


def counted_bytes(server):
    return server.metrics()["cytomill_queue_bytes"]


def last_error(server):
    return wait_until(lambda: [each["error"] for each in server.log_records if "error" in each])[-1]


@pytest.mark.parametrize("method", ["Process", "ProcessStream", "ProcessSlide", "Describe"])
def test_a_call_with_no_token_is_refused_before_its_message_is_read(start_server, keys, method):
    server = start_server(f"--token-file={keys}/tokens")
    before = peak_bytes(server)
    with contextlib.ExitStack() as calls:
        for _ in range(5):
            assert (
                calls.enter_context(Call(server, method)).send_part(500 * MIB, 400 * MIB) < 20 * MIB
            )
        assert answered(server, method, "UNAUTHENTICATED") == 5
        assert "needs a token" in last_error(server)
        assert peak_bytes(server) - before < 50 * MIB


def test_the_health_service_cannot_be_used_to_hold_memory(start_server, keys):
    server = start_server(f"--token-file={keys}/tokens")
    with Call(server, "Check", service="grpc.health.v1.Health") as call:
        assert call.send_part(500 * MIB, 400 * MIB) < 200 * MIB
    assert server.health() == "SERVING"


@pytest.mark.parametrize("method", ["Process", "ProcessStream", "ProcessSlide"])
def test_a_stalled_message_is_counted_and_then_dropped(start_server, keys, method):
    server = start_server(f"--token-file={keys}/tokens", "--upload-seconds=2")
    with Call(server, method, TOKEN) as call:
        assert call.send_part(200 * MIB, 100 * MIB) == 100 * MIB
        wait_until(lambda: 90 * MIB < counted_bytes(server) < 110 * MIB)
        call.wait()
        assert "the upload stalled" in last_error(server)
        wait_until(lambda: counted_bytes(server) == 0)
    assert answered(server, method, "CANCELLED") == 1


@pytest.mark.parametrize("method", ["Process", "ProcessStream", "ProcessSlide"])
def test_a_message_is_not_read_far_past_the_limit(start_server, method):
    server = start_server("--max-message-bytes=100MiB")
    with Call(server, method) as call:
        sent = call.send_part(3000 * MIB, 1000 * MIB)
        assert call.has_ended
        assert sent < 250 * MIB
        # Current gRPC refuses the message itself, at once, by the length that it declares.
        if sent > 20 * MIB:
            assert "(--max-message-bytes)" in last_error(server)
            assert answered(server, method, "RESOURCE_EXHAUSTED") == 1


def test_uploads_share_the_budget_and_leave_room_for_work(start_server):
    server = start_server("--max-queue-bytes=400MiB")
    with contextlib.ExitStack() as calls:
        for _ in range(8):
            calls.enter_context(Call(server)).send_part(200 * MIB, 90 * MIB)
            wait_until(lambda: counted_bytes(server) <= 200 * MIB)
        wait_until(lambda: answered(server, status="RESOURCE_EXHAUSTED") == 6)
        assert "uploads fill its memory" in last_error(server)
        assert server.result(noise((2000, 2000), np.uint8), "invert").shape == (2000, 2000)


def test_a_slow_message_that_keeps_coming_and_an_idle_stream_are_kept(start_server):
    server = start_server("--upload-seconds=1")

    def requests():
        yield server.request(PIXEL, "invert")
        time.sleep(2.5)
        yield server.request(PIXEL, "invert")

    replies = server.ProcessStream(requests(), timeout=TIMEOUT)
    with Call(server) as call:
        for _ in range(25):
            call.send_part(MIB, 4096)
            time.sleep(0.1)
        assert not call.has_ended
    assert [reply.HasField("error") for reply in replies] == [False, False]


def test_a_full_queue_refuses_a_request_before_it_has_arrived(start_server):
    server = start_server("--max-queue=1")
    slow = server.Process.future(
        server.request(noise((3000, 3000), np.uint8), "mean iterations=99")
    )
    wait_until(lambda: server.metrics()['cytomill_busy_lanes{backend="reference"}'])
    with Call(server) as call:
        call.wait()
    assert "(--max-queue)" in last_error(server)
    slow.cancel()


@pytest.fixture
def squat():
    """Starts a slide that claims a length, and sends a few bytes now and then, or none."""
    released = threading.Event()

    def start(server, claimed, trickles=False):
        def requests():
            yield next(slides.messages(server, b"", "stats", file_bytes=claimed))
            while not released.wait(0.1):
                if trickles:
                    yield server.api.SlideRequest(chunk=b"x" * 100)

        call = slides.call(server, requests())
        call.initial_metadata()
        return call

    yield start
    released.set()


def test_a_length_that_is_only_claimed_holds_no_room(start_server, squat, tmp_path):
    server = start_server("--spool-bytes=20MB", f"--spool-dir={tmp_path}")
    squatter = squat(server, 20_000_000)
    assert server.metrics()["cytomill_spool_bytes"] == 0
    assert slides.pixels(server, slides.tiled(PIXEL)).all()
    assert squatter.is_active()


def test_uploads_that_trickle_lose_their_places_and_a_run_says_that_it_waits(
    start_server, squat, tmp_path
):
    server = start_server("--upload-seconds=4", f"--spool-dir={tmp_path}")
    squatters = [squat(server, MIB, trickles=True) for _ in range(4)]
    (tmp_path / "a.tif").write_bytes(slides.tiled(PIXEL))
    line = [
        "run",
        "a.tif",
        "--pipeline=invert",
        "--tile=16",
        "--out=out",
        "--server",
        server.address,
    ]
    done = subprocess.run(
        [BIN / "cytomill", *line],
        cwd=tmp_path,
        env=environment(),
        capture_output=True,
        text=True,
        timeout=TIMEOUT,
        check=True,
    )
    assert done.stderr.startswith("waiting, because the server is busy: it takes 4 slides")
    for call in squatters:
        assert call.code() == grpc.StatusCode.CANCELLED
        assert "behind a rate of 131072 bytes a second" in call.details()


@pytest.mark.parametrize("spare", [1.1, 1.6, 2.5])
def test_slides_that_contend_for_a_small_spool_all_finish(start_server, tmp_path, spare):
    file, text = slides.tiled(noise((700, 700), np.uint8)), "threshold | label | measure"
    alone = start_server("--backend=cpu", f"--spool-dir={tmp_path}")

    def is_enough(quota):
        server = start_server("--backend=cpu", f"--spool-dir={tmp_path}", f"--spool-bytes={quota}")
        try:
            slides.process(server, file, text, tile=128)
        except grpc.RpcError:
            return False
        return True

    need = next(filter(is_enough, (int(len(file) * 1.5**n) for n in itertools.count(2))))
    server = start_server(
        "--backend=cpu", f"--spool-dir={tmp_path}", f"--spool-bytes={int(spare * need)}"
    )
    invited = threading.Barrier(4)

    def rows_of_a_slide(_):
        def requests():
            messages = slides.messages(server, file, text, tile=128)
            yield next(messages)
            wait_until(lambda: server.metrics()["cytomill_slides"] == 4)
            invited.wait(TIMEOUT)
            yield from messages

        return list(slides.call(server, requests()))[-1].summary.values

    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(rows_of_a_slide, range(4)))
    assert found == [slides.process(alone, file, text, tile=128).summary.values] * 4
