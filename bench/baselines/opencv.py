"""Cytomill's steps in OpenCV."""

import cv2
import numpy as np
from cv2.typing import MatLike

EDGE_JOB = "gray | gaussian size=5 | canny low=50 high=150"


def square(radius: int) -> MatLike:
    return np.ones((2 * radius + 1,) * 2, np.uint8)


def disk(radius: int) -> MatLike:
    y, x = np.ogrid[-radius : radius + 1, -radius : radius + 1]
    inside: MatLike = (x * x + y * y <= radius * radius).astype(np.uint8)
    return inside


def canny(grey: MatLike) -> MatLike:
    return cv2.Canny(grey, 50, 150, L2gradient=True)


def smooth_canny(grey: MatLike) -> MatLike:
    return canny(cv2.GaussianBlur(grey, (5, 5), 0))


def edge_job(rgb: MatLike) -> MatLike:
    return smooth_canny(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY))


def laplacian(image: MatLike) -> MatLike:
    return cv2.filter2D(image, -1, np.array([[-1, -1, -1], [-1, 8, -1], [-1, -1, -1]]))


def sobel(image: MatLike) -> MatLike:
    dx, dy = cv2.Sobel(image, cv2.CV_32F, 1, 0), cv2.Sobel(image, cv2.CV_32F, 0, 1)
    return cv2.convertScaleAbs(cv2.magnitude(dx, dy))


def roberts(image: MatLike) -> MatLike:
    padded = cv2.copyMakeBorder(image, 0, 1, 0, 1, cv2.BORDER_REPLICATE)
    down = cv2.subtract(padded[1:, 1:], padded[:-1, :-1], dtype=cv2.CV_32F)
    up = cv2.subtract(padded[1:, :-1], padded[:-1, 1:], dtype=cv2.CV_32F)
    return cv2.convertScaleAbs(cv2.magnitude(down, up))


def green_to_red(rgb: MatLike) -> MatLike:
    """Lab's a, which OpenCV gives as u8."""
    return cv2.extractChannel(cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab), 1)


def resize(image: MatLike, scale: float) -> MatLike:
    size = round(image.shape[1] * scale), round(image.shape[0] * scale)
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)


def stats(image: MatLike) -> MatLike:
    """The least, the most, the mean and the standard deviation."""
    return np.array([*cv2.minMaxLoc(image)[:2], *np.ravel(cv2.meanStdDev(image))])


def label(mask: MatLike) -> MatLike:
    return cv2.connectedComponents(mask)[1]


def distance(mask: MatLike) -> MatLike:
    return cv2.distanceTransform(mask, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
