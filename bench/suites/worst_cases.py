"""How the object steps' time grows on the inputs that are hardest for them."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support import fields
from support.suite import CORES, Suite
from support.timer import Timer

PIPELINES = {
    "label, measure": "label | measure intensity=input",
    "filter, paint": "label connectivity=4 | filter thickness=2.. | paint image=input",
    "fill_holes": "fill_holes",
    "distance": "distance",
    "cutout": "cutout x=9 y=9 gap=0",
    "peaks by height": "peaks height=1",
    "peaks by radius": "peaks radius=2 mask=input",
    "watershed of one plateau": (
        "label connectivity=4 as parts | convert from=input scale=0 | watershed markers=parts"
    ),
    "watershed from one corner": (
        "convert to=f32 | convolve kernel=[0 -1 0; -1 1 0; 0 0 0] | threshold value=0"
        " | label connectivity=4 | filter label=1..1 as first"
        " | watershed from=input markers=first mask=input"
    ),
    "watershed of distances": (
        "distance as depth | peaks height=0.5 mask=input | label as tops"
        " | watershed from=depth markers=tops mask=input invert=true"
    ),
    "regions, merge_regions": "regions similarity=0.5 | merge_regions image=input min_area=50",
}
# Microseconds at the small size and at the large one, by pattern.
Times = dict[str, list[float]]


def time_patterns(timer: Timer, backend: str, pipeline: str, files: dict[str, list[Path]]) -> Times:
    return {
        name: [timer.time(backend, file, pipeline) for file in pair] for name, pair in files.items()
    }


def measure(suite: Suite) -> None:
    report = suite.report
    small, large = 512 // suite.shrink, 2048 // suite.shrink
    files = {
        name: [
            suite.write(f"{name} {side}", 200 * fields.pattern(name, side, side))
            for side in (small, large)
        ]
        for name in fields.PATTERNS
    }
    add_row = report.table(
        f"Worst cases, from {small}² to {large}²",
        ["Steps", "Back end", "Slowest on", "Grows most on"],
        ["Slowest, ms", "Most growth"],
    )

    def in_own_process(backend: str, pipeline: str) -> Times:
        with Timer(suite.programs) as timer:
            return time_patterns(timer, backend, pipeline, files)

    # One after another, the reference's steps would take minutes. The CPU back end uses every core,
    # so it waits for them.
    with ThreadPoolExecutor(1) as in_turn, ThreadPoolExecutor(max(1, CORES // 2)) as cores:
        pending = {}
        for title, pipeline in PIPELINES.items():
            pending[title, "reference"] = cores.submit(in_own_process, "reference", pipeline)
            if suite.has_gpu:
                pending[title, "gpu"] = in_turn.submit(
                    time_patterns, suite.timer, "gpu", pipeline, files
                )
        cores.shutdown()
        for title, pipeline in PIPELINES.items():
            pending[title, "cpu"] = in_turn.submit(
                time_patterns, suite.timer, "cpu", pipeline, files
            )
        for title in PIPELINES:
            for backend in suite.backends:
                what = f"worst cases, {backend}, {title}"
                if times := report.attempt(what, pending[title, backend].result):
                    report.record(what, times)
                    ms, slowest = max((b / 1e3, name) for name, (_, b) in times.items())
                    growth, steepest = max((b / a, name) for name, (a, b) in times.items())
                    add_row(title, backend, slowest, steepest, ms, growth)
    report.note(
        "Each time is of one run after a warm-up. The reference's run several at once, so they"
        " show growth, and not its best speed. The area grows 16 times, so work that grew with its"
        " square would grow 256 times."
    )
