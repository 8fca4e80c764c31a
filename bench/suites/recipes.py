"""Whole recipes, from the decoded image to the result, beside the same recipes in scikit-image."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from baselines import learned_recipes, skimage_recipes
from support import fields
from support.api import Client
from support.report import ratio
from support.servers import Server
from support.suite import Suite
from support.timer import wall_us

CPU_TARGET = 3


class Case(NamedTuple):
    recipe: str
    file: Path
    baseline: Callable[[Any], tuple[Any, Any]]
    gpu_target_ms: float


def write_cases(suite: Suite) -> list[Case]:
    tissue = suite.write("regions", fields.tissue(1600, 1066))
    nuclei = suite.write("nuclei", fields.fluorescent_nuclei(696, 520, 130))
    return [
        Case("regions", tissue, skimage_recipes.regions, 20),
        Case(
            "bacilli",
            fields.write_smear(suite.programs, suite.scratch),
            learned_recipes.bacilli,
            1.5,
        ),
        Case("nuclei-fluorescence", nuclei, learned_recipes.nuclei_fluorescence, 2),
    ]


def our_ms(suite: Suite, case: Case, backend: str) -> float:
    repeats = 1 if backend == "reference" else suite.repeats
    return suite.timer.time_recipe(backend, case.file, case.recipe, repeats) / 1e3


def our_count(client: Client, case: Case) -> int:
    reply = client.process(case.file.read_bytes(), {"recipe": case.recipe}, only=["labels"])
    return int(reply.images[0].object_count)


def baseline_ms_and_count(suite: Suite, case: Case) -> tuple[float, int]:
    image, results = fields.read(case.file), []
    us = wall_us(lambda: results.append(case.baseline(image)), suite.repeats)
    return us / 1e3, int(results[-1][0].max())


def measure(suite: Suite) -> None:
    report, backends = suite.report, suite.backends
    times = [*(f"{backend}, ms" for backend in backends), "gpu target, ms", "scikit-image, ms"]
    add_row = report.table(
        "Recipes",
        ["Recipe", "Image"],
        [*times, "cpu speed-up", "Target", "Objects", "scikit-image's objects"],
    )
    with (
        Server(suite.programs, "--backend=reference") as server,
        Client(server.address) as client,
    ):
        for case in write_cases(suite):
            name = case.recipe
            ours = {
                backend: report.attempt(f"{backend}, {name}", our_ms, suite, case, backend)
                for backend in backends
            }
            baseline = report.attempt(f"baseline of {name}", baseline_ms_and_count, suite, case)
            baseline_ms, baseline_count = baseline or (None, None)
            count = report.attempt(f"objects of {name}", our_count, client, case)
            size = "{1}x{0}".format(*fields.read(case.file).shape)
            speed_up = ratio(baseline_ms, ours["cpu"])
            figures = case.gpu_target_ms, baseline_ms, speed_up, CPU_TARGET, count, baseline_count
            add_row(f"`{name}`", size, *ours.values(), *figures)
    report.note(
        "The baselines are in scikit-image and SciPy, which use one core, with ONNX Runtime on all"
        " cores for the networks. That of `regions` only approximates it: a watershed stands in for"
        " growing by mean colours."
    )
