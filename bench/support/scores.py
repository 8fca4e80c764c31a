"""Scores a segmentation against what people marked."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Labels = NDArray[np.integer[Any]]


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float

    def holds(self, x: float, y: float) -> bool:
        return self.x <= x <= self.x + self.width and self.y <= y <= self.y + self.height


class Tally(NamedTuple):
    """Of the objects `found`, `hits` are among those that people `marked`."""

    hits: int
    found: int
    marked: int

    @property
    def precision(self) -> float:
        return self.hits / self.found if self.found else 1.0

    @property
    def recall(self) -> float:
        return self.hits / self.marked if self.marked else 1.0

    @property
    def f1(self) -> float:
        total = self.found + self.marked
        return 2 * self.hits / total if total else 1.0


def pooled(tallies: Iterable[Tally]) -> Tally:
    return Tally(*map(sum, zip(Tally(0, 0, 0), *tallies, strict=True)))


def match_boxes(centroids: Sequence[tuple[float, float]], boxes: Sequence[Box]) -> Tally:
    """Each centroid in turn takes the first box around it that is still free."""
    free = list(boxes)
    for x, y in centroids:
        if taken := next((box for box in free if box.holds(x, y)), None):
            free.remove(taken)
    return Tally(len(boxes) - len(free), len(centroids), len(boxes))


class Overlaps:
    """The pairs of labels that share pixels. A full table would not fit for a large image."""

    def __init__(self, found: Labels, marked: Labels) -> None:
        if found.shape != marked.shape:
            raise ValueError(f"the labels' shape is {marked.shape}, but the image's {found.shape}")
        self.found, rows, self.found_areas = np.unique(
            found.ravel(), return_inverse=True, return_counts=True
        )
        self.marked, columns, self.marked_areas = np.unique(
            marked.ravel(), return_inverse=True, return_counts=True
        )
        pairs, self.areas = np.unique(rows * len(self.marked) + columns, return_counts=True)
        self.rows, self.columns = np.divmod(pairs, len(self.marked))


def match_outlines(found: Labels, marked: Labels) -> Tally:
    """A hit has an intersection over union above a half, so no object can be in two."""
    pairs = Overlaps(found, marked)
    unions = pairs.found_areas[pairs.rows] + pairs.marked_areas[pairs.columns] - pairs.areas
    are_objects = (pairs.found[pairs.rows] != 0) & (pairs.marked[pairs.columns] != 0)
    hits = are_objects & (2 * pairs.areas > unions)
    return Tally(*(int(np.count_nonzero(each)) for each in (hits, pairs.found, pairs.marked)))


def rand_index(found: Labels, marked: Labels) -> float:
    """The share of pixel pairs that both put in one region, or both in two."""

    def pairs_within(areas: Labels) -> float:
        return float(np.sum(areas * (areas - 1.0))) / 2

    pairs = Overlaps(found, marked)
    together = pairs_within(pairs.found_areas) + pairs_within(pairs.marked_areas)
    disputed = together - 2 * pairs_within(pairs.areas)
    return 1 - disputed / max(found.size * (found.size - 1) / 2, 1)


def variation_of_information(found: Labels, marked: Labels) -> float:
    """In bits: what each of the two leaves unknown about the other."""

    def entropy(areas: Labels) -> float:
        return float(np.sum(areas * np.log2(found.size / areas))) / found.size

    pairs = Overlaps(found, marked)
    return 2 * entropy(pairs.areas) - entropy(pairs.found_areas) - entropy(pairs.marked_areas)
