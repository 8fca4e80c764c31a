"""Overloads a server on loopback, soaks it, and sends it a bomb, for docs/operations.md.

It takes about five minutes, and exits with 1 if the server breaks a promise.
"""

import argparse
import struct
import tempfile
import time
import zlib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import cv2
import grpc

from baselines.opencv import EDGE_JOB
from support import fields
from support.api import Client
from support.memory_watch import MIB, MemoryWatch, gpu_bytes
from support.report import Report
from support.servers import Server, load_report, load_test
from support.suite import CORES

HOST_BUDGET_MIB, GPU_BUDGET_MIB = 2048, 4096
EDGES = f"--pipeline={EDGE_JOB}"


@dataclass
class Trial:
    programs: Path
    backend: str
    scratch: Path
    report: Report
    time_scale: float

    def server(self, *flags: str) -> Server:
        return Server(self.programs, f"--backend={self.backend}", *flags)

    def tissue(self, name: str, width: int, height: int) -> Path:
        quality = (cv2.IMWRITE_JPEG_QUALITY, 90) if name.endswith(".jpg") else ()
        return fields.write(self.scratch / name, fields.tissue(width, height), *quality)

    def expect(self, holds: bool, promise: str) -> None:
        if not holds:
            self.report.failures.append(f"it is not so that {promise}")


def answered(server: Server) -> float:
    series = 'cytomill_requests_total{rpc="Process",'
    return sum(count for name, count in server.metrics().items() if name.startswith(series))


def overload(trial: Trial) -> None:
    # The load test could not send five times as many edge jobs as a GPU serves. With images in the
    # reply, `regions` would be limited by the cores, which the load test shares, not by the GPU.
    on_gpu = trial.backend == "gpu"
    job = ("--recipe=regions", "--only=objects") if on_gpu else (EDGES,)
    field = trial.tissue("field.jpg", *((1600, 1066) if on_gpu else (1280, 968)))
    budgets = f"--max-queue-bytes={HOST_BUDGET_MIB}MiB", f"--gpu-memory={GPU_BUDGET_MIB}MiB"
    seconds = 60 * trial.time_scale
    with trial.server(*budgets) as server:
        idle = MemoryWatch(server).samples[0]
        tests = (
            load_test(trial.programs, server, field, seconds / 12, *job, f"--concurrency={n}")
            for n in (CORES, 2 * CORES)
        )
        peak = max(test["requests_per_second"] for test in tests)
        before = answered(server)
        with MemoryWatch(server) as watch:
            load = load_report(
                trial.programs, server, field, seconds, *job, f"--rate={5 * peak}", "--warmup=0"
            )
        growth = server.memory_bytes("VmHWM") / MIB - idle.resident
        counted = answered(server) - before

    add_row = trial.report.table(f"Five times capacity on {trial.backend}", ["Figure"], ["Value"])
    share = load["requests_per_second"] / peak
    gpu_growth = max(sample.gpu_in_all for sample in watch.samples) - idle.gpu_in_all
    for name, value in {
        "Peak, requests/s": peak,
        "Offered, requests/s": load["sent"] / seconds,
        "Served, requests/s": load["requests_per_second"],
        "Served, % of the peak": 100 * share,
        "Sent": load["sent"],
        "Answered, by the server's count": int(counted),
        "OK": load["ok"],
        **load["errors"],
        "Mismatches": load["mismatches"],
        "p99 of those served, ms": load["p99_ms"],
        "Most memory admitted, MiB": max(sample.admitted for sample in watch.samples),
        "Most growth in resident memory, MiB": growth,
        "Most growth in GPU memory, MiB": gpu_growth,
    }.items():
        add_row(name, value)
    trial.expect(load["sent"] / seconds > 4.9 * peak, "the load was five times the peak")
    trial.expect(share >= (0.9 if CORES > 2 else 0.7), "throughput holds under overload")
    trial.expect(growth <= HOST_BUDGET_MIB and gpu_growth <= GPU_BUDGET_MIB, "memory is in budget")
    trial.expect(load["sent"] == counted, "every request is answered")
    trial.expect(load["errors"].keys() == {"RESOURCE_EXHAUSTED"}, "the rest are refused as busy")
    trial.expect(load["mismatches"] == 0, "replies agree under overload")


def mixed_loads(trial: Trial) -> list[tuple[Path, str, str]]:
    """A file, a job and a pace each. The last one's files are all truncated."""
    field, tile = trial.tissue("field.jpg", 1280, 968), trial.tissue("tile.png", 512, 512)
    nuclei = fields.write(trial.scratch / "nuclei.tif", fields.fluorescent_nuclei(696, 520, 130))
    truncated = trial.scratch / "truncated"
    truncated.mkdir()
    for file in (field, tile, nuclei):
        whole = file.read_bytes()
        for tenths in (1, 5, 9):
            (truncated / f"{tenths}{file.suffix}").write_bytes(whole[: len(whole) * tenths // 10])
    return [
        (field, EDGES, "--concurrency=32"),
        (fields.write_smear(trial.programs, trial.scratch), "--recipe=bacilli", "--concurrency=16"),
        (nuclei, "--recipe=nuclei-fluorescence", "--concurrency=8"),
        (tile, "--recipe=regions", "--concurrency=4"),
        (trial.tissue("large.jpg", 7500, 4300), EDGES, "--concurrency=1"),
        (truncated, EDGES, "--rate=100"),
    ]


def soak(trial: Trial) -> None:
    loads, seconds = mixed_loads(trial), 180 * trial.time_scale
    # Some requests finish before they can be cancelled, so this leaves a little over a tenth.
    flags = "--warmup=0", "--cancel=0.13", "--timeout=60"
    with trial.server() as server:
        with MemoryWatch(server) as watch, ThreadPoolExecutor(len(loads)) as pool:
            test = trial.programs, server
            pending = [
                pool.submit(load_report, *test, f, seconds, *rest, *flags) for f, *rest in loads
            ]
        *sound, truncated = reports = [each.result() for each in pending]
        time.sleep(2)
        left = server.metrics()

    statuses: Counter[str] = Counter()
    for each in reports:
        statuses.update({"OK": each["ok"], **each["errors"]})
    mismatches = sum(each["mismatches"] for each in reports)
    add_row = trial.report.table(f"Mixed requests on {trial.backend}", ["Status"], ["Requests"])
    for name, count in {**statuses, "Mismatches": mismatches}.items():
        add_row(name, count)

    columns = ["Resident", "Allocated", "GPU in use", "GPU pool", "GPU in all"]
    add_row = trial.report.table("Median MiB in each sixth of that time", ["Until, s"], columns)
    medians = []
    for sixth in range(1, 7):
        part = [s for s in watch.samples if sixth - 1 <= 6 * s.seconds / seconds < sixth]
        sizes = ((s.resident, s.allocated, s.gpu_used, s.gpu_pool, s.gpu_in_all) for s in part)
        medians.append([median(column) for column in zip(*sizes, strict=True)])
        add_row(f"{sixth * seconds / 6:.0f}", *medians[-1])
    trial.report.note(f"Afterwards, {left['cytomill_heap_bytes'] / MIB:.0f} MiB were allocated.")
    # What is allocated or in use follows the requests in flight, so it is shown but not judged.
    growths = (medians[5][i] - 1.05 * medians[2][i] for i in (0, 3, 4))
    trial.expect(max(growths) <= 0, "memory grows by at most 5% in the second half")
    trial.expect(not any(gpu_bytes(left, "used")), "every request frees its GPU memory")
    trial.expect(left["cytomill_queue_bytes"] == 0, "every request gives up its place")
    trial.expect(all(each["errors"].keys() <= {"CANCELLED"} for each in sound), "sound files pass")
    trial.expect(truncated["ok"] == 0, "truncated files are refused")
    trial.expect(mismatches == 0, "replies agree in the mixture")


def png_bomb() -> bytes:
    def chunk(kind: bytes, data: bytes) -> bytes:
        checksum = struct.pack(">I", zlib.crc32(kind + data))
        return struct.pack(">I", len(data)) + kind + data + checksum

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 100_000, 100_000, 8, 2, 0, 0, 0))
    pixels = chunk(b"IDAT", zlib.compress(bytes(132), 0))
    return b"\x89PNG\r\n\x1a\n" + header + pixels + chunk(b"IEND", b"")


def refusal_ms(client: Client, file: bytes, cause: str) -> float:
    start = time.perf_counter()
    try:
        client.process(file, {"text": "gray"})
    except grpc.RpcError as error:
        if cause in error.details():
            return 1000 * (time.perf_counter() - start)
        raise
    raise RuntimeError("the file was accepted")


def bomb(trial: Trial) -> None:
    file, repeats = png_bomb(), 1000
    with trial.server() as server, Client(server.address) as client:
        # Any first calls make gRPC's threads and buffers.
        for _ in range(repeats):
            refusal_ms(client, file[:20], "truncated")
        before = server.memory_bytes("VmRSS")
        times = sorted(refusal_ms(client, file, "--max-pixels") for _ in range(repeats))
        growth = server.memory_bytes("VmRSS") - before
    columns = ["Median, ms", "Slowest, ms", "Growth in resident memory, KiB"]
    add_row = trial.report.table(f"A PNG bomb, {repeats} times", ["Bytes"], columns)
    add_row(len(file), times[repeats // 2], times[-1], growth // 1024)
    trial.expect(times[-1] < 100 and growth < MIB, "a bomb costs next to nothing")


PARTS = {"overload": overload, "soak": soak, "bomb": bomb}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("programs", type=Path, help="the folder with cytomill-server and cytomill-loadtest in it")
    add("--backend", choices=("gpu", "cpu"), required=True)
    add("--only", choices=PARTS, nargs="+", default=PARTS)
    add("--out", type=Path, default=Path("build/stress"), metavar="DIR")
    add("--time-scale", type=float, default=1, metavar="X", help="0.1 for a quick trial")
    options = parser.parse_args()
    report = Report(options.out)
    for name in options.only:
        with tempfile.TemporaryDirectory() as scratch, report.part(name):
            programs = options.programs.resolve()
            PARTS[name](Trial(programs, options.backend, Path(scratch), report, options.time_scale))
    if report.failures:
        raise SystemExit("\n  ".join(["\nThese failed:", *report.failures]))


if __name__ == "__main__":
    main()
