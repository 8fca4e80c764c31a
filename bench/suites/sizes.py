"""How time grows with the image's size, and from what size the GPU pays."""

import contextlib
import functools
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from cv2.typing import MatLike

from baselines import opencv
from support import fields
from support.api import Client
from support.plots import Curve, draw_growth
from support.servers import Server
from support.suite import Suite
from support.timer import median_us, wall_us

SIDES = (128, 256, 512, 1024, 2048, 4096, 8192)
# From here on a run takes long enough to be steady, and too long to repeat.
SLOW_SIDE = 4096
HOST_STAGES = ("queue", "decode", "encode")


class Job(NamedTuple):
    pipeline: str
    image: Callable[[int, int], MatLike]
    prepare: str
    opencv: Callable[[MatLike], MatLike]


JOBS = (
    Job(opencv.EDGE_JOB, fields.tissue, "", opencv.edge_job),
    Job("label", fields.tissue_mask, fields.TO_MASK, opencv.label),
)


def with_copies_us(client: Client, file: Path, pipeline: str, repeats: int) -> float:
    """The upload, the steps and the download, as a server times them."""
    contents = file.read_bytes()

    def run_once() -> float:
        stages = client.process(contents, {"text": pipeline}, encoding="ENCODING_RAW").stages
        return 1e3 * float(sum(stage.ms for stage in stages if stage.name not in HOST_STAGES))

    return median_us(run_once, repeats)


def contenders(
    suite: Suite, client: Client | None, job: Job, side: int
) -> dict[str, Callable[[], float]]:
    image = job.image(side, side)
    file = suite.write(f"{job.image.__name__} {side}", image)
    few = 1 if side >= SLOW_SIDE else suite.repeats
    calls: dict[str, Callable[[], float]] = {}
    for backend in suite.backends:
        repeats = few if backend == "reference" else suite.repeats
        question = backend, file, job.pipeline, repeats, job.prepare
        calls[backend] = functools.partial(suite.timer.time, *question)
        if client and backend == "gpu":
            request = client, file, job.pipeline, few
            calls["gpu with copies"] = functools.partial(with_copies_us, *request)
    calls["OpenCV"] = lambda: wall_us(lambda: job.opencv(image), suite.repeats)
    return calls


def measure_job(suite: Suite, client: Client | None, job: Job) -> dict[str, Curve]:
    curves: dict[str, Curve] = {}
    add_row = None
    for side in (side for side in SIDES if side * suite.shrink <= SIDES[-1]):
        times = {
            name: suite.report.attempt(f"{name}, {job.pipeline}, {side}²", call)
            for name, call in contenders(suite, client, job, side).items()
        }
        add_row = add_row or suite.report.table(
            f"`{job.pipeline}` by size", ["Pixels"], [f"{name}, µs" for name in times]
        )
        add_row(f"{side}²", *times.values())
        for name, us in times.items():
            if us:
                curves.setdefault(name, {})[side] = us
    return curves


def measure(suite: Suite) -> None:
    with contextlib.ExitStack() as stack:
        client = None
        if suite.has_gpu:
            server = stack.enter_context(Server(suite.programs, "--backend=gpu"))
            client = stack.enter_context(Client(server.address))
        panels = {job.pipeline: measure_job(suite, client, job) for job in JOBS}
    draw_growth(panels, suite.report.folder / "sizes.png")
