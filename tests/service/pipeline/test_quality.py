"""Blank and blurred fields."""

import cv2
import numpy as np
import pytest

from harness import as_input


def quality(server, image):
    return server.process(image, "stats", assess_quality=True).quality


def noisy(levels, noise, dtype):
    values = levels + np.random.default_rng(0).normal(0, noise, levels.shape)
    return values.astype(dtype) if dtype == np.float32 else values.round().astype(dtype)


def vignette(level):
    y, x = np.mgrid[-1:1:400j, -1:1:500j]
    return level * (1 - 0.2 * (x * x + y * y))


@pytest.mark.parametrize(
    ("level", "noise", "dtype"),
    [
        (0, 0, np.uint8),
        (230, 0, np.uint8),
        (200, 3, np.uint8),
        (150, 12, np.uint16),
        (0.01, 0.001, np.float32),
    ],
)
def test_light_and_noise_are_blank_until_there_is_one_cell(server, level, noise, dtype):
    levels = vignette(level)
    assert quality(server, noisy(levels, noise, dtype)).blank
    cv2.circle(levels, (200, 150), 6, 0.4 * level or 50, -1)
    assert not quality(server, noisy(levels, noise, dtype)).blank


def test_a_jpeg_file_of_bare_glass_is_blank(server):
    glass = noisy(vignette(220), 3, np.uint8)
    assert quality(
        server, cv2.imencode(".jpg", glass, [cv2.IMWRITE_JPEG_QUALITY, 70])[1].tobytes()
    ).blank


@pytest.mark.parametrize("noise", [0, 4])
@pytest.mark.parametrize("sigma", [2, 4, 8])
def test_blur_follows_the_sigma_that_made_it(server, sigma, noise):
    cells = np.zeros((500, 600))
    for x, y in np.random.default_rng(2).integers(0, (600, 500), (8, 2)):
        cv2.circle(cells, (x, y), 50, 500, -1)
    levels = 1000 + cv2.GaussianBlur(cells, (0, 0), sigma)
    blur = quality(server, noisy(levels, noise, np.uint16)).blur_px
    assert sigma < blur < 1.7 * sigma


def test_assessing_changes_nothing_else_in_the_reply(server, patch):
    text = "gray as level | threshold from=other as fine | label"
    inputs = [as_input(patch), as_input(patch[..., 0].copy(), "other")]
    plain = server.process(patch, text, inputs=inputs)
    assessed = server.process(patch, text, inputs=inputs, assess_quality=True)
    assert not plain.HasField("quality")
    assert assessed.quality == quality(server, patch)
    assert assessed.images == plain.images
    assert not assessed.tables
    assert dict(assessed.values) == dict(plain.values)
    assert [stage.name for stage in assessed.stages].count("quality") == 1


@pytest.mark.parametrize(("size", "assessed"), [((63, 200), False), ((64, 67), True)])
def test_small_images_are_not_assessed(server, size, assessed):
    reply = server.process(np.zeros(size, np.uint8), "gray", assess_quality=True)
    assert reply.HasField("quality") == assessed
