"""Thresholds and statistics against OpenCV, scikit-image and NumPy."""

import cv2
import numpy as np
import pytest
from skimage import filters

from harness import as_array
from images import TYPES, assert_same, grey_and_colour, noise, top_of


@pytest.fixture(scope="module")
def scenes(patch):
    """u8 images with their peak on either side, at either end, and with few levels."""
    grey = cv2.cvtColor(patch, cv2.COLOR_RGB2GRAY)
    random = np.random.default_rng(2)
    tail = random.exponential(30, (80, 90)).clip(0, 255).astype(np.uint8)
    few = [random.choice(random.integers(0, 256, 4), (9, 9)).astype(np.uint8) for _ in range(20)]
    return [grey, 255 - grey, tail, 255 - tail, tail // 2 + 60, noise((50, 60), np.uint8), *few]


def threshold(server, image, arguments):
    reply = server.process(image, f"threshold {arguments} as t")
    return reply.values["t.threshold"], as_array(reply.images[0])


@pytest.mark.parametrize("dtype", TYPES)
def test_a_fixed_threshold(server, dtype):
    image = noise((50, 70), dtype)
    level = float(image[3, 3])
    for arguments, expected in {"": image > level, "invert=true": image <= level}.items():
        reported, mask = threshold(server, image, f"value={level!r} {arguments}")
        assert reported == level
        assert_same(mask, expected)


@pytest.mark.parametrize(
    ("method", "flag", "dtype"),
    [
        ("otsu", cv2.THRESH_OTSU, np.uint8),
        ("otsu", cv2.THRESH_OTSU, np.uint16),
        ("triangle", cv2.THRESH_TRIANGLE, np.uint8),
    ],
)
def test_automatic_thresholds_equal_opencv(server, scenes, method, flag, dtype):
    for scene in scenes:
        image = scene.astype(dtype) * (top_of(dtype) // 255)
        expected, _ = cv2.threshold(image, 0, 1, flag)
        reported, mask = threshold(server, image, f"method={method}")
        assert reported == expected
        assert_same(mask, image > expected)


def test_automatic_thresholds_on_deeper_types(server, scenes):
    for scene in scenes[:5]:
        image = cv2.GaussianBlur(scene.astype(np.float32), (0, 0), 0.7) / 7 - 3
        expected = filters.threshold_otsu(image.astype(float))
        assert threshold(server, image, "")[0] == pytest.approx(expected, abs=1e-9)
        # scikit-image's line starts one bin further in than OpenCV's, and it does not step back.
        expected = filters.threshold_triangle(image.astype(float))
        bin_width = float(np.ptp(image)) / 256
        reported, _ = threshold(server, image, "method=triangle")
        assert reported == pytest.approx(expected, abs=1.01 * bin_width)
        deep = scene.astype(np.uint16) + 1000
        reported, _ = threshold(server, deep, "method=triangle")
        assert reported == pytest.approx(filters.threshold_triangle(deep), abs=1)


def test_scale_offset_and_floor(server, scenes):
    image = scenes[2]
    otsu, _ = cv2.threshold(image, 0, 1, cv2.THRESH_OTSU)
    dark, darkish = np.percentile(image, (5, 25))
    cases = {
        "scale=0.5 offset=2": otsu / 2 - 2,
        "floor=1": otsu,
        "scale=0.1 floor=33.5": 33.5,
        "scale=0 floor=auto": darkish + 8 * (darkish - dark),
    }
    for arguments, expected in cases.items():
        reported, mask = threshold(server, image, arguments)
        assert reported == pytest.approx(expected)
        assert_same(mask, image > expected)


def test_thresholds_for_each_pixel(server, scenes):
    for image in scenes[:3]:
        for radius, offset in [(1, 0), (15, 4), (200, -3)]:
            size = 2 * radius + 1
            expected = cv2.adaptiveThreshold(
                image, 1, cv2.ADAPTIVE_THRESH_MEAN_C, cv2.THRESH_BINARY, size, offset
            )
            text = f"threshold method=adaptive radius={radius} offset={offset}"
            assert_same(server.result(image, text), expected > 0, text)
        highest = cv2.dilate(image, np.ones((7, 7)))
        text = "dilate radius=3 as top | threshold from=input above=top scale=0.875 floor=40"
        assert_same(server.result(image, text), image > np.maximum(0.875 * highest, 40))


@pytest.mark.parametrize("dtype", TYPES)
def test_stats_and_focus(server, dtype):
    for image in grey_and_colour(dtype):
        exact = image.astype(float)
        expected = {"min": exact.min(), "max": exact.max(), "mean": exact.mean()}
        assert server.row(image, "stats") == pytest.approx(
            expected | {"stddev": exact.std()}, 1e-12
        )
        dx, dy = (cv2.Sobel(exact, -1, *axis) for axis in ((1, 0), (0, 1)))
        expected = {
            "laplacian_variance": cv2.Laplacian(exact, -1).var(),
            "tenengrad": (dx * dx + dy * dy).mean(),
        }
        tolerance = 1e-6 if dtype == np.float32 else 1e-12
        assert server.row(image, "focus") == pytest.approx(expected, tolerance)


def test_focus_ranks_a_stack(server, patch):
    stack = [server.row(patch, f"gray | gaussian sigma={s} | focus") for s in (0.1, 1, 2, 4)]
    for score in ("laplacian_variance", "tenengrad"):
        scores = [row[score] for row in stack]
        assert scores == sorted(set(scores), reverse=True)


def test_a_later_step_can_use_a_statistic(server, scenes):
    image = scenes[0]
    mask = server.result(image, "stats as s | threshold from=input value=(s.mean - s.stddev)")
    assert_same(mask, image > image.mean() - image.std())
