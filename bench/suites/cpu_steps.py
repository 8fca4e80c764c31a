"""Each step on the CPU, beside OpenCV on the same threads."""

import functools

from support.report import ratio
from support.step_cases import CASES
from support.suite import CORES, Suite
from support.timer import wall_us

MOST_REPEATS = 3


def measure(suite: Suite) -> None:
    report, repeats = suite.report, min(suite.repeats, MOST_REPEATS)
    width, height = suite.large_size
    add_row = report.table(
        f"Steps at {width}x{height} on {CORES} cores",
        ["Steps", "Image"],
        ["cpu, µs", "OpenCV, µs", "Speed-up"],
    )
    for case in CASES:
        what = f"{case.title}, {case.image}"
        image, file = suite.large_input(case.image)
        question = "cpu", file, case.pipeline, repeats, case.prepare
        ours = report.attempt(f"cpu, {what}", suite.timer.time, *question)
        call = functools.partial(case.opencv, image)
        theirs = report.attempt(f"OpenCV, {what}", wall_us, call, repeats)
        add_row(f"`{case.title}`", case.image, ours, theirs, ratio(theirs, ours))
