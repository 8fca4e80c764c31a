"""Times pipelines with cytomill-timer, and Python calls on the CPU."""

import json
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Self

# A measurement stops repeating once it has taken this long.
BUDGET_US = 300_000


class TimerError(Exception):
    pass


def median_us(run_once: Callable[[], float], repeats: int) -> float:
    """The median of what `run_once` returns, after one run to warm up."""
    run_once()
    times = [run_once()]
    while len(times) < repeats and sum(times) < BUDGET_US:
        times.append(run_once())
    return median(times)


def wall_us(call: Callable[[], object], repeats: int) -> float:
    def run_once() -> float:
        start = time.perf_counter()
        call()
        return 1e6 * (time.perf_counter() - start)

    return median_us(run_once, repeats)


class Timer:
    """One cytomill-timer for many questions, because a GPU takes seconds to start."""

    def __init__(self, programs: Path) -> None:
        self._program = programs / "cytomill-timer"
        self._child: subprocess.Popen[str] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()

    def time(
        self,
        backend: str,
        file: Path,
        pipeline: str,
        repeats: int = 1,
        prepare: str = "",
        cold: bool = False,
    ) -> float:
        """The median microseconds in a pipeline's steps."""
        return self._ask(
            backend=backend,
            file=str(file),
            pipeline=pipeline,
            repeats=repeats,
            prepare=prepare,
            cold=cold,
        )

    def time_recipe(self, backend: str, file: Path, recipe: str, repeats: int) -> float:
        return self._ask(backend=backend, file=str(file), recipe=recipe, repeats=repeats)

    def _ask(self, **question: object) -> float:
        if self._child is None:
            pipe = subprocess.PIPE
            self._child = subprocess.Popen([self._program], stdin=pipe, stdout=pipe, text=True)
        assert self._child.stdout
        print(json.dumps(question), file=self._child.stdin, flush=True)
        if not (line := self._child.stdout.readline()):
            status = self._child.wait()
            self._stop()
            raise RuntimeError(f"cytomill-timer ended with status {status}")
        answer = json.loads(line)
        if "error" in answer:
            raise TimerError(answer["error"])
        return float(answer["us"])

    def _stop(self) -> None:
        if self._child is not None:
            self._child.kill()
            self._child.communicate()
            self._child = None
