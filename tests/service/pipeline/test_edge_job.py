"""The edge job's steps against OpenCV: exactly on integers, and to a stated tolerance on floats."""

import cv2
import numpy as np
import pytest

from harness import as_array
from images import SIZES, noise

BLURS = [(size, 0) for size in (1, 3, 5, 7, 9, 11, 13, 15, 31, 101)]
BLURS += [(0, sigma) for sigma in (0.1, 0.3, 0.75, 1, 1.25, 1.4, 2, 3.3, 20)] + [(5, 2), (21, 1)]


def assert_matches(actual, expected, context=""):
    assert actual.dtype == expected.dtype
    # OpenCV adds floats in an order that depends on the processor. The samples are within -1..1.
    tolerance = 1e-6 if expected.dtype == np.float32 else 0
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance, err_msg=context)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_gray(server, dtype):
    image = noise((300, 400, 3), dtype)
    assert_matches(server.result(image, "gray"), cv2.cvtColor(image, cv2.COLOR_RGB2GRAY))
    np.testing.assert_array_equal(server.result(image[..., 0], "gray"), image[..., 0])


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
@pytest.mark.parametrize("channels", [(), (3,)])
def test_gaussian(server, dtype, channels):
    for shape in SIZES:
        image = noise(shape + channels, dtype)
        for size, sigma in BLURS:
            text = f"gaussian size={size or 'auto'} sigma={sigma or 'auto'}"
            expected = cv2.GaussianBlur(image, (size, size), sigma)
            assert_matches(server.result(image, text), expected, f"{text} on {shape}")


@pytest.mark.parametrize("norm", ["l2", "l1"])
def test_canny(server, patch, norm):
    images = [noise(shape, np.uint8) for shape in SIZES]
    images += [noise((97, 150), np.uint8) // 128 * 255, cv2.cvtColor(patch, cv2.COLOR_RGB2GRAY)]
    for image in images:
        for low, high in [(0, 0), (20, 50), (10.5, 33.3), (50, 150), (300, 700)]:
            expected = cv2.Canny(image, low, high, L2gradient=norm == "l2") > 0
            text = f"canny low={low} high={high} norm={norm}"
            # The same values in a deeper type must give the same edges.
            for dtype in (np.uint8, np.uint16, np.float32):
                np.testing.assert_array_equal(server.result(image.astype(dtype), text), expected)


def test_canny_by_ratios(server, patch):
    image = cv2.GaussianBlur(cv2.cvtColor(patch, cv2.COLOR_RGB2GRAY), (5, 5), 0)
    dx, dy = (
        cv2.Sobel(image, cv2.CV_64F, *axis, borderType=cv2.BORDER_REPLICATE)
        for axis in ((1, 0), (0, 1))
    )
    high = 0.25 * np.sqrt((dx * dx + dy * dy).max())
    reply = server.process(patch, "gray | gaussian size=5 | canny high_ratio=.25 low_ratio=.5 as e")
    assert dict(reply.values) == {"e.high": high, "e.low": high / 2}
    expected = cv2.Canny(image, high / 2, high, L2gradient=True) > 0
    assert expected.any()
    np.testing.assert_array_equal(as_array(reply.images[0]), expected)


def test_the_edge_job_from_a_jpeg_file(server, smear_path):
    gray = cv2.cvtColor(cv2.imread(str(smear_path)), cv2.COLOR_BGR2GRAY)
    expected = cv2.Canny(cv2.GaussianBlur(gray, (5, 5), 0), 20, 50, L2gradient=True) > 0
    reply = server.process(smear_path.read_bytes(), "gray | gaussian size=5 | canny low=20 high=50")
    assert expected.sum() > 5000
    np.testing.assert_array_equal(as_array(reply.images[0]), expected)
    on_gpu = any(device.hardware_jpeg for device in server.describe().backends[0].devices)
    assert reply.inputs[0].decoder == ("cytomill-gpu" if on_gpu else "libjpeg-turbo")
