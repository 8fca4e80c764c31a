"""Measures steps on a large image that is already on the GPU, beside OpenCV on all cores.

Prints the table of docs/performance.md.
"""

import argparse
import functools
import json
import subprocess
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import NamedTuple

import cv2
import numpy as np
from cv2.typing import MatLike

from service import mirrored_field, serve

NOT_STEPS = {"queue", "decode", "upload", "download", "encode"}


class Case(NamedTuple):
    pipeline: str
    opencv: Callable[[MatLike], object]
    kind: str = "u8"


def square(radius: int) -> MatLike:
    return np.ones((2 * radius + 1,) * 2, np.uint8)


def disk(radius: int) -> MatLike:
    y, x = np.ogrid[-radius : radius + 1, -radius : radius + 1]
    inside: MatLike = (x * x + y * y <= radius * radius).astype(np.uint8)
    return inside


def sobel(image: MatLike) -> MatLike:
    dx, dy = cv2.Sobel(image, cv2.CV_32F, 1, 0), cv2.Sobel(image, cv2.CV_32F, 0, 1)
    return cv2.convertScaleAbs(cv2.magnitude(dx, dy))


def convolution(side: int) -> Case:
    rows = ";".join([" ".join(["1"] * side)] * side)
    kernel = np.full((side, side), 1 / side**2)
    return Case(f"convolve kernel=[{rows}] normalize=true", lambda a: cv2.filter2D(a, -1, kernel))


LAPLACIAN = np.array([[-1, -1, -1], [-1, 8, -1], [-1, -1, -1]])
CASES = [
    Case("gray", lambda a: cv2.cvtColor(a, cv2.COLOR_BGR2GRAY), "u8 RGB"),
    Case("color to=lab | channel index=1", lambda a: cv2.cvtColor(a, cv2.COLOR_BGR2Lab), "u8 RGB"),
    Case("invert", cv2.bitwise_not),
    Case("resize scale=0.25", lambda a: cv2.resize(a, (1875, 1075), interpolation=cv2.INTER_AREA)),
    Case("gaussian size=5", lambda a: cv2.GaussianBlur(a, (5, 5), 0)),
    Case("gaussian size=15", lambda a: cv2.GaussianBlur(a, (15, 15), 0)),
    Case("gaussian sigma=4", lambda a: cv2.GaussianBlur(a, (0, 0), 4), "f32"),
    Case("mean radius=7", lambda a: cv2.blur(a, (15, 15))),
    Case("mean radius=100", lambda a: cv2.blur(a, (201, 201))),
    Case("mean radius=7", lambda a: cv2.blur(a, (15, 15)), "f32"),
    Case("median radius=1", lambda a: cv2.medianBlur(a, 3)),
    Case("median radius=3", lambda a: cv2.medianBlur(a, 7)),
    convolution(5),
    convolution(65),
    Case("laplacian", lambda a: cv2.filter2D(a, -1, LAPLACIAN)),
    Case("laplacian", lambda a: cv2.filter2D(a, -1, LAPLACIAN), "u8 RGB"),
    Case("sobel", sobel),
    Case(
        "gaussian size=5 | canny low=50 high=150",
        lambda a: cv2.Canny(cv2.GaussianBlur(a, (5, 5), 0), 50, 150, L2gradient=True),
    ),
    Case("threshold method=otsu", lambda a: cv2.threshold(a, 0, 255, cv2.THRESH_OTSU)),
    Case("dilate radius=1", lambda a: cv2.dilate(a, square(1))),
    Case("dilate radius=7", lambda a: cv2.dilate(a, square(7))),
    Case("dilate radius=100", lambda a: cv2.dilate(a, square(100))),
    Case("dilate radius=7 shape=disk", lambda a: cv2.dilate(a, disk(7))),
    Case("stats", lambda a: (cv2.minMaxLoc(a), cv2.meanStdDev(a))),
    Case("label", cv2.connectedComponents, "u8 under 130"),
    Case(
        "distance",
        lambda a: cv2.distanceTransform(a, cv2.DIST_L2, cv2.DIST_MASK_PRECISE),
        "u8 under 130",
    ),
]


def microseconds_in_steps(programs: Path, address: str, file: Path, *what: str) -> float:
    flags = [*what, "--server", address, "--no-quality", "--encoding=raw", f"--out={file.parent}"]
    subprocess.check_output([programs / "cytomill", "run", file, *flags])
    stages = json.loads(file.with_suffix(".json").read_text())["stages"]
    return 1e3 * float(sum(stage["ms"] for stage in stages if stage["name"] not in NOT_STEPS))


def parse_options(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("programs", type=Path, help="the folder with cytomill-server in it")
    parser.add_argument("--backend", default="gpu")
    parser.add_argument("--repeats", type=int, default=5, help="for each median, after a warm-up")
    return parser.parse_args()


def main() -> None:
    options = parse_options(__doc__)
    programs: Path = options.programs.resolve()
    colour = mirrored_field(7500, 4300)
    grey = cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY)
    images = {"u8 RGB": colour, "u8": grey, "f32": grey.astype(np.float32)}
    images["u8 under 130"] = (grey < 130).astype(np.uint8)
    runs = options.repeats + 1

    print(f"| Steps | Image | {options.backend}, µs | OpenCV {cv2.__version__}, µs |")
    print("| --- | --- | ---: | ---: |")
    with (
        tempfile.TemporaryDirectory() as folder,
        serve(programs, f"--backend={options.backend}") as address,
    ):
        for kind, image in images.items():
            cv2.imwrite(f"{folder}/{kind}.tif", image, [cv2.IMWRITE_TIFF_COMPRESSION, 1])
        for pipeline, opencv, kind in CASES:
            file = Path(folder, f"{kind}.tif")
            flag = f"--pipeline={pipeline}"
            ours = [microseconds_in_steps(programs, address, file, flag) for _ in range(runs)]
            theirs = timeit.repeat(functools.partial(opencv, images[kind]), number=1, repeat=runs)
            side = pipeline.count(";") + 1
            label = f"convolve, {side}x{side}" if side > 1 else pipeline.replace("|", "\\|")
            figures = f"{median(ours[1:]):,.0f} | {1e6 * median(theirs[1:]):,.0f}"
            print(f"| {label} | {kind} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
