"""The service under load, beside a server made of grpcio and OpenCV."""

import contextlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from cv2.typing import MatLike

from baselines import libdeflate, opencv
from baselines.opencv_server import OpenCvServer
from suites import folder
from support import fields
from support.api import Client
from support.report import ratio
from support.servers import Server, Target, load_test
from support.suite import CORES, Suite
from support.timeline import draw_timeline, overlap_report, read_timeline

EDGES = f"--pipeline={opencv.EDGE_JOB}"
BACILLI = "--recipe=bacilli"
FULL, LONE, STEADY = "--concurrency=128", "--concurrency=1", "--rate=4000"
STREAMS = (1, 2, 4, 8, 12)
MOST_CONNECTIONS = 256
FILES_IN_TURN = 16
JPEG_QUALITY = cv2.IMWRITE_JPEG_QUALITY, 90
PLAIN_TIFF = cv2.IMWRITE_TIFF_COMPRESSION, 1
USUAL_PNG = cv2.IMWRITE_PNG_COMPRESSION, 6


def write_variants(suite: Suite, name: str, image: MatLike, *flags: int) -> Path:
    """A folder of different files, each the image rolled by another amount, which a load sends in
    turn. One file sent again and again would stay in the caches."""
    folder = suite.scratch / name.replace(".", "-")
    folder.mkdir()
    for number in range(FILES_IN_TURN):
        rolled = np.roll(image, (37 * number, 53 * number), axis=(0, 1))
        fields.write(folder / f"{number}-{name}", rolled, *flags)
    return folder


class LoadTable:
    """A table with a row for each load test."""

    def __init__(self, suite: Suite, title: str) -> None:
        self._suite = suite
        self._add_row = suite.report.table(
            title, ["Server", "Load"], ["Requests/s", "p50, ms", "p99, ms", "Target"]
        )

    def run(
        self, labels: tuple[str, str], server: Target, file: Path, *flags: str, target: str = ""
    ) -> dict[str, Any] | None:
        test = self._suite.programs, server, file, self._suite.seconds, *flags
        result = self._suite.report.attempt("; ".join(labels), load_test, *test)
        self.add(labels, result, target)
        return result

    def add(self, labels: tuple[str, str], result: dict[str, Any] | None, target: str) -> None:
        if result:
            self._suite.report.record("; ".join(labels), result)
            figures = (result[key] for key in ("requests_per_second", "p50_ms", "p99_ms"))
            self._add_row(*labels, *figures, target)

    def run_together(
        self, server: Target, seconds: float, loads: dict[str, tuple[Path, tuple[str, ...], str]]
    ) -> None:
        """Each load is a file, flags and a target."""
        with ThreadPoolExecutor(len(loads)) as pool:
            test = self._suite.programs, server
            pending = {
                name: pool.submit(load_test, *test, file, seconds, *flags)
                for name, (file, flags, _) in loads.items()
            }
        for name, (_, _, target) in loads.items():
            self.add(("gpu", name), self._suite.report.attempt(name, pending[name].result), target)


def measure_calls_alone(table: LoadTable, suite: Suite, server: Server, field: Path) -> None:
    """What this machine's gRPC and threads allow, whatever the work."""
    speck = suite.write_jpeg("speck", fields.tissue(8, 8))
    speck.write_bytes(speck.read_bytes().ljust(field.stat().st_size, b"\0"))
    for title, load in (("128 in flight", FULL), ("1 in flight", LONE)):
        labels = "cpu", f"an 8x8 image padded to the same size, {title}"
        table.run(labels, server, speck, "--pipeline=invert", "--backend=cpu", load)


def measure_recipes(suite: Suite, backend: str, server: Server, in_flight: int) -> None:
    table = LoadTable(suite, f"Recipes on {backend}, at their default outputs")
    smear = fields.read(fields.write_smear(suite.programs, suite.scratch))
    inputs = {
        "bacilli": ("smear.jpg", smear, JPEG_QUALITY),
        "nuclei-fluorescence": ("nuclei.tif", fields.fluorescent_nuclei(696, 520, 130), PLAIN_TIFF),
        "nuclei-he": ("section.png", fields.tissue(512, 512), USUAL_PNG),
    }
    for recipe, (name, image, flags) in inputs.items():
        files = write_variants(suite, f"{backend}-{name}", image, *flags)
        labels = backend, f"`{recipe}`, {image.shape[1]}x{image.shape[0]}, {in_flight} in flight"
        table.run(labels, server, files, f"--recipe={recipe}", f"--concurrency={in_flight}")


def measure_gpu_loads(suite: Suite, servers: dict[int, Server], files: Path, field: Path) -> None:
    table = LoadTable(suite, "The edge job on the GPU")
    for streams, server in servers.items():
        target = "6,000/s" if streams == STREAMS[-1] else ""
        labels = f"gpu, `--streams {streams}`", "128 in flight"
        table.run(labels, server, files, EDGES, FULL, target=target)
    server = servers[STREAMS[-1]]
    table.run(("gpu", "4,000 a second"), server, files, EDGES, STEADY, target="p99 15 ms")
    lone = table.run(("gpu", "1 in flight"), server, files, EDGES, LONE, target="p50 3 ms")
    measure_calls_alone(table, suite, server, field)
    if lone:
        stages = ", ".join(f"{stage['name']} {stage['ms']:.2f}" for stage in lone["stages"])
        suite.report.note(f"A lone request's mean stages, in ms: {stages}.")


def measure_mixture(suite: Suite, server: Server, files: Path, smear: Path) -> None:
    tile = suite.write_jpeg("tile", fields.tissue(256, 256))
    small = suite.write_jpeg("small", fields.tissue(800, 600))
    each = "--concurrency=8"
    loads: dict[str, tuple[Path, tuple[str, ...], str]] = {
        "the edge job, 1280x968": (files, (EDGES, each), ""),
        "`bacilli`, 1632x1224": (smear, (BACILLI, each), ""),
        "`edges`, 800x600": (small, ("--recipe=edges", each), ""),
        "`gray | threshold`, 256x256": (tile, ("--pipeline=gray | threshold", each), ""),
    }
    before = server.metrics()
    table = LoadTable(suite, "Four loads at once, each with 8 in flight")
    table.run_together(server, suite.seconds, loads)
    after = server.metrics()
    images, batches = (
        after[name] - before.get(name, 0)
        for name in ("cytomill_batch_size_sum", "cytomill_batch_size_count")
    )
    suite.report.note(
        f"A batch for the JPEG decoder held {images / batches:.1f} images on average."
    )


def measure_large_among_small(suite: Suite, server: Server, files: Path) -> None:
    large = suite.write_jpeg("large", fields.tissue(*suite.large_size))
    loads: dict[str, tuple[Path, tuple[str, ...], str]] = {
        "1280x968, 4,000 a second": (files, (EDGES, STEADY), "p99 50 ms"),
        "{}x{}, 1 a second".format(*suite.large_size): (large, (EDGES, "--rate=1"), ""),
    }
    table = LoadTable(suite, "Large fields among small ones")
    table.run_together(server, max(suite.seconds, 2), loads)


def measure_overlap(suite: Suite, server: Server, field: Path) -> None:
    uncompressed = cv2.IMWRITE_PNG_COMPRESSION, 0
    png = fields.write(suite.scratch / "field.png", fields.read(field), *uncompressed)
    trace, timelines = suite.scratch / "timeline.json", {}
    suite.report.note("### Overlap")
    for title, file in (("JPEG in", field), ("PNG in", png)):
        load_test(suite.programs, server, file, 0.5, EDGES, FULL, f"--timeline={trace}")
        timelines[title] = read_timeline(trace)
        suite.report.note(f"{title}: {overlap_report(timelines[title])}.")
    draw_timeline(timelines, suite.report.folder / "timeline.png")


def measure_reply_size(suite: Suite, server: Server, field: Path) -> None:
    with Client(server.address) as client:
        reply = client.process(field.read_bytes(), {"text": opencv.EDGE_JOB})
    png, edges = reply.images[0].data, opencv.edge_job(fields.read(field))
    decoded = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_GRAYSCALE)
    if decoded is None or not np.array_equal(decoded, edges):
        raise ValueError("the edges differ from OpenCV's")
    theirs = libdeflate.level_1_bytes(suite.programs, edges)
    columns = ["PNG file, bytes", "libdeflate level 1, bytes", "Ratio", "Target"]
    add_row = suite.report.table(f"The reply's size on {reply.backend}", ["Back end"], columns)
    add_row(reply.backend, len(png), theirs, len(png) / theirs, 1.25)


def measure_gpu(suite: Suite, files: Path, field: Path) -> None:
    smear, attempt = fields.write_smear(suite.programs, suite.scratch), suite.report.attempt
    with contextlib.ExitStack() as stack:
        # They start side by side, which saves time, and are all ready before any is measured.
        servers = {
            count: stack.enter_context(
                Server(suite.programs, "--backend=gpu", f"--streams={count}")
            )
            for count in STREAMS
        }
        for server in servers.values():
            server.wait_until_ready()
        measure_gpu_loads(suite, servers, files, field)
        server = servers[STREAMS[-1]]
        attempt("recipes", measure_recipes, suite, "gpu", server, 128)
        attempt("mixture", measure_mixture, suite, server, files, smear)
        attempt("large among small", measure_large_among_small, suite, server, files)
        attempt("overlap", measure_overlap, suite, server, field)
        attempt("reply size", measure_reply_size, suite, server, field)
        attempt("folder", folder.measure, suite, server, files)


def measure_cpu(suite: Suite, files: Path, field: Path) -> None:
    table = LoadTable(suite, f"The edge job on {CORES} cores")
    # With a connection each, these reach all of the OpenCV server's processes.
    in_flight = 8 * CORES

    def full_rate(name: str, server: Target) -> float | None:
        load = f"--concurrency={in_flight}", f"--connections={min(in_flight, MOST_CONNECTIONS)}"
        full = table.run((name, f"{in_flight} in flight"), server, files, EDGES, *load)
        table.run((name, "1 in flight"), server, files, EDGES, LONE)
        return float(full["requests_per_second"]) if full else None

    def opencv_rate(schema: bytes) -> float | None:
        with OpenCvServer(schema, CORES) as peer:
            return full_rate("grpcio + OpenCV", peer)

    with Server(suite.programs, "--backend=cpu") as server:
        ours = full_rate("cpu", server)
        with Client(server.address) as client:
            theirs = suite.report.attempt("grpcio + OpenCV", opencv_rate, client.schema)
        if speed_up := ratio(ours, theirs):
            suite.report.note(f"cpu serves {speed_up:.2f} times as many; the target is 1.5.")
        suite.report.attempt("recipes", measure_recipes, suite, "cpu", server, 2 * CORES)
        suite.report.attempt("reply size", measure_reply_size, suite, server, field)
        if not suite.has_gpu:
            suite.report.attempt("folder", folder.measure, suite, server, files)


def measure(suite: Suite) -> None:
    tissue = fields.tissue(1280, 968)
    field = suite.write_jpeg("field", tissue)
    files = write_variants(suite, "field.jpg", tissue, *JPEG_QUALITY)
    if suite.has_gpu:
        with suite.report.part("service on the GPU"):
            measure_gpu(suite, files, field)
    measure_cpu(suite, files, field)
