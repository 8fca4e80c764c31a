"""Images and files for the tests, and what the oracles make of them."""

import io

import numpy as np
from PIL import Image, ImageOps
from scipy import ndimage

SIZES = [(1, 1), (1, 40), (40, 1), (2, 3), (97, 150)]
TYPES = [np.uint8, np.uint16, np.float32]


def noise(shape, dtype, seed=0):
    """Over the whole range of an integer type, or from -1 to 1."""
    random = np.random.default_rng(sum(shape) + seed)
    if dtype == np.float32:
        return random.uniform(-1, 1, shape).astype(dtype)
    return random.integers(0, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def blobs(shape, sigma=5):
    """Smooth noise, with a mean near 0 and a standard deviation of 1."""
    smooth = ndimage.gaussian_filter(noise(shape, np.float32).astype(float), sigma)
    return smooth / smooth.std()


def in_raster_order(labels):
    """Numbered from 1 by each object's first pixel."""
    with_zero = np.r_[0, labels.ravel()]
    _, firsts, which = np.unique(with_zero, return_index=True, return_inverse=True)
    return firsts.argsort().argsort()[which[1:]].reshape(labels.shape).astype(np.uint32)


def grey_and_colour(dtype):
    return [noise(size + channels, dtype) for size in SIZES for channels in ((), (3,))]


def top_of(dtype):
    return 1 if dtype == np.float32 else np.iinfo(dtype).max


def stored(exact, dtype):
    """Rounded to even and saturated."""
    if dtype == np.float32:
        return exact.astype(dtype)
    return np.clip(np.rint(exact), 0, top_of(dtype)).astype(dtype)


def assert_same(actual, expected, context="", tolerance=0):
    """The tolerance applies to floats only."""
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), context
    if expected.dtype == np.float32:
        np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance, err_msg=context)
    else:
        np.testing.assert_array_equal(actual, expected, err_msg=context)


def saved(picture, kind, **options):
    file = io.BytesIO()
    picture.save(file, kind, **options)
    return file.getvalue()


def as_shown(file):
    picture = ImageOps.exif_transpose(Image.open(io.BytesIO(file)))
    return np.asarray(picture.convert("L" if picture.mode in ("1", "L", "LA") else "RGB"))
