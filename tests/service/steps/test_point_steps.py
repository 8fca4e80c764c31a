"""Colour, tone, arithmetic and geometry against OpenCV, scikit-image and NumPy."""

import cv2
import numpy as np
import pytest
from skimage import color, exposure

from harness import as_array, as_input
from images import TYPES, assert_same, noise, stored, top_of

RGB = np.concatenate(
    [noise((60, 64, 3), np.uint8), np.arange(256, dtype=np.uint8).repeat(3).reshape(4, 64, 3)]
)


def with_other(server, image, other, text):
    inputs = [as_input(image), as_input(other, "other")]
    return as_array(server.process(image, text, inputs=inputs).images[0])


def assert_rounded_from(actual, exact, dtype):
    """Within half a level, so a tie may go either way; on floats, within their own rounding."""
    assert actual.dtype == dtype
    if dtype == np.float32:
        np.testing.assert_allclose(actual, exact, rtol=1e-7, atol=1e-12)
    else:
        np.testing.assert_allclose(actual, exact.clip(0, top_of(dtype)), rtol=0, atol=0.500001)


@pytest.mark.parametrize("dtype", TYPES)
def test_channel(server, dtype):
    image = noise((9, 70, 3), dtype)
    for index in range(3):
        assert_same(server.result(image, f"channel index={index}"), image[..., index])


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_the_brightest_channel(server, dtype):
    image = noise((9, 70, 3), dtype)
    assert_same(server.result(image, "gray method=max"), image.max(axis=2))
    edges = server.result(image, "gray method=max | canny")
    assert_same(edges, server.result(image.max(axis=2), "canny"))


@pytest.mark.parametrize(
    ("dtype", "top", "white"),
    [("u1", 60, 255), ("u2", 200, 255), ("u2", 3000, 4095), ("u2", 5000, 16383), ("f4", 1.05, 1)],
)
def test_expose_finds_a_cameras_white(server, dtype, top, white):
    image = (noise((40, 70, 3), np.uint16) / 65535 * top).astype(dtype)
    reply = server.process(image, "expose light=transmitted as e")
    assert dict(reply.values) == {"e.low": 0, "e.high": white}
    expected = np.rint((np.float64(image) * 255 / white).clip(0, 255)).astype(np.uint8)
    assert_same(server.result(image, "expose light=transmitted"), expected)


@pytest.mark.parametrize(("dtype", "span", "least"), [("u1", 9, 32), ("u2", 900, 32), ("f4", 9, 0)])
def test_expose_compresses_emitted_light(server, dtype, span, least):
    image = (100 + noise((40, 700), np.uint16) / 65535 * span).astype(dtype)
    low, high = np.percentile(np.float64(image), [0.5, 99.99])
    expected = 255 * np.clip((image - low) / max(high - low, least), 0, 1) ** 0.375
    assert_same(server.result(image, "expose light=emitted"), np.rint(expected).astype(np.uint8))


def test_colour_spaces(server):
    matrix = np.array([[0.257, 0.504, 0.098], [-0.148, -0.291, 0.439], [0.439, -0.368, -0.071]])
    # scikit-image's white point differs from OpenCV's and ours in its fifth digit.
    spaces = {
        "ycbcr": (RGB @ matrix.T + [16, 128, 128], 2e-5),
        "lab": (color.rgb2lab(RGB), 0.01),
        "hsv": (color.rgb2hsv(RGB) * [360, 1, 1], 4e-5),
    }
    for space, (expected, tolerance) in spaces.items():
        for image in (RGB, RGB.astype(np.uint16) * 257, RGB.astype(np.float32)):
            result = server.result(image, f"color to={space}")
            assert_same(result, expected.astype(np.float32), space, tolerance)
        unit = server.result(RGB / np.float32(255), f"color to={space} white=1")
        assert_same(unit, expected.astype(np.float32), space, tolerance + 1e-3)
        back = f"color to={space} | color source={space} to=rgb"
        assert_same(server.result(RGB, back), RGB.astype(np.float32), space, 1e-3)


def test_grey_has_no_colour_in_lab(server):
    lab = server.result(RGB[-4:], "color to=lab")
    assert np.abs(lab[..., 1:]).max() < 1e-9
    assert (lab[0, 0, 0], lab[-1, -1, 0]) == (0, 100)


@pytest.mark.parametrize(
    ("arguments", "second", "index"),
    [
        ("name=hematoxylin", (0.07, 0.99, 0.11), 0),
        ("name=eosin", (0.07, 0.99, 0.11), 1),
        ("name=residual", (0.07, 0.99, 0.11), 2),
        ("name=dab", (0.27, 0.57, 0.78), 1),
        ("name=haematoxylin vectors=[65 70 29; 1 2 3]", (1, 2, 3), 0),
    ],
)
def test_stain(server, arguments, second, index):
    vectors = np.array([(0.65, 0.70, 0.29), second, np.cross((0.65, 0.70, 0.29), second)])
    unmix = np.linalg.inv(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
    result = server.result(RGB, f"stain {arguments}")
    expected = (-np.log10(np.maximum(RGB, 1) / 255) @ unmix)[..., index]
    assert_same(result, expected.astype(np.float32), tolerance=1e-6)
    # scikit-image counts density in units of 6, and drops what is negative.
    theirs = 6 * color.separate_stains(np.maximum(RGB, 1), unmix)[..., index]
    np.testing.assert_allclose(result.clip(0), theirs, atol=1e-6)


@pytest.mark.parametrize("dtype", TYPES)
def test_convert(server, dtype):
    image = noise((40, 50, 3), dtype)
    for name, target in zip(("u8", "u16", "f32"), TYPES, strict=True):
        for scale, offset in [(1, 0), (0.5, 0), (-257, 1000.25)]:
            result = server.result(image, f"convert to={name} scale={scale} offset={offset}")
            assert_same(result, stored(image.astype(float) * scale + offset, target))


@pytest.mark.parametrize("dtype", TYPES)
def test_tone_curves(server, dtype):
    image = np.abs(noise((40, 50, 3), dtype))
    image[0, 0] = 0
    top = top_of(dtype)
    unit = image.astype(float) / top
    curves = {
        "brightness amount=0.3": unit * 0.7 + 0.3,
        "brightness amount=-1": unit * 2 - 1,
        "invert": 1 - unit,
        f"invert white={top / 2}": 0.5 - unit,
        "contrast gain=2.5": (unit - 0.5) * 2.5 + 0.5,
    }
    curves |= {f"gamma value={p}": exposure.adjust_gamma(unit, p) for p in (0, 0.45, 1, 2.2, 5)}
    for text, expected in curves.items():
        assert_rounded_from(server.result(image, text), expected * top, dtype)


@pytest.mark.parametrize("dtype", TYPES)
def test_normalize(server, dtype):
    image = noise((41, 53, 3), dtype)
    for low, high in [(1, 99), (0, 100), (33.3, 50)]:
        levels = np.percentile(image.astype(float), (low, high))
        reply = server.process(image, f"normalize low={low} high={high} as n")
        assert [reply.values["n.low"], reply.values["n.high"]] == pytest.approx(levels, abs=1e-9)
        expected = exposure.rescale_intensity(image.astype(float), tuple(levels), (0.0, 1.0))
        assert_rounded_from(as_array(reply.images[0]), expected * top_of(dtype), dtype)


@pytest.mark.parametrize("dtype", TYPES)
def test_arithmetic(server, dtype):
    image, other = noise((33, 70, 3), dtype), noise((33, 70, 3), dtype, seed=1)
    assert_same(with_other(server, image, other, "add with=other"), cv2.add(image, other))
    assert_same(with_other(server, image, other, "subtract with=other"), cv2.subtract(image, other))
    grey = noise((33, 70), np.uint8)
    product = with_other(server, image, grey, "multiply with=other scale=(1/128)")
    assert_same(product, stored(image.astype(float) * grey[..., None] / 128, dtype))
    inside = grey // 128
    masked = with_other(server, image, inside, "mask with=other")
    assert_same(masked, cv2.bitwise_and(image, image, mask=inside))


def test_logic_takes_any_non_zero_pixel_as_set(server):
    a, b = noise((33, 70), np.uint16) % 2 * 256, np.rint(noise((33, 70), np.float32))
    assert_same(with_other(server, a, b, "and with=other"), np.logical_and(a, b))
    assert_same(with_other(server, a, b, "or with=other"), np.logical_or(a, b))
    assert_same(server.result(b, "not"), np.logical_not(b))
    assert_same(server.result(a, "not | invert"), a != 0)


@pytest.mark.parametrize("dtype", TYPES)
def test_crop(server, dtype):
    image = noise((40, 150, 3), dtype)
    assert_same(server.result(image, "crop x=37 y=5 width=70 height=9"), image[5:14, 37:107])
    assert_same(server.result(image, "crop x=149 y=1"), image[1:, 149:])
    text = f"channel index=0 | threshold value={top_of(dtype) / 2} | crop x=37 width=70"
    assert_same(server.result(image, text), image[:, 37:107, 0] > top_of(dtype) / 2)


@pytest.mark.parametrize("dtype", TYPES)
def test_resize(server, dtype):
    image = noise((60, 90, 3), dtype)
    halved = cv2.resize(image, (45, 30), interpolation=cv2.INTER_AREA)
    assert_same(server.result(image, "resize scale=0.5"), halved, tolerance=1e-6)
    cases = {
        "width=30": ((30, 20), cv2.INTER_AREA),
        "width=37 height=59": ((37, 59), cv2.INTER_AREA),
        "scale=0.001": ((1, 1), cv2.INTER_AREA),
        "scale=2": ((180, 120), cv2.INTER_LINEAR),
        "height=77": ((116, 77), cv2.INTER_LINEAR),
    }
    for arguments, (size, method) in cases.items():
        expected = cv2.resize(image.astype(float), size, interpolation=method)
        # OpenCV's weights are floats.
        tolerance = 2e-5 * top_of(dtype) + (0 if dtype == np.float32 else 0.5)
        result = server.result(image, f"resize {arguments}")
        np.testing.assert_allclose(result, expected, rtol=0, atol=tolerance, err_msg=arguments)


def test_a_result_past_the_pixel_limit_is_refused(server):
    assert "step 1 (resize): its result is 64000x64000" in server.refusal(RGB, "resize scale=1000")
