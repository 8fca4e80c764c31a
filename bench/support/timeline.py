"""Reads and draws the files that `cytomill-loadtest --timeline` writes."""

import json
from dataclasses import dataclass
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.patches import Patch

COLOURS = {"decode": "#999999", "upload": "#0072b2", "kernels": "#d55e00", "download": "#009e73"}
WINDOW_MS = 0.8


@dataclass(frozen=True)
class Span:
    kind: str
    worker: str
    request: int
    start_ms: float
    end_ms: float


def read_timeline(path: Path) -> list[Span]:
    events = json.loads(path.read_text())["traceEvents"]
    workers = {event["tid"]: event["args"]["name"] for event in events if event["ph"] == "M"}
    return [
        Span(
            event["name"] if event["name"] in COLOURS else "kernels",
            workers[event["tid"]],
            event["args"]["request"],
            event["ts"] / 1000,
            (event["ts"] + event["dur"]) / 1000,
        )
        for event in events
        if event["ph"] == "X"
    ]


def copies_in(spans: list[Span]) -> list[Span]:
    return [span for span in spans if span.kind in ("upload", "download")]


def overlapping_copies(spans: list[Span]) -> list[Span]:
    """The copies that ran, at least in part, during another lane's kernels."""
    kernels = [span for span in spans if span.kind == "kernels"]
    return [
        copy
        for copy in copies_in(spans)
        if any(
            other.worker != copy.worker
            and other.start_ms < copy.end_ms
            and copy.start_ms < other.end_ms
            for other in kernels
        )
    ]


def overlap_report(spans: list[Span]) -> str:
    overlapping, total = len(overlapping_copies(spans)), len(copies_in(spans))
    return f"{overlapping} of {total} copies overlap another request's kernels"


def busiest_window(spans: list[Span]) -> float:
    """The start of the stretch that has the most overlapping copies."""
    starts = [copy.start_ms for copy in overlapping_copies(spans) or copies_in(spans)]
    best = max(
        starts, key=lambda start: sum(0 <= other - start < WINDOW_MS * 0.7 for other in starts)
    )
    return best - WINDOW_MS * 0.15


def kind_and_number(worker: str) -> tuple[str, str]:
    kind, _, number = worker.rpartition(" ")
    return kind, number.zfill(3)


def draw_timeline(timelines: dict[str, list[Span]], path: Path) -> None:
    figure = Figure(figsize=(9, 3.2 * len(timelines)), layout="constrained")
    for row, (title, spans) in enumerate(timelines.items(), 1):
        axes = figure.add_subplot(len(timelines), 1, row)
        origin = busiest_window(spans)
        workers = sorted({span.worker for span in spans}, key=kind_and_number, reverse=True)
        for span in spans:
            if span.end_ms < origin or span.start_ms > origin + WINDOW_MS:
                continue
            bar = [(span.start_ms - origin, span.end_ms - span.start_ms)]
            band = (workers.index(span.worker) - 0.4, 0.8)
            axes.broken_barh(
                bar, band, facecolor=COLOURS[span.kind], edgecolor="white", linewidth=0.5
            )
        axes.set(xlim=(0, WINDOW_MS), ylim=(-0.6, len(workers) - 0.4), xlabel="ms")
        axes.set_title(title, loc="left")
        axes.set_yticks(range(len(workers)), workers)
    legend = [Patch(color=colour, label=kind) for kind, colour in COLOURS.items()]
    figure.legend(handles=legend, loc="outside upper right", ncols=len(legend), frameon=False)
    figure.savefig(path, dpi=110)
