"""regions and merge_regions against their definitions, in NumPy."""

import numpy as np
import pytest
from scipy import ndimage, sparse
from skimage import data, filters

from harness import as_array, as_input
from images import assert_same, in_raster_order

TO_YCBCR = np.array([[0.257, 0.504, 0.098], [-0.148, -0.291, 0.439], [0.439, -0.368, -0.071]])
PICTURES = {"colour": data.astronaut()[30:290:2, 90:400:2], "grey": data.camera()[60:400:3, ::3]}
SIDES = [(-1, 0), (0, -1), (0, 1), (1, 0)]


def ycbcr(image):
    """In thousandths, which are whole numbers for u8."""
    rgb = np.broadcast_to(np.atleast_3d(image), (*image.shape[:2], 3))
    return np.rint(1000 * (rgb @ TO_YCBCR.T + [16, 128, 128]))


def shifted(image, dy, dx, mode):
    padded = np.pad(image, [(1, 1), (1, 1), (0, 0)][: image.ndim], mode)
    return padded[1 + dy :, 1 + dx :][: image.shape[0], : image.shape[1]]


def length(vectors):
    return np.sqrt((vectors**2).sum(-1))


def mean_colours(colours, labels):
    sums = [np.bincount(labels.ravel(), colours[..., i].ravel()) for i in range(3)]
    return np.stack(sums, -1) / np.maximum(np.bincount(labels.ravel()), 1)[:, None]


def grow(image, similarity, distance):
    colours = ycbcr(image)
    window = np.stack([shifted(colours, dy, dx, "edge") for dy in (-1, 0, 1) for dx in (-1, 0, 1)])
    sigma = window.std(0).sum(-1)
    alike = 1 - sigma / sigma.max()
    if similarity == "auto":
        similarity = filters.threshold_otsu(alike)
    seeds = (alike > similarity) & (length(window - colours).max(0) / length(colours) < distance)
    labels = ndimage.label(seeds)[0]
    while not labels.all():
        touching = np.sort([shifted(labels, dy, dx, "constant") for dy, dx in SIDES], axis=0)
        gaps = np.where(touching, length(colours - mean_colours(colours, labels)[touching]), np.inf)
        labels = np.where(labels, labels, np.choose(gaps.argmin(0), touching))
    return in_raster_order(labels), similarity


def merge(image, labels, distance, min_area):
    colours = ycbcr(image)
    for by_size in (False, True):
        while True:
            size = labels.max() + 1
            touch = np.zeros((size, size), bool)
            for dy, dx in SIDES:
                touch[labels, shifted(labels, dy, dx, "edge")] = True
            np.fill_diagonal(touch, False)
            means = mean_colours(colours, labels)
            shorter = np.maximum(np.minimum.outer(length(means), length(means)), 1)
            gaps = np.where(touch, length(means[:, None] - means) / shorter, np.inf)
            small = touch.any(1) & (np.bincount(labels.ravel()) < min_area)
            (joining,) = np.nonzero(small if by_size else gaps.min(1) < distance)
            if joining.size == 0:
                break
            links = sparse.coo_array((joining, (joining, gaps.argmin(1)[joining])), touch.shape)
            groups = sparse.csgraph.connected_components(links, directed=False)[1]
            labels = in_raster_order(groups[labels])
    return labels


@pytest.mark.parametrize("name", PICTURES)
@pytest.mark.parametrize(("similarity", "distance"), [("auto", 0.05), (0.9, 0.09), (0.98, 0.01)])
def test_regions(server, name, similarity, distance):
    expected, level = grow(PICTURES[name], similarity, distance)
    text = f"regions similarity={similarity} distance={distance} as r"
    reply = server.process(PICTURES[name], text)
    assert reply.values["r.count"] == expected.max() > 10
    assert reply.values["r.similarity"] == pytest.approx(level, abs=1e-6)
    assert_same(as_array(reply.images[0]), expected)


def test_a_deeper_copy_has_the_same_regions(server):
    image = PICTURES["colour"]
    expected = server.result(image, "regions")
    assert_same(server.result(image.astype(np.uint16) * 257, "regions"), expected)
    assert_same(server.result(image.astype(np.float32) / 4, "regions white=63.75"), expected)


@pytest.mark.parametrize("name", PICTURES)
@pytest.mark.parametrize(("distance", "min_area"), [(0.07, 0), (0, 200), (0.04, 150)])
def test_merge_regions(server, name, distance, min_area):
    image = PICTURES[name]
    labels = server.result(image, "regions similarity=0.95")
    expected = merge(image, labels, distance, min_area)
    assert 1 < expected.max() < labels.max()
    text = f"merge_regions image=picture distance={distance} min_area={min_area}"
    inputs = [as_input(labels), as_input(image, "picture")]
    reply = server.process(labels, text + " renumber=true", inputs=inputs)
    assert_same(as_array(reply.images[0]), expected)
    lowest = ndimage.minimum(labels, expected, range(expected.max() + 1)).astype(np.uint32)
    assert_same(as_array(server.process(labels, text, inputs=inputs).images[0]), lowest[expected])
