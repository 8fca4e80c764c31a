"""The steps that are timed on the large field, each with the OpenCV calls that do the same."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
from cv2.typing import MatLike

from baselines import opencv
from support.agreement import wrong_edges, wrong_figures, wrong_levels, wrong_objects
from support.fields import TO_MASK


class Case(NamedTuple):
    pipeline: str
    opencv: Callable[[MatLike], MatLike]
    image: str = "u8"  # One of `fields.INPUTS`.
    gpu_target_us: int | None = None
    share_wrong: Callable[[MatLike, MatLike], float] = wrong_levels

    @property
    def title(self) -> str:
        side = self.pipeline.count(";") + 1
        if side == 1:
            return self.pipeline
        return f"convolve {side}x{side}" + (" of fractions" if "." in self.pipeline else "")

    @property
    def prepare(self) -> str:
        return TO_MASK if self.image.startswith("mask") else ""


def convolution(side: int, weight: float = 1, image: str = "u8") -> Case:
    rows = ";".join([" ".join([str(weight)] * side)] * side)
    kernel = np.full((side, side), 1 / side**2)
    pipeline = f"convolve kernel=[{rows}] normalize=true"
    return Case(pipeline, lambda a: cv2.filter2D(a, -1, kernel), image)


def resizing(scale: float, image: str = "u8") -> Case:
    return Case(f"resize scale={scale}", lambda a: opencv.resize(a, scale), image)


canny_case = functools.partial(Case, "canny low=50 high=150", opencv.canny, share_wrong=wrong_edges)
label_case = functools.partial(Case, "label", opencv.label, share_wrong=wrong_objects)
distance_case = functools.partial(Case, "distance", opencv.distance)

CASES = [
    Case("gaussian size=5 | canny low=50 high=150", opencv.smooth_canny, "u8", 200, wrong_edges),
    Case("gaussian size=5", lambda a: cv2.GaussianBlur(a, (5, 5), 0), "u8", 80),
    Case("gaussian size=15", lambda a: cv2.GaussianBlur(a, (15, 15), 0), "u8", 180),
    Case("laplacian", opencv.laplacian, "u8", 55),
    Case("roberts", opencv.roberts, "u8", 55),
    Case("sobel", opencv.sobel, "u8", 55),
    Case("dilate radius=1", lambda a: cv2.dilate(a, opencv.square(1)), "u8", 55),
    Case("dilate radius=7", lambda a: cv2.dilate(a, opencv.square(7)), "u8", 200),
    Case("mean radius=7", lambda a: cv2.blur(a, (15, 15)), "u8", 200),
    label_case("mask", 220),
    distance_case("mask", 1500),
    Case("gray", lambda a: cv2.cvtColor(a, cv2.COLOR_RGB2GRAY), "u8 RGB"),
    Case("color to=lab | channel index=1", opencv.green_to_red, "u8 RGB", 300),
    Case("invert", cv2.bitwise_not),
    resizing(0.25),
    resizing(0.3),
    resizing(0.3, "u8 RGB"),
    resizing(1.5),
    Case("gaussian sigma=4", lambda a: cv2.GaussianBlur(a, (0, 0), 4), "f32"),
    Case("mean radius=100", lambda a: cv2.blur(a, (201, 201))),
    Case("mean radius=7", lambda a: cv2.blur(a, (15, 15)), "f32"),
    Case("median radius=1", lambda a: cv2.medianBlur(a, 3)),
    Case("median radius=3", lambda a: cv2.medianBlur(a, 7)),
    convolution(5),
    convolution(5, 0.3),
    convolution(5, 0.3, "u8 RGB"),
    convolution(65),
    Case("laplacian", opencv.laplacian, "u8 RGB"),
    Case("threshold method=otsu", lambda a: cv2.threshold(a, 0, 255, cv2.THRESH_OTSU)[1]),
    Case("dilate radius=100", lambda a: cv2.dilate(a, opencv.square(100))),
    Case("dilate radius=7 shape=disk", lambda a: cv2.dilate(a, opencv.disk(7))),
    Case("stats", opencv.stats, share_wrong=wrong_figures),
    canny_case("u8 noise"),
    canny_case("u8 faint spiral"),
    distance_case("mask of all but one corner"),
    distance_case("mask of a checkerboard"),
    label_case("mask of noise"),
    label_case("mask of a checkerboard"),
    label_case("mask of a spiral"),
]
