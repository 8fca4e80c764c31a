"""How far a peer's result is from OpenCV's, so that a wrong call cannot pass for a fast one.

Each function gives the share of the result that is wrong, from 0 to 1.
"""

import cv2
import numpy as np
from cv2.typing import MatLike

# Libraries extend an image in different ways, so this much of each side is not compared.
BORDER = 100


def wrong_levels(actual: MatLike, expected: MatLike) -> float:
    """Integers may be rounded the other way."""
    is_float = expected.dtype == np.float32
    if not is_float and actual.dtype != expected.dtype:
        actual = cv2.convertScaleAbs(actual)
    border = min(BORDER, min(expected.shape[:2]) // 4)
    error = cv2.absdiff(actual, expected)[border:-border, border:-border]
    return 1 - np.count_nonzero(error <= (0.01 if is_float else 1)) / error.size


def wrong_figures(actual: MatLike, expected: MatLike) -> float:
    return float(np.mean(~np.isclose(actual, expected, rtol=1e-4)))


def wrong_edges(actual: MatLike, expected: MatLike) -> float:
    """Edge pixels of either that have none of the other's within a pixel."""

    def strays(edges: MatLike, others: MatLike) -> float:
        near = cv2.dilate(others, np.ones((3, 3), np.uint8))
        total = np.count_nonzero(edges)
        return np.count_nonzero(edges[near == 0]) / total if total else 0

    return max(strays(actual, expected), strays(expected, actual))


def wrong_objects(actual: MatLike, expected: MatLike) -> float:
    """Objects that are split or joined, however they are numbered. The background is ignored."""
    inside = expected > 0
    theirs, ours = actual[inside].astype(np.intp), expected[inside].astype(np.intp)
    partner = np.zeros(ours.max() + 1, np.intp)
    partner[ours] = theirs
    objects = len(partner) - 1
    split = len(np.unique(ours[partner[ours] != theirs]))
    joined = objects - len(np.unique(partner[1:]))
    return min(1, (split + joined) / objects)
