"""`cytomill run` on a whole slide, beside OpenSlide and OpenCV, and fields meanwhile."""

import itertools
import json
import math
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from cv2.typing import MatLike

from baselines import slide_jobs
from baselines.opencv import EDGE_JOB
from support import fields, tiled_tiff
from support.servers import Server, load_test, wait_for_peak_bytes
from support.suite import CORES, Suite

SIDE = 40_000
JOBS = {
    "Edge job": (f"--pipeline={EDGE_JOB}", slide_jobs.edges),
    "`nuclei-he`": ("--recipe=nuclei-he", slide_jobs.nuclei),
}
DENSE_JOBS = {"`nuclei-he`, dense": JOBS["`nuclei-he`"]}


@dataclass
class Run:
    seconds: float
    with_upload: float
    server_mib: float
    client_mib: float
    objects: int | None


def tissue_picture() -> MatLike:
    return cv2.cvtColor(fields.tissue(511, 511), cv2.COLOR_RGB2BGR)


def with_long_clump(picture: MatLike) -> MatLike:
    """Adds a row of touching nuclei. Once mirrored, it crosses each upright seam between the
    server's tiles, and reaches further than their first halo."""
    drawn = picture.copy()
    cv2.rectangle(drawn, (0, 230), (330, 280), (215, 190, 235), cv2.FILLED)
    for x in range(11, 300, 22):
        cv2.circle(drawn, (x, 255), 13, (120, 40, 70), cv2.FILLED)
    return drawn


def write_slide(file: Path, side: int, picture: MatLike) -> Path:
    """Mirrors a picture of 511 pixels a side, so that no two JPEG tiles of 256 are alike."""
    period = 2 * len(picture)
    mirrored = np.pad(picture, ((0, 511 + 256), (0, 511 + 256), (0, 0)), "symmetric")

    def tile(corner: tuple[int, int]) -> bytes:
        left, top = (at % period for at in corner)
        part = mirrored[top : top + 256, left : left + 256]
        return cv2.imencode(".jpg", part, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()

    corners = list(itertools.product(range(0, side, 256), repeat=2))
    with ThreadPoolExecutor(CORES) as pool:
        tiles = dict(zip(corners, pool.map(tile, corners), strict=True))
    page = tiled_tiff.Page(side, side, lambda left, top: tiles[left, top])
    page.description = "Aperio Image Library|MPP = 0.25"
    return tiled_tiff.write(file, page)


def start_run(
    suite: Suite, server: Server, slide: Path, request: str, out: str
) -> subprocess.Popen[bytes]:
    command = [str(suite.programs / "cytomill"), "run", str(slide), request, f"--out={out}"]
    quiet = subprocess.DEVNULL
    return subprocess.Popen([*command, f"--server={server.address}"], stdout=quiet, stderr=quiet)


def run(suite: Suite, backend: str, slide: Path, request: str) -> Run:
    """On a new server, so that its peak memory is this slide's."""
    with (
        Server(suite.programs, f"--backend={backend}") as server,
        tempfile.TemporaryDirectory() as out,
    ):
        server.wait_until_ready()
        start = time.perf_counter()
        child = start_run(suite, server, slide, request, out)
        client_bytes = wait_for_peak_bytes(child)
        seconds = time.perf_counter() - start
        server.check_alive()
        if child.returncode:
            raise RuntimeError(Path(out, "summary.csv").read_text().splitlines()[-1])
        report = json.loads(Path(out, slide.stem + ".json").read_text())
        upload = next(stage["ms"] for stage in report["stages"] if stage["name"] == "receive")
        suite.report.record(f"stages of {request} on {slide.name}, {backend}", report["stages"])
        server_bytes = server.memory_bytes("VmHWM")
    return Run(
        seconds - upload / 1000,
        seconds,
        server_bytes / 2**20,
        client_bytes / 2**20,
        report["objects"],
    )


def measure_fields_meanwhile(suite: Suite, backend: str, slide: Path) -> None:
    add_row = suite.report.table("A field every tenth of a second", ["While"], ["p50 ms", "p99 ms"])
    smear = fields.write_smear(suite.programs, suite.scratch)
    with (
        Server(suite.programs, f"--backend={backend}") as server,
        tempfile.TemporaryDirectory() as out,
    ):
        load = (
            suite.programs,
            server,
            smear,
            suite.seconds,
            f"--pipeline={EDGE_JOB}",
            "--rate=10",
        )
        alone = load_test(*load)
        add_row("Nothing else runs", alone["p50_ms"], alone["p99_ms"])
        with start_run(suite, server, slide, "--recipe=nuclei-he", out) as child:
            while not server.metrics()["cytomill_slides"] and child.poll() is None:
                time.sleep(0.01)
            beside = load_test(*load)
            note = "" if child.poll() is None else ", which ended first"
            child.kill()
        add_row("`nuclei-he` runs on the slide" + note, beside["p50_ms"], beside["p99_ms"])
        while server.metrics()["cytomill_slides"]:
            time.sleep(0.01)


def measure(suite: Suite) -> None:
    report, backend, side = suite.report, suite.backends[0], SIDE // suite.shrink
    figures = ["Seconds", "With the upload", "Peer, s", "Server MiB", "Client MiB", "Objects"]
    add_row = report.table("Whole slides", ["Job", "Back end", "Pixels"], figures)
    for name, each, picture, jobs in (
        ("small", round(side / math.sqrt(10)), tissue_picture(), JOBS),
        ("large", side, tissue_picture(), JOBS),
        ("dense", side, with_long_clump(tissue_picture()), DENSE_JOBS),
    ):
        slide = write_slide(suite.scratch / f"{name}.svs", each, picture)
        report.note(f"The {name} slide has {slide.stat().st_size / 1e6:.0f} MB.")
        for title, (request, peer_job) in jobs.items():
            peer = report.attempt(title, slide_jobs.run, peer_job, suite.programs, slide, CORES)
            report.record(f"the peer's seconds and count for {title} at {each}", peer)
            for ours_on in dict.fromkeys([backend, "cpu"]):
                ours = run(suite, ours_on, slide, request)
                times = ours.seconds, ours.with_upload, peer[0] if peer else None
                memory = ours.server_mib, ours.client_mib
                add_row(title, ours_on, f"{each:,}²", *times, *memory, ours.objects)
    measure_fields_meanwhile(suite, backend, suite.scratch / "large.svs")
