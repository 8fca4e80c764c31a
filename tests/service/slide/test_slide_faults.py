"""A slide that goes wrong ends with a clear status, and leaves nothing behind."""

import itertools
import stat
import threading

import grpc
import numpy as np
import pytest
from grpc import StatusCode

import slides
from harness import wait_until
from images import noise
from support import fields, tiled_tiff

SLOW = "gray | gaussian sigma=90 | threshold | label | measure"


@pytest.fixture
def spool(tmp_path):
    (tmp_path / "spool").mkdir()
    return tmp_path / "spool"


@pytest.fixture
def serve(start_server, spool):
    """Afterwards, each server that still runs must hold nothing, and still work."""
    started = []

    def start(*flags, **options):
        started.append(start_server(f"--spool-dir={spool}", *flags, **options))
        return started[-1]

    yield start
    for server in (each for each in started if each.child.poll() is None):
        held = "cytomill_slides", "cytomill_spool_bytes", "cytomill_queue_bytes"
        wait_until(lambda: not any(map(server.metrics().get, held)))  # noqa: B023
        assert slides.pixels(server, slides.tiled(np.ones((20, 20), np.uint8)), tile=16).all()
        assert server.log_records
    assert not list(spool.iterdir())


@pytest.fixture(scope="module")
def svs(tmp_path_factory):
    return slides.write_svs(
        tmp_path_factory.mktemp("slide") / "a.svs", fields.tissue(1100, 900)
    ).read_bytes()


def failure(server, requests, code=StatusCode.INVALID_ARGUMENT):
    with pytest.raises(grpc.RpcError) as caught:
        list(slides.call(server, iter(requests)))
    assert caught.value.code() == code, caught.value
    return caught.value


def refusal(server, file, text="stats", request=None, **job):
    return failure(server, slides.messages(server, file, text, request, **job)).details()


@pytest.fixture
def stall(spool):
    """Starts an upload that stops after its first chunk."""
    released, calls = threading.Event(), []

    def start(server, file):
        def requests():
            yield from itertools.islice(slides.messages(server, file, "stats"), 2)
            released.wait()

        calls.append(slides.call(server, requests()))
        wait_until(lambda: any(each.stat().st_size for each in spool.glob("*/slide")))
        return calls[-1]

    yield start
    released.set()


@pytest.mark.parametrize("compression", [tiled_tiff.JPEG, tiled_tiff.APERIO_JPEG_2000])
def test_a_truncated_slide_is_refused_wherever_it_is_cut(serve, tmp_path, compression):
    file = slides.write_svs(
        tmp_path / "a.svs", fields.tissue(600, 600), compression=compression
    ).read_bytes()
    server = serve()
    for length in (100, len(file) // 2, len(file) - 2000, len(file) - 100):
        assert "truncated" in refusal(server, file[:length]), length


def test_a_missing_end_is_found_even_outside_the_region(serve):
    file = slides.tiled(noise((300, 300), np.uint16))
    assert "truncated" in refusal(serve(), file[:-100], region={"width": 10, "height": 10})


@pytest.mark.parametrize("compression", [tiled_tiff.JPEG, tiled_tiff.APERIO_JPEG_2000])
def test_a_damaged_tile_fails_the_slide(serve, tmp_path, compression):
    page = slides.page_of(fields.tissue(600, 600), compression, description=slides.APERIO)
    whole = page.tile
    page.tile = lambda left, top: whole(left, top)[: 40 if (left, top) == (384, 256) else None]
    message = refusal(serve(), tiled_tiff.write(tmp_path / "a.svs", page).read_bytes(), tile=128)
    assert "malformed" in message
    assert str(tmp_path) not in message


def test_a_broken_upload_says_how_it_is_broken(serve, svs):
    server = serve()
    job, *chunks = slides.messages(server, svs, "stats")
    cases = {
        f"the upload ended after 100000 of its {len(svs)} bytes": [job, *chunks[:2]],
        "longer than its file_bytes": [job, *chunks, chunks[0]],
        "the first message must hold the job": chunks,
        "must hold a chunk": [job, chunks[0], job],
        "must hold the job": [],
    }
    for words, requests in cases.items():
        assert words in failure(server, requests).details()


@pytest.mark.parametrize(
    ("text", "job", "words"),
    [
        ("gausian", {}, "did you mean"),
        ("stats", {"tile": 3}, "tile must be 0, or from 16"),
        ("stats", {"overlap": -1}, "overlap must be from 0"),
        ("stats", {"level": -1}, "level must be 0 or more"),
        ("stats", {"level": 9}, "no level 9: the slide's levels are 0 to 1"),
        ("stats", {"region": {"x": 1000, "width": 101, "height": 1}}, "inside the 1100x900 slide"),
        ("stats", {"region": {"x": 2**31 - 1, "width": 9, "height": 1}}, "inside any slide"),
        ("stats", {"tile": 0}, "at --level 1 (275x225)"),
        ("regions", {}, "step 1 (regions): it needs the whole image at once"),
        ("gray | canny | cutout x=5 y=5", {}, "it would fit in one piece at --level 1 (275x225)"),
        ("mean radius=300", {}, "a tile with its margins is"),
        ("gray | threshold value=200 | label", {}, "(--max-slide-objects)"),
        ("stats", {"request": {"inputs": [{"encoded": b"x"}]}}, "come in chunks"),
        ("stats", {"request": {"inputs": [{}, {"name": "b"}]}}, "no earlier input"),
    ],
)
def test_a_mistake_is_refused_with_its_cause(serve, svs, text, job, words):
    assert words in refusal(
        serve("--max-pixels=200000", "--max-slide-objects=50"), svs, text, **job
    )


def test_files_that_are_no_slides_or_too_large_are_refused(serve, svs, tmp_path):
    server = serve("--max-slide-pixels=900000")
    secret = tmp_path / "secret.jpg"
    names_other_files = (
        f"[Virtual Microscope Specimen]\nNoJpegColumns=1\nNoJpegRows=1\nImageFile={secret}\n"
    )
    assert "not an image" in refusal(server, names_other_files.encode())
    as_dicom = ("#" * 128 + "DICM\n" + names_other_files).encode()
    assert "DICOM" in refusal(server, as_dicom)
    assert "the file is empty" in refusal(server, b"")
    assert "is grey" in refusal(server, slides.tiled(noise((70, 70), np.uint8)), tissue_only=True)
    error = failure(server, slides.messages(server, svs, "stats"))
    assert dict(error.trailing_metadata())["cytomill-limit"] == "max-slide-pixels"


def test_a_full_spool_tells_too_large_from_busy(serve, stall, svs):
    server = serve(f"--spool-bytes={len(svs) + 2000}")
    assert "(--spool-bytes)" in refusal(server, svs + bytes(2001))

    full = failure(
        server,
        slides.messages(server, svs, "gray | threshold | label", tile=256),
        StatusCode.RESOURCE_EXHAUSTED,
    )
    assert "the spool is full" in full.details()
    assert dict(full.trailing_metadata())["grpc-retry-pushback-ms"] == "-1"

    first = stall(server, svs)
    busy = failure(server, slides.messages(server, svs, "stats"), StatusCode.RESOURCE_EXHAUSTED)
    assert "other slides fill its spool" in busy.details()
    assert int(dict(busy.trailing_metadata())["grpc-retry-pushback-ms"]) > 0
    first.cancel()


def test_headers_say_that_a_job_is_accepted_before_any_chunk_is_sent(serve, svs):
    server, invited = serve(), threading.Event()

    def requests():
        messages = slides.messages(server, svs, "stats")
        yield next(messages)
        invited.wait()
        yield from messages

    call = slides.call(server, requests())
    call.initial_metadata()
    invited.set()
    assert list(call)[-1].HasField("summary")


def test_a_disk_that_is_full_is_named(serve):
    server = serve("--spool-bytes=1000TB")
    job = next(slides.messages(server, b"", "stats", file_bytes=10**15))
    assert "its disk has no room" in failure(server, [job], StatusCode.RESOURCE_EXHAUSTED).details()


def test_slides_past_the_limit_are_told_to_wait_and_fields_are_not(serve, stall, spool, svs, patch):
    server = serve("--max-slides=1")
    first = stall(server, svs)
    (folder,) = spool.iterdir()
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert server.metrics()["cytomill_spool_bytes"] == len(svs)
    busy = failure(server, slides.messages(server, svs, "stats"), StatusCode.RESOURCE_EXHAUSTED)
    assert "(--max-slides)" in busy.details()
    assert server.result(patch, "gray").shape == patch.shape[:2]
    first.cancel()


def test_an_upload_that_stalls_is_dropped(serve, stall, svs):
    assert stall(serve("--reply-seconds=1"), svs).code() == StatusCode.CANCELLED


def running(server, file):
    call = slides.call(server, slides.messages(server, file, SLOW, tile=64))
    assert next(call).HasField("info")
    assert next(call).HasField("progress")
    return call


def test_a_client_that_vanishes_stops_its_slide(serve, svs):
    server = serve()
    running(server, svs).cancel()
    wait_until(
        lambda: server.metrics().get(
            'cytomill_requests_total{rpc="ProcessSlide",status="CANCELLED"}'
        )
    )


def test_a_slide_ends_at_its_deadline(serve, svs):
    server = serve()
    call = server.ProcessSlide(slides.messages(server, svs, SLOW, tile=32), timeout=0.5)
    with pytest.raises(grpc.RpcError):
        list(call)
    wait_until(
        lambda: server.metrics().get(
            'cytomill_requests_total{rpc="ProcessSlide",status="DEADLINE_EXCEEDED"}'
        )
    )


def test_fields_are_served_in_the_middle_of_a_slide_even_with_a_queue_of_two(serve, svs, patch):
    server = serve("--max-queue=2", "--workers=2")
    call = running(server, svs)
    for _ in range(5):
        assert server.result(patch, "gray").shape == patch.shape[:2]
    assert server.metrics()["cytomill_slides"] == 1
    call.cancel()


def test_a_crash_is_cleaned_up_by_the_next_server_and_a_live_slide_is_not(serve, stall, spool, svs):
    crashing = serve()
    stall(crashing, svs)
    serve()
    assert list(spool.glob("*/slide"))
    crashing.child.kill()
    crashing.child.wait()
    assert list(spool.glob("*/slide"))
    serve()
    assert not list(spool.iterdir())


def test_sigterm_finishes_a_slide(serve, svs):
    server = serve()
    call = slides.call(
        server, slides.messages(server, svs, "gray | gaussian sigma=3 | stats", tile=128)
    )
    next(call)
    server.child.terminate()
    assert list(call)[-1].HasField("summary")
    assert server.stop() == 0


def test_a_shutdown_that_runs_out_of_time_empties_the_spool(serve, stall, svs):
    server = serve("--shutdown-seconds=0")
    call = stall(server, svs)
    server.child.terminate()
    assert server.child.wait() == 1
    assert call.code() == StatusCode.UNAVAILABLE


def test_a_failure_on_the_device_fails_the_slide_alone(serve):
    server = serve("--backend=gpu", name="cytomill-faulty-server")
    file = slides.tiled(noise((103, 103 + 200), np.uint8))
    error = failure(server, slides.messages(server, file, "invert", tile=200), StatusCode.INTERNAL)
    assert error.details() == "injected: launch"
