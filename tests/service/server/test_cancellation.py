"""Work stops when its client has gone, even inside one long step."""

import time

import numpy as np
import pytest
from PIL import Image

from harness import as_input, wait_until
from images import assert_same, noise, saved

# Far less than each of these requests takes, and enough for a machine that is busy with others.
PATIENCE_SECONDS = 2
SIDE = 8000
# These weights cancel along a path. In f32, every back end then adds up each of them in turn.
WIDE = "convolve kernel=[" + ";".join(["0.3 -0.3 " * 32 + "0"] * 65) + "]"


def winding(side):
    """A path one pixel wide that covers half of the image, so a flood takes a round a pixel."""
    path = np.zeros((side, side), np.uint8)
    path[::2], path[1::4, -1], path[3::4, 0] = 1, 1, 1
    return path


def one_marker(side):
    markers = np.zeros((side, side), np.uint8)
    markers[0, :2] = 1, 2
    return markers


def png(pixels):
    return saved(Image.fromarray(pixels), "PNG", compress_level=1)


def slow_request(server, kind, in_colour=False):
    if kind == "rounds":
        inputs = [as_input(png(winding(SIDE))), as_input(png(one_marker(SIDE)), "markers")]
        text = " | ".join(
            ["watershed from=input markers=markers mask=input | paint image=input"]
            + ["watershed markers=markers mask=input | paint image=input"] * 9
        )
        return server.request(b"", text, inputs=inputs)
    text = {
        "one step": WIDE,
        "many steps": " | ".join([WIDE] * 5),
        "wide disk": " | ".join(["dilate radius=100 shape=disk"] * 8),
    }[kind]
    path = np.dstack([winding(SIDE)] * 3) if in_colour else winding(SIDE)
    return server.request(png(path), "convert to=f32 | " + text)


def busy_lanes(server):
    return server.metrics()[f'cytomill_busy_lanes{{backend="{server.backend}"}}']


@pytest.mark.parametrize("kind", ["one step", "many steps", "wide disk", "rounds"])
def test_a_cancelled_request_frees_its_lane(server, kind):
    # A large GPU finishes one step on grey in 25 ms, before the test can cancel it.
    in_colour = server.backend == "gpu" and kind == "one step"
    call = server.Process.future(slow_request(server, kind, in_colour))
    wait_until(lambda: call.done() or busy_lanes(server))
    time.sleep(0.02)
    assert call.cancel(), call.exception()
    start = time.monotonic()
    wait_until(lambda: not busy_lanes(server))
    assert time.monotonic() - start < PATIENCE_SECONDS
    small = winding(300)
    flooded = server.process(
        small,
        "watershed markers=m mask=input",
        inputs=[as_input(small), as_input(one_marker(300), "m")],
    )
    assert np.count_nonzero(np.frombuffer(flooded.images[0].data, "<u4")) == small.sum()
    wait_until(lambda: server.metrics()["cytomill_queue_bytes"] == 0)


def test_requests_that_pass_their_deadline_do_not_keep_small_ones_out(start_server):
    server = start_server("--backend=cpu", "--workers=2")
    request = slow_request(server, "one step")
    calls = [server.Process.future(request, timeout=2) for _ in range(2)]
    assert {call.code().name for call in calls} == {"DEADLINE_EXCEEDED"}
    small = noise((50, 50), np.uint8)
    reply = server.Process(server.request(small, "invert"), timeout=PATIENCE_SECONDS)
    assert_same(np.frombuffer(reply.images[0].data, np.uint8), ~small.ravel())
