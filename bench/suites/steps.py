"""Each step on the GPU, beside NPP, CuPy, cuCIM and a plain copy."""

import functools

import cupy
import numpy as np
from cv2.typing import MatLike

from baselines import cucim_steps, cuda, cupy_steps, npp_steps
from support.report import ratio
from support.step_cases import CASES, Case
from support.suite import Suite

PEERS = {"NPP": npp_steps.STEPS, "CuPy": cupy_steps.STEPS, "cuCIM": cucim_steps.STEPS}
INEXACT = {"NPP": npp_steps.INEXACT, "cuCIM": cucim_steps.INEXACT}
MOST_WRONG = 0.001


def peers_of(case: Case) -> list[str]:
    names = [name for name, steps in PEERS.items() if case.title in steps]
    left_out = (case.title, case.image) in npp_steps.LEFT_OUT
    return [name for name in names if not (left_out and name == "NPP")]


def peer_us(suite: Suite, case: Case, name: str, expected: MatLike, remarks: list[str]) -> float:
    image, _ = suite.large_input(case.image)
    launch = PEERS[name][case.title](cupy.asarray(image))
    result = launch()
    parts = result if isinstance(result, tuple) else (result,)
    wrong = case.share_wrong(np.concatenate([part.get() for part in parts]), expected)
    us = cuda.cold_us(launch, suite.repeats)
    suite.report.record(f"{name}, {case.title}, {case.image}", {"us": us, "share wrong": wrong})
    if not wrong <= INEXACT.get(name, {}).get((case.title, case.image), MOST_WRONG):
        raise ValueError(f"{wrong:.2%} of its result differs from OpenCV's")
    if wrong > MOST_WRONG:
        remarks.append(f"{name}'s `{case.title}` on {case.image} is {wrong:.1%} unlike OpenCV's.")
    return us


def measure(suite: Suite) -> None:
    report = suite.report
    width, height = suite.large_size
    add_row = report.table(
        f"Steps at {width}x{height} on {cuda.device_name()}",
        ["Steps", "Image"],
        [
            "Cytomill, µs",
            "Target, µs",
            *(f"{name}, µs" for name in PEERS),
            "Speed-up",
            "Times a copy",
        ],
    )

    @functools.cache
    def copy_us(kind: str) -> float | None:
        image, _ = suite.large_input(kind)
        return report.attempt("copy", lambda: cuda.copy_us(cupy.asarray(image), suite.repeats))

    for kind in ("u8", "u8 RGB", "f32"):
        add_row("a plain copy", kind, None, None, None, copy_us(kind), None, None, None)
    remarks = [
        "The speed-up is over the fastest peer. Copies are Cytomill's time over that of a plain"
        " copy of the image, with a mask as a byte a pixel."
    ]
    for case in CASES:
        what = f"{case.title}, {case.image}"
        image, file = suite.large_input(case.image)
        question = "gpu", file, case.pipeline, suite.repeats, case.prepare
        ours = report.attempt(what, functools.partial(suite.timer.time, cold=True), *question)
        theirs: dict[str, float | None] = dict.fromkeys(PEERS)
        if names := peers_of(case):
            expected = case.opencv(image)
            for name in names:
                theirs[name] = report.attempt(
                    f"{name}, {what}", peer_us, suite, case, name, expected, remarks
                )
        best = min(filter(None, theirs.values()), default=None)
        target = case.gpu_target_us if suite.shrink == 1 else None
        ratios = ratio(best, ours), ratio(ours, copy_us(case.image))
        add_row(f"`{case.title}`", case.image, ours, target, *theirs.values(), *ratios)
    report.note(" ".join(remarks))
    cupy.get_default_memory_pool().free_all_blocks()
