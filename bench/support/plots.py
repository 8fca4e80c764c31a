"""Draws how time grows with an image's size."""

from pathlib import Path

from matplotlib.figure import Figure

# Microseconds by the image's side.
Curve = dict[int, float]
COLOURS = {
    "gpu": "#d55e00",
    "gpu with copies": "#e69f00",
    "cpu": "#0072b2",
    "OpenCV": "#009e73",
    "reference": "#777777",
}


def draw_growth(panels: dict[str, dict[str, Curve]], path: Path) -> None:
    figure = Figure(figsize=(9, 3.8), layout="constrained")
    (row,) = figure.subplots(1, len(panels), sharey=True, squeeze=False)
    for axes, (title, curves) in zip(row, panels.items(), strict=True):
        for name, curve in curves.items():
            milliseconds = [us / 1e3 for us in curve.values()]
            axes.loglog(list(curve), milliseconds, "o-", ms=3, color=COLOURS[name], label=name)
        sides = sorted({side for curve in curves.values() for side in curve})
        axes.set_xticks(sides, [f"{side}²" for side in sides])
        axes.minorticks_off()
        axes.set_xlabel("pixels")
        axes.set_title(title, loc="left", fontsize="medium")
        axes.grid(color="#e5e5e5")
    row[0].set_ylabel("ms")
    row[0].yaxis.set_major_formatter("{x:g}")
    row[0].legend(frameon=False)
    figure.savefig(path, dpi=90)
