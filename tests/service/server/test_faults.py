"""Faults in a real server, mostly on the pretend GPUs of faulty_server.cpp."""

import functools
import itertools
import queue
import threading

import grpc
import numpy as np
import pytest
from grpc import StatusCode
from PIL import Image

from harness import TIMEOUT, as_array, program, wait_until
from images import assert_same, noise, saved

# The widths of images.
SOUND, NO_MEMORY, BAD_DECODE, BAD_LAUNCH, POISON, SLOW = range(100, 106)
STREAMED = 'cytomill_requests_total{rpc="ProcessStream",status="OK"}'


@pytest.fixture
def start_faulty(start_server):
    return functools.partial(start_server, "--backend=gpu", name="cytomill-faulty-server")


def picture(width):
    return noise((16, width), np.uint8)


def send(server, width, text="invert", timeout=TIMEOUT):
    return server.Process.future(server.request(picture(width), text), timeout=timeout)


def test_a_failed_allocation_or_launch_fails_its_request_alone(start_faulty):
    server = start_faulty()
    calls = [(w, send(server, w)) for w in [SOUND, NO_MEMORY, SOUND, BAD_LAUNCH] * 20]
    for width, call in calls:
        if width == SOUND:
            assert_same(as_array(call.result().images[0]), 255 - picture(SOUND))
        elif width == NO_MEMORY:
            assert call.code() == StatusCode.RESOURCE_EXHAUSTED
            assert dict(call.trailing_metadata())["grpc-retry-pushback-ms"] == "-1"
        else:
            assert (call.code(), call.details()) == (StatusCode.INTERNAL, "injected: launch")
    assert server.health() == "SERVING"
    assert server.stop() == 0


@pytest.mark.parametrize("server", ["gpu"], indirect=True)
def test_a_real_devices_memory_runs_out_for_one_request_alone(server, start_server, patch_jpeg):
    small = start_server("--backend=gpu", "--devices=0", "--gpu-memory=256MiB")
    expected = server.process(patch_jpeg, "gray | canny").images[0].data
    # One that never fits, and one that fits only with the GPU to itself.
    huge, large = (f"resize width={n} height={n} | gaussian | stats" for n in (9000, 4500))
    jobs = ["gray | canny", huge, "gray | canny", large] * 15
    calls = [small.Process.future(small.request(patch_jpeg, job), timeout=TIMEOUT) for job in jobs]
    for job, call in zip(jobs, calls, strict=True):
        assert call.code() == (StatusCode.RESOURCE_EXHAUSTED if job == huge else StatusCode.OK)
        assert job in (huge, large) or call.result().images[0].data == expected
    assert small.stop() == 0


def test_a_failed_decoder_carries_on(start_faulty):
    server = start_faulty()
    bad, good = (saved(Image.fromarray(picture(w)), "JPEG") for w in (BAD_DECODE, SOUND))
    for _ in range(10):
        assert server.refusal(bad, "invert", StatusCode.INTERNAL) == "injected: decode"
        assert server.process(good, "invert").inputs[0].decoder == "batched"


def test_a_poisoned_context_fails_the_calls_in_flight_and_ends_the_server(start_faulty):
    server = start_faulty("--streams=2")
    long_job = "sobel|" * 200
    to_stream = queue.Queue()
    stream = server.ProcessStream(iter(to_stream.get, None), timeout=TIMEOUT)
    to_stream.put(server.request(picture(SLOW), long_job))
    calls = [send(server, SLOW, long_job) for _ in range(2)]
    wait_until(lambda: server.metrics()['cytomill_busy_lanes{backend="gpu"}'] == 3)
    calls.append(send(server, POISON))
    assert [call.code() for call in calls] == [StatusCode.UNAVAILABLE] * 3
    assert next(stream).error.code == StatusCode.UNAVAILABLE.value[0]
    to_stream.put(None)
    assert server.child.wait(TIMEOUT) == 3
    assert "injected: poison" in server.log


def test_every_device_gets_work_unless_some_are_chosen(start_faulty):
    for flags, devices in [((), [0, 1]), (("--devices=1",), [1])]:
        server = start_faulty("--streams=1", *flags)
        gpu, *others = server.describe().backends
        assert [backend.name for backend in others] == ["cpu", "reference"]
        assert ([device.index for device in gpu.devices], gpu.lanes) == (devices, len(devices))
        calls = [send(server, SLOW) for _ in range(10)]
        assert len({call.result().stages[2].worker for call in calls}) == len(devices)
    absent = program("cytomill-faulty-server", "--devices=0,2")
    assert (absent.returncode, absent.stderr.count("\n")) == (1, 1)
    assert "--devices cannot be used" in absent.stderr


def test_an_expired_request_stops_at_its_next_stage(start_faulty):
    server = start_faulty("--devices=0", "--streams=1")
    assert send(server, SLOW, "sobel|" * 200, timeout=0.5).code() == StatusCode.DEADLINE_EXCEEDED
    expired = 'cytomill_requests_total{rpc="Process",status="DEADLINE_EXCEEDED"}'
    wait_until(lambda: server.metrics().get(expired) == 1)
    assert server.metrics().get('cytomill_requests_total{rpc="Process",status="OK"}', 0) == 0


def test_a_greedy_stream_leaves_room_and_turns_for_others(start_faulty):
    server = start_faulty("--devices=0", "--streams=1", "--max-queue=40")
    endless = itertools.repeat(server.request(picture(SLOW), "invert"))
    stream = server.ProcessStream(endless, timeout=TIMEOUT)
    replies = []
    reader = threading.Thread(target=lambda: replies.extend(itertools.islice(stream, 60)))
    reader.start()
    wait_until(lambda: server.metrics()["cytomill_queue_depth"] >= 15)
    before = server.metrics().get(STREAMED, 0)
    for _ in range(5):
        assert send(server, SOUND).code() == StatusCode.OK
    # In order of arrival, each of the five would have waited for about 20 of the stream's.
    assert server.metrics()[STREAMED] - before < 50
    reader.join()
    stream.cancel()
    assert not any(reply.HasField("error") for reply in replies)


def test_a_client_that_does_not_read_holds_only_its_share_and_is_dropped(start_faulty):
    budget = 100_000_000
    server = start_faulty(f"--max-queue-bytes={budget}", "--reply-seconds=4")
    large = server.request(picture(SOUND), "resize width=2000 height=2000")
    stream = server.ProcessStream(itertools.repeat(large, 500), timeout=TIMEOUT)
    wait_until(lambda: server.metrics()["cytomill_queue_bytes"] > budget / 3)
    while not stream.done() and (held := server.metrics()["cytomill_queue_bytes"]) > 0:
        assert held < 0.7 * budget
        assert send(server, SOUND).code() == StatusCode.OK
    with pytest.raises(grpc.RpcError):
        list(stream)
    assert stream.code() == StatusCode.CANCELLED
    wait_until(lambda: server.metrics()["cytomill_queue_bytes"] == 0)
