"""Filters, edges and morphology against OpenCV and SciPy. Integers must match exactly."""

import cv2
import numpy as np
import pytest
from scipy import ndimage

from images import TYPES, assert_same, grey_and_colour, noise, stored, top_of

pytestmark = pytest.mark.parametrize("dtype", TYPES)
# For samples from -1 to 1, whose sums the oracles add in another order.
TOLERANCE = 2e-6
PREWITT = [[-1, 0, 1]] * 3


def correlated(image, kernel, mode="mirror"):
    weights = np.array(kernel, float)
    return ndimage.correlate(image.astype(float), weights, mode=mode, axes=(0, 1))


def as_text(kernel):
    return "[" + "\n".join(" ".join(map(str, row)) for row in kernel) + "]"


def test_mean(server, dtype):
    for image in grey_and_colour(dtype):
        for radius, iterations in [(0, 1), (1, 1), (2, 3), (7, 1), (120, 1)]:
            expected = image
            for _ in range(iterations):
                size = 2 * radius + 1
                exact = ndimage.uniform_filter(expected, size, float, "mirror", axes=(0, 1))
                expected = stored(exact, dtype)
            text = f"mean radius={radius} iterations={iterations}"
            assert_same(server.result(image, text), expected, text, TOLERANCE)


def test_median(server, dtype):
    for image in grey_and_colour(dtype):
        for radius in (1, 2, 3):
            size = 2 * radius + 1
            if dtype == np.uint8:
                expected = cv2.medianBlur(image, size)
            else:
                expected = ndimage.median_filter(image, size, mode="nearest", axes=(0, 1))
            assert_same(server.result(image, f"median radius={radius}"), expected)


def test_laplacian_and_sharpen(server, dtype):
    for image in grey_and_colour(dtype):
        four = -cv2.Laplacian(image.astype(float), cv2.CV_64F)
        eight = correlated(image, [[-1, -1, -1], [-1, 8, -1], [-1, -1, -1]])
        cases = {
            "laplacian": stored(eight, dtype),
            "laplacian neighbors=4": stored(four, dtype),
            "laplacian signed=true": stored(eight, np.float32),
            "laplacian neighbors=4 signed=true": stored(four, np.float32),
            "sharpen": stored(image + four, dtype),
            "sharpen amount=0.25": stored(image + four / 4, dtype),
        }
        for text, expected in cases.items():
            assert_same(server.result(image, text), expected, text, TOLERANCE)


def test_gradients(server, dtype):
    faint = [stored(image / 9, dtype) for image in grey_and_colour(dtype)]
    for image in grey_and_colour(dtype) + faint:
        slopes = {
            "sobel": [cv2.Sobel(image.astype(float), -1, *axis) for axis in ((1, 0), (0, 1))],
            "prewitt": [correlated(image, kernel) for kernel in (PREWITT, np.transpose(PREWITT))],
        }
        for name, (dx, dy) in slopes.items():
            assert_same(server.result(image, name), stored(np.hypot(dx, dy), dtype), "", TOLERANCE)
            for axis, slope in (("x", dx), ("y", dy)):
                result = server.result(image, f"{name} axis={axis}")
                assert_same(result, stored(slope, np.float32), name, TOLERANCE)
        rising = correlated(image, [[0, 0, 0], [0, 0, -1], [0, 1, 0]], "nearest")
        falling = correlated(image, [[0, 0, 0], [0, -1, 0], [0, 0, 1]], "nearest")
        expected = stored(np.hypot(rising, falling), dtype)
        assert_same(server.result(image, "roberts"), expected, "roberts", TOLERANCE)


def test_convolve(server, dtype):
    random = np.random.default_rng(1)
    for image in (noise((2, 3), dtype), noise((70, 131, 3), dtype)):
        for shape in [(1, 1), (3, 3), (1, 7), (5, 3), (65, 65)]:
            # Eighths keep the sums exact, and give ties.
            kernel = random.integers(-3, 6, shape) / 8 + 1 / 8
            kernel[0, 0] = 2
            text = f"convolve kernel={as_text(kernel)}"
            exact = correlated(image, kernel)
            tolerance = TOLERANCE * kernel.size
            assert_same(server.result(image, text), stored(exact, dtype), "", tolerance)
            result = server.result(image, f"{text} normalize=true")
            assert_same(result, stored(exact / kernel.sum(), dtype), "", TOLERANCE)
            flipped = ndimage.convolve(image.astype(float), kernel, mode="mirror", axes=(0, 1))
            result = server.result(image, f"{text} flip=true signed=true")
            assert_same(result, stored(flipped, np.float32), "", tolerance)
    kernel = np.array([[1, 0, 0], [0, 0.5, 0], [0, -1, 0]])
    result = server.result(image, f"convolve kernel={as_text(kernel)}")
    assert_same(result, cv2.filter2D(image, -1, kernel), "", TOLERANCE)


OPERATIONS = {
    "erode": cv2.MORPH_ERODE,
    "dilate": cv2.MORPH_DILATE,
    "open": cv2.MORPH_OPEN,
    "close": cv2.MORPH_CLOSE,
    "tophat": cv2.MORPH_TOPHAT,
}


def footprint(shape, radius):
    y, x = np.ogrid[-radius : radius + 1, -radius : radius + 1]
    inside = {"square": x * y == x * y, "disk": x * x + y * y <= radius**2, "cross": x * y == 0}
    return inside[shape].astype(np.uint8)


@pytest.mark.parametrize("shape", ["square", "disk", "cross"])
def test_morphology(server, dtype, shape):
    for image in grey_and_colour(dtype):
        for radius, iterations in [(0, 1), (1, 1), (2, 3), (13, 1)]:
            for name, operation in OPERATIONS.items():
                text = f"{name} shape={shape} radius={radius} iterations={iterations}"
                element = footprint(shape, radius)
                expected = cv2.morphologyEx(image, operation, element, iterations=iterations)
                assert_same(server.result(image, text), expected, text)


def test_the_largest_shapes(server, dtype):
    image = cv2.GaussianBlur(noise((230, 260), dtype), (0, 0), 4)
    for shape in ("square", "disk", "cross"):
        expected = cv2.dilate(image, footprint(shape, 100))
        assert_same(server.result(image, f"dilate radius=100 shape={shape}"), expected, shape)


def test_a_mask_stays_a_mask(server, dtype):
    image = cv2.GaussianBlur(np.abs(noise((97, 150), dtype)), (0, 0), 2)
    level = top_of(dtype) / 2
    mask = (image > level).astype(np.uint8)
    for name, operation in OPERATIONS.items():
        for shape, radius in [("disk", 2), ("square", 9)]:
            text = f"threshold value={level} | {name} shape={shape} radius={radius}"
            expected = cv2.morphologyEx(mask, operation, footprint(shape, radius)) > 0
            assert_same(server.result(image, text), expected, text)
    expected = cv2.medianBlur(mask, 3) > 0
    assert_same(server.result(image, f"threshold value={level} | median"), expected)
