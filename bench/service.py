"""Measures the service on the edge job, beside OpenCV on the same cores.

Prints the table of docs/performance.md, and draws its timeline.
"""

import argparse
import contextlib
import json
import multiprocessing
import os
import re
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from cv2.typing import MatLike
from skimage import data

from timeline import draw_timeline, overlap_report, read_timeline

EDGE_JOB = "gray | gaussian size=5 | canny low=50 high=150"
STREAMS = (1, 2, 4, 8)


def mirrored_field(width: int, height: int) -> MatLike:
    """scikit-image's picture of stained tissue, mirrored out to a size, in OpenCV's BGR order."""
    tissue = data.immunohistochemistry()[..., ::-1]
    field: MatLike = np.pad(tissue, ((0, height - 512), (0, width - 512), (0, 0)), "symmetric")
    return field


def write_fields(folder: Path) -> tuple[Path, Path]:
    """Writes the benchmark's field as a JPEG file, and as a PNG file that is quick to decode."""
    field = mirrored_field(1280, 968)
    jpeg, png = folder / "field.jpg", folder / "field.png"
    cv2.imwrite(str(jpeg), field, [cv2.IMWRITE_JPEG_QUALITY, 90])
    cv2.imwrite(str(png), field, [cv2.IMWRITE_PNG_COMPRESSION, 0])
    return jpeg, png


@contextlib.contextmanager
def serve(programs: Path, *flags: str) -> Iterator[str]:
    """Yields the address of a server on loopback."""
    command = [str(programs / "cytomill-server"), "--listen=127.0.0.1:0", "--metrics-listen=off"]
    with subprocess.Popen([*command, *flags], stderr=subprocess.PIPE, text=True) as server:
        try:
            log = ""
            for line in server.stderr or ():
                log += line
                if found := re.search(r"listening on (\S+)", line):
                    yield found[1]
                    return
            raise SystemExit(log)
        finally:
            server.terminate()


def load_test(programs: Path, address: str, file: Path, *flags: str) -> dict[str, Any]:
    command = [str(programs / "cytomill-loadtest"), str(file), "--server", address, "--json"]
    output = subprocess.check_output([*command, "--pipeline", EDGE_JOB, *flags])
    report: dict[str, Any] = json.loads(output)
    if report["errors"]:
        raise SystemExit(f"requests failed: {report}")
    return report


def opencv_rate(file: Path, seconds: float) -> float:
    """Edge jobs a second on one core, from the file's bytes to a 1-bit PNG."""
    cv2.setNumThreads(1)
    encoded = np.fromfile(file, np.uint8)
    jobs, start = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < seconds:
        image = cv2.imdecode(encoded, cv2.IMREAD_COLOR)
        assert image is not None
        smooth = cv2.GaussianBlur(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), (5, 5), 0)
        edges = cv2.Canny(smooth, 50, 150, L2gradient=True)
        cv2.imencode(".png", edges, [cv2.IMWRITE_PNG_BILEVEL, 1])
        jobs += 1
    return jobs / elapsed


def print_row(label: str, report: dict[str, Any]) -> None:
    stages = ", ".join(f"{stage['name']} {stage['ms']:.2f}" for stage in report["stages"])
    figures = (
        f"{report['requests_per_second']:,.0f} | {report['p50_ms']:.1f} | {report['p99_ms']:.1f}"
    )
    print(f"| {label} | {figures} | {stages} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path, help="the folder with cytomill-server in it")
    parser.add_argument("--out", type=Path, default=Path("build/bench"))
    parser.add_argument("--seconds", type=float, default=10, help="for each row")
    options = parser.parse_args()
    programs: Path = options.programs.resolve()
    out: Path = options.out
    out.mkdir(parents=True, exist_ok=True)
    jpeg, png = write_fields(out)
    seconds = f"--seconds={options.seconds}"

    print("| Run | Requests/s | p50 ms | p99 ms | Mean stage times, ms |\n" + "| --- " * 5 + "|")
    for streams in STREAMS:
        with serve(programs, "--backend=gpu", f"--streams={streams}") as address:
            report = load_test(programs, address, jpeg, "--concurrency=128", seconds)
            print_row(f"gpu, --streams {streams}", report)
    with serve(programs, "--backend=gpu") as address:
        for load in ("--concurrency=1", "--rate=3000"):
            print_row(f"gpu, {load}", load_test(programs, address, jpeg, load, seconds))
        flags = ("--backend=reference", "--concurrency=128", seconds)
        print_row("reference", load_test(programs, address, jpeg, *flags))
        for file in (jpeg, png):
            trace = f"--timeline={out / f'timeline{file.suffix}.json'}"
            load_test(programs, address, file, "--concurrency=128", "--seconds=2", trace)
    cores = len(os.sched_getaffinity(0))
    with multiprocessing.get_context("spawn").Pool(cores) as pool:
        rate = sum(pool.starmap(opencv_rate, [(jpeg, options.seconds)] * cores, chunksize=1))
    print(f"| OpenCV {cv2.__version__}, {cores} processes, no RPC | {rate:,.0f} | | | |\n")

    timelines = {
        f"{kind} in": read_timeline(out / f"timeline{file.suffix}.json")
        for kind, file in (("JPEG", jpeg), ("PNG", png))
    }
    for title, spans in timelines.items():
        print(f"{title}: {overlap_report(spans)}")
    draw_timeline(timelines, out / "timeline.png")


if __name__ == "__main__":
    main()
