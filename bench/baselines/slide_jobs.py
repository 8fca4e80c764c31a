"""The usual way to process a slide: OpenSlide, OpenCV and ONNX Runtime, in a process for each core.

It does less than Cytomill. It reads the slide once, gives the network no halo, joins
nothing across seams, and compresses its results without writing them.
"""

import functools
import multiprocessing
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import cv2
import numpy as np
from cv2.typing import MatLike

from baselines.learned_recipes import maps_of
from baselines.opencv import edge_job
from baselines.openslide import Slide

TILE = 2048


def edges(rgb: MatLike) -> int:
    """Returns how many edge pixels there are."""
    found = edge_job(rgb)
    cv2.imencode(".png", found, [cv2.IMWRITE_PNG_BILEVEL, 1, cv2.IMWRITE_PNG_COMPRESSION, 1])
    return cv2.countNonZero(found)


def nuclei(rgb: MatLike) -> int:
    """The main steps of nuclei-he, with the nearest peak for a watershed. Returns the count."""
    maps = maps_of("nuclei-he", rgb, threads=1)
    mask, level = (maps[..., 0] > 115).astype(np.uint8), maps[..., 1]
    depth = cv2.GaussianBlur(level.astype(np.float32), (0, 0), 1.5)
    tops = (depth == cv2.dilate(depth, np.ones((15, 15), np.uint8))) & (mask > 0)
    _, nearest = cv2.distanceTransformWithLabels((~tops).astype(np.uint8), cv2.DIST_L2, 5)
    labels, inside = nearest * mask, mask > 0
    areas, sums = np.bincount(labels[inside]), np.bincount(labels[inside], level[inside])
    cv2.imencode(".tif", labels)
    return int(np.count_nonzero((areas >= 60) & (sums >= 80 * areas)))


@functools.cache
def opened(programs: Path, file: Path) -> Slide:
    cv2.setNumThreads(1)
    return Slide(programs, file)


def run_tile(
    job: Callable[[MatLike], int], programs: Path, file: Path, corner: tuple[int, int]
) -> int:
    slide = opened(programs, file)
    (left, top), (width, height) = corner, slide.sizes[0]
    return job(slide.read(left, top, min(TILE, width - left), min(TILE, height - top)))


def run(job: Callable[[MatLike], int], programs: Path, file: Path, cores: int) -> tuple[float, int]:
    """The seconds that it takes once its processes have started, and the job's total count."""
    width, height = Slide(programs, file).sizes[0]
    corners = [(left, top) for top in range(0, height, TILE) for left in range(0, width, TILE)]
    work = functools.partial(run_tile, job, programs, file)
    with ProcessPoolExecutor(cores, multiprocessing.get_context("spawn")) as pool:
        list(pool.map(work, corners[:1] * cores))
        start = time.perf_counter()
        count = sum(pool.map(work, corners))
        return time.perf_counter() - start, count
