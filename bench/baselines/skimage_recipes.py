"""The recipe `regions` in scikit-image and SciPy, and what other recipes' baselines share."""

from typing import Any

import numpy as np
from scipy import ndimage, sparse
from skimage import color, measure, segmentation

Array = Any
SHAPE_COLUMNS = (
    "label",
    "area",
    "centroid",
    "bbox",
    "perimeter",
    "axis_major_length",
    "axis_minor_length",
    "eccentricity",
    "orientation",
)
LEVEL_COLUMNS = ("intensity_mean", "intensity_min", "intensity_max", "intensity_std")


def blur(image: Array, sigma: float) -> Array:
    return ndimage.gaussian_filter(image, sigma, mode="mirror", axes=(0, 1))


def keep_only(labels: Array, kept: list[int]) -> Array:
    numbers = np.zeros(labels.max() + 1, np.int32)
    numbers[kept] = np.arange(1, len(kept) + 1)
    return numbers[labels]


def thickness(image: Array) -> float:
    return 2 * float(ndimage.distance_transform_edt(np.pad(image, 1)).max())


def sums_by_label(labels: Array, image: Array) -> Array:
    """A row for each label: its area, and then each channel's sum."""
    weights = [None, *image.reshape(labels.size, -1).T]
    return np.column_stack([np.bincount(labels.ravel(), each) for each in weights])


def merge_regions(labels: Array, colours: Array, distance: float, min_area: int) -> Array:
    """Labels count from 0. scikit-image's own graph visits each pixel in Python, so is not used."""
    sums = sums_by_label(labels, colours)
    sides = ((labels[1:], labels[:-1]), (labels[:, 1:], labels[:, :-1]))
    pairs = np.hstack([(a[a != b], b[a != b]) for a, b in sides])
    pairs = np.hstack([pairs, pairs[::-1]])
    numbers = np.arange(len(sums))
    for by_area in (False, True):
        while pairs.size:
            count = len(sums)
            first, second = np.divmod(
                np.unique(pairs[0].astype(np.int64) * count + pairs[1]), count
            )
            means = sums[:, 1:] / sums[:, :1]
            lengths = np.linalg.norm(means, axis=1)
            apart = np.linalg.norm(means[first] - means[second], axis=1)
            apart /= np.minimum(lengths[first], lengths[second])
            order = np.lexsort((apart, first))
            nearest = order[np.unique(first[order], return_index=True)[1]]
            joins = nearest[(sums[first, 0] < min_area if by_area else apart < distance)[nearest]]
            if not joins.size:
                break
            links = np.ones(len(joins)), (first[joins], second[joins])
            _, merged = sparse.csgraph.connected_components(sparse.coo_array(links, (count, count)))
            sums, numbers = sums_by_label(merged, sums)[:, 1:], merged[numbers]
            pairs = merged[np.array([first, second])]
            pairs = pairs[:, pairs[0] != pairs[1]]
    return numbers[labels]


def regions(rgb: Array) -> tuple[Array, Array]:
    """The seeds and the merging are the recipe's. Neither library grows regions by their mean
    colours, so a watershed on the roughness stands in for that."""
    colours = color.rgb2ycbcr(blur(rgb.astype(np.float32), 1.5).round() / 255)
    mean, mean_square = (
        ndimage.uniform_filter(each, 3, mode="nearest", axes=(0, 1))
        for each in (colours - 128, (colours - 128) ** 2)
    )
    roughness = np.sqrt(np.maximum(mean_square - mean**2, 0)).sum(axis=2)
    seeds = roughness < 0.1 * roughness.max()
    height, width = seeds.shape
    padded = np.pad(colours, ((1, 1), (1, 1), (0, 0)), "edge")
    limit = 0.09**2 * np.einsum("yxc,yxc->yx", colours, colours)
    for y, x in set(np.ndindex(3, 3)) - {(1, 1)}:
        step = padded[y : y + height, x : x + width] - colours
        seeds &= np.einsum("yxc,yxc->yx", step, step) < limit
    grown = segmentation.watershed(roughness, measure.label(seeds, connectivity=1))
    labels = merge_regions(grown - 1, colours, 0.07, 1500)
    sums = sums_by_label(labels, rgb)
    return labels + 1, (sums[:, 1:] / sums[:, :1]).round().astype(np.uint8)[labels]
