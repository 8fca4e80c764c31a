"""Each limit on a pipeline, through the server's flag: at the limit and just past it."""

import re

import grpc
import numpy as np
import pytest

from harness import TIMEOUT

IMAGE = np.full((70, 80), 4, np.uint8)


def refusals(server, text, **others):
    """What Process, ProcessStream and Describe's check each say."""
    request = server.request(IMAGE, text, **others)
    (streamed,) = server.ProcessStream(iter([request]), timeout=TIMEOUT)
    assert streamed.error.code == grpc.StatusCode.INVALID_ARGUMENT.value[0]
    check = server.api.DescribeRequest(check=server.request(IMAGE, text, inputs=[], **others))
    checked = server.Describe.future(check, timeout=TIMEOUT).exception()
    assert checked is not None, "the check passed"
    assert checked.code() == grpc.StatusCode.INVALID_ARGUMENT
    return {server.refusal(IMAGE, text, **others), streamed.error.message, checked.details()}


def named_steps(count):
    names = [f"n{i}" for i in range(count)]
    return "|".join(f"invert as {name}" for name in names), names


def test_describe_lists_the_defaults_and_the_flags(start_server):
    def listed(*flags):
        limits = start_server(*flags).describe().limits
        return [getattr(limits, "max_" + name) for name in names]

    names = ["steps", "outputs", "objects", "kernel_size", "work"]
    assert listed() == [256, 64, 4_000_000, 1001, 10**12]
    flags = [f"--max-{name.replace('_', '-')}={i + 2}" for i, name in enumerate(names)]
    assert listed(*flags) == [2, 3, 4, 5, 6]


@pytest.mark.parametrize("limit", [3, 300])
def test_steps(start_server, limit):
    server = start_server(f"--max-steps={limit}")
    for form in (
        lambda count: {"text": "invert|" * count},
        lambda count: {"step_list": {"steps": [{"name": "invert"}] * count}},
    ):
        assert len(server.process(IMAGE, None, pipeline=form(limit)).images) == 1
        assert refusals(server, None, pipeline=form(limit + 1)) == {
            f"there are more steps than the limit of {limit} (--max-steps)"
        }


def test_a_recipe_has_the_same_limits(start_server):
    (message,) = refusals(start_server("--max-steps=3"), None, pipeline={"recipe": "edges"})
    assert "--max-steps" in message


@pytest.mark.parametrize("limit", [2, 100])
def test_outputs(start_server, limit):
    server = start_server(f"--max-outputs={limit}")
    text, names = named_steps(limit + 1)
    for listed, others in [
        (lambda chosen: f"{text}\noutput {','.join(chosen)}", lambda chosen: {}),
        (lambda chosen: text, lambda chosen: {"only": chosen}),
        (lambda chosen: text, lambda chosen: {"keep": chosen[:-1]}),
    ]:
        assert len(server.process(IMAGE, listed(names[1:]), **others(names[1:])).images) == limit
        (message,) = refusals(server, listed(names), **others(names))
        assert f"more outputs than the limit of {limit} (--max-outputs)" in message


def test_the_quality_check_and_outlines_do_not_count(start_server):
    server = start_server("--max-steps=2", "--max-outputs=1", "--max-kernel-size=1")
    reply = server.process(IMAGE, "label | measure", assess_quality=True, geojson=True)
    assert reply.quality.blank
    assert reply.geojson.count('"Polygon"') == 1


def test_kernel_size(start_server):
    server = start_server("--max-kernel-size=9")
    assert server.result(IMAGE, "erode radius=4 iterations=2").shape == IMAGE.shape
    assert refusals(server, "erode radius=5") == {
        "step 1 (erode): its kernel is 11 pixels wide; the limit is 9 (--max-kernel-size)"
    }
    assert server.result(IMAGE, "gaussian sigma=1.3").shape == IMAGE.shape
    assert "11 pixels wide" in server.refusal(IMAGE.astype(np.uint16), "gaussian sigma=1.3")

    late = "stats as s | mean from=input radius=(s.max)"
    assert server.result(IMAGE, late).shape == IMAGE.shape
    assert "11 pixels wide; the limit is 9" in server.refusal(IMAGE + 1, late)


def test_work(start_server):
    text = "stats as s | mean from=input iterations={}\noutput s, result"
    message = start_server("--max-work=1").refusal(IMAGE, text.format(4))
    work = int(re.search(r"about (\d+) operations; the limit is 1 \(--max-work\)", message)[1])
    enough, too_little = (start_server(f"--max-work={limit}") for limit in (work, work - 1))
    for iterations in ("4", "(s.max)"):
        assert len(enough.process(IMAGE, text.format(iterations)).images) == 1
        assert f"about {work} operations" in too_little.refusal(IMAGE, text.format(iterations))


def test_the_default_work_refuses_abuse(start_server):
    kernel = ";".join([" ".join("1" * 65)] * 65)
    text = f"param k=[{kernel}]\nresize width=16000 height=8000" + "|convolve kernel=$k" * 8
    assert "(--max-work)" in start_server().refusal(IMAGE, text)


@pytest.mark.parametrize("backend", ["reference", "cpu"])
@pytest.mark.parametrize("step", ["measure", "filter area=1..", "paint image=input"])
def test_objects(start_server, backend, step):
    server = start_server("--max-objects=5")
    dots = np.zeros((3, 12), np.uint8)
    dots[1, 0:10:2] = 1
    assert server.process(dots, f"label | {step}", backend=backend).values["step1.count"] == 5
    dots[1, 10] = 1
    message = server.refusal(dots, f"label | {step}", backend=backend)
    assert "there are 6 objects; the limit is 5 (--max-objects)" in message
    assert server.process(dots, "label", backend=backend).values["step1.count"] == 6


def test_a_request_has_little_besides_its_images(start_server):
    server = start_server()
    assert "the limit is 1048576 bytes" in server.refusal(IMAGE, "gray", keep=[""] * 600_000)
    assert server.result(np.zeros((2000, 2000), np.uint8), "gray").shape == (2000, 2000)


def test_outlines_count_towards_the_memory_that_a_request_needs(start_server):
    server = start_server("--max-queue-bytes=20MB")
    dots = np.zeros((600, 600), np.uint8)
    dots[::2, ::2] = 1
    assert server.process(dots, "threshold value=0").images
    assert "(--max-queue-bytes)" in server.refusal(dots, "threshold value=0", geojson=True)
