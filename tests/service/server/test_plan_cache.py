"""Requests that differ in anything but their pixels must not get each other's plans."""

import numpy as np
from PIL import Image

from harness import TIMEOUT, as_array, as_input
from images import noise, saved

MEASURE = "param level=100\nthreshold value=$level as mask | label as labels | measure as objects"
GREY = noise((70, 80), np.uint8)
# Each differs from the first in one thing.
CHANGES = [
    {},
    {"inputs": [as_input(noise((80, 70), np.uint8))]},
    {"inputs": [as_input(GREY.astype(np.uint16))]},
    {"inputs": [as_input(GREY) | {"pixel_size_um": 0.5}]},
    {"inputs": [as_input(GREY) | {"pixel_size_um": 0.5000001}]},
    {"inputs": [as_input(GREY, "plate")]},
    {"pipeline": {"text": MEASURE, "parameters": {"level": "200"}}},
    {"backend": "reference"},
    {"keep": ["mask"]},
    {"keep": ["mask"], "encoding": "ENCODING_PNG"},
    {"keep": ["mask"], "encodings": {"mask": "ENCODING_TIFF"}},
    {"only": ["labels"]},
    {"geojson": True},
    {"assess_quality": True},
]


def answer(server, change):
    reply = server.Process(server.request(GREY, MEASURE, **change), timeout=TIMEOUT)
    for timing in ("request_id", "total_ms", "stages"):
        reply.ClearField(timing)
    return reply.SerializeToString(deterministic=True)


def test_each_change_to_a_request_has_its_own_answer_in_any_order(start_server):
    first, second = (start_server("--backend=cpu") for _ in range(2))
    answers = [answer(first, change) for change in CHANGES]
    assert len(set(answers)) == len(CHANGES)
    assert [answer(first, change) for change in CHANGES] == answers
    assert [answer(second, change) for change in CHANGES[::-1]] == answers[::-1]


def test_only_a_file_that_can_hold_labels_is_read_as_labels(server):
    pixels = np.zeros((16, 16), np.uint8)
    pixels[:8, :8] = 7
    for _ in range(2):
        assert server.process(saved(Image.fromarray(pixels), "PNG"), "measure").tables
        assert "labels" in server.refusal(saved(Image.fromarray(pixels), "JPEG"), "measure")


def test_more_plans_than_are_kept(server):
    for width in [*range(1, 150), 1]:
        image = noise((3, width), np.uint8)
        np.testing.assert_array_equal(as_array(server.process(image, "invert").images[0]), ~image)
