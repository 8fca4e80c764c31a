"""Three recipes, at their default parameters, in scikit-image and SciPy.

Each returns the labels, and the recipe's other output.
"""

from typing import Any

import numpy as np
from scipy import ndimage, sparse
from skimage import color, filters, measure, morphology, segmentation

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


def laplace(image: Array) -> Array:
    return ndimage.laplace(image, mode="mirror")


def keep_only(labels: Array, kept: list[int]) -> Array:
    numbers = np.zeros(labels.max() + 1, np.int32)
    numbers[kept] = np.arange(1, len(kept) + 1)
    return numbers[labels]


def thickness(image: Array) -> float:
    return 2 * float(ndimage.distance_transform_edt(np.pad(image, 1)).max())


def bacilli(rgb: Array) -> tuple[Array, Array]:
    red, green = (rgb[..., channel].astype(np.float32) for channel in (0, 1))
    gain = np.float32(135 / (green.mean() + 3 * laplace(green).std() + 1e-9))
    red, green = red * gain, green * gain
    density = np.log10(np.maximum(red, 1) / np.maximum(green, 1))
    pink = ndimage.white_tophat(blur(density, 3.5), 43) > 0.025
    ridge = 16 * laplace(blur(green, 4))
    red = blur(red, 4)
    pink_ridge = ridge - 16 * laplace(red)
    slope = np.hypot(*(ndimage.sobel(red, axis, mode="mirror") for axis in (0, 1)))

    def is_rod(part: Any) -> bool:
        if not 300 <= part.area <= 2000:
            return False
        width = thickness(part.image)
        return bool(
            width <= 17
            and part.area / width**2 >= 2.2
            and ridge[part.slice][part.image].max() >= 4
            and part.axis_major_length >= 1.3 * part.axis_minor_length
            and pink_ridge[part.slice][part.image].mean() >= 0.7
            and slope[part.slice][part.image].mean() <= 13
        )

    parts = measure.label((ridge > 1.3) & pink)
    cut = set(np.concatenate([parts[0], parts[-1], parts[:, 0], parts[:, -1]]).tolist())
    whole = (part for part in measure.regionprops(parts) if part.label not in cut)
    labels = keep_only(parts, [part.label for part in whole if is_rod(part)])
    table = measure.regionprops_table(labels, None, SHAPE_COLUMNS, extra_properties=[thickness])
    return labels, table


def nuclei_fluorescence(image: Array) -> tuple[Array, Array]:
    """scikit-image's peaks and watershed break ties in their own way."""
    grey = image.astype(np.float32)
    level = ndimage.white_tophat(blur(grey, 0.85), 51)
    low, high = np.percentile(level, (0.5, 5))
    root = np.sqrt(np.maximum(level, 0))
    bright = filters.threshold_otsu(root)
    nearby = ndimage.grey_dilation(level, footprint=morphology.disk(6))
    rough = (level > np.maximum(0.35 * nearby, high + 11 * (high - low))) & (root > bright)
    holes = segmentation.clear_border(measure.label(~rough, connectivity=1))
    nuclei = rough | ((holes > 0) & (np.bincount(holes.ravel()) <= 100)[holes])

    depth = blur(ndimage.distance_transform_edt(nuclei) + level * (0.3 / bright**2), 1.6)
    centres = measure.label(morphology.h_maxima(depth * nuclei, 0.6))
    parts = segmentation.watershed(-depth, centres, mask=nuclei)
    least_mean = 0.4 * laplace(grey).std() + 0.08 * grey.mean()
    found = measure.regionprops(parts, level)
    kept = [part.label for part in found if part.area >= 30 and part.intensity_mean >= least_mean]
    labels = keep_only(parts, kept)
    columns = SHAPE_COLUMNS + LEVEL_COLUMNS
    return labels, measure.regionprops_table(labels, image, columns, extra_properties=[thickness])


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
