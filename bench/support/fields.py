"""The images that the benchmarks run on. Colours are in RGB order."""

import subprocess
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.typing import NDArray
from skimage import data

# Turns a file of 0s and 1s into a mask, outside the time that is measured.
TO_MASK = "threshold value=0"


def write(file: Path, image: MatLike, *flags: int) -> Path:
    ordered = cv2.cvtColor(image, cv2.COLOR_RGB2BGR) if image.ndim == 3 else image
    if not cv2.imwrite(str(file), ordered, flags):
        raise OSError(f"cannot write {file}")
    return file


def read(file: Path) -> MatLike:
    image = cv2.imread(str(file), cv2.IMREAD_UNCHANGED)
    if image is None:
        raise OSError(f"cannot read {file}")
    return cv2.cvtColor(image, cv2.COLOR_BGR2RGB) if image.ndim == 3 else image


def tissue(width: int, height: int) -> MatLike:
    """scikit-image's picture of stained tissue, cropped or mirrored out to a size."""
    picture = data.immunohistochemistry()[:height, :width]
    below, beside = height - picture.shape[0], width - picture.shape[1]
    field: MatLike = cv2.copyMakeBorder(picture, 0, below, 0, beside, cv2.BORDER_REFLECT)
    return field


def grey_tissue(width: int, height: int) -> MatLike:
    return cv2.cvtColor(tissue(width, height), cv2.COLOR_RGB2GRAY)


def tissue_mask(width: int, height: int) -> MatLike:
    return (grey_tissue(width, height) < 130).astype(np.uint8)


def write_smear(programs: Path, folder: Path) -> Path:
    file = folder / "smear.jpg"
    subprocess.run([programs / "cytomill-sample", file], check=True, capture_output=True)
    return file


def fluorescent_nuclei(width: int, height: int, nuclei: int) -> MatLike:
    """Ellipses at random, some of which touch, at the levels of a 12-bit camera."""
    random = np.random.default_rng(0)
    levels = np.full((height, width), 150.0)
    for _ in range(nuclei):
        x, y, long, short, angle, level = random.integers(
            (0, 0, 13, 10, 0, 500), (width, height, 19, 14, 180, 1000)
        ).tolist()
        cv2.ellipse(levels, (x, y), (long, short), angle, 0, 360, (level,), cv2.FILLED)
    field: MatLike = random.poisson(cv2.GaussianBlur(levels, (0, 0), 1.5)).astype(np.uint16)
    return field


def noise(width: int, height: int) -> MatLike:
    return np.random.default_rng(0).integers(0, 256, (height, width), np.uint8)


PATTERNS = (
    "spiral",
    "checkerboard",
    "dots",
    "comb",
    "all set",
    "none set",
    "one corner",
    "all but one corner",
)


def pattern(name: str, width: int, height: int) -> MatLike:
    """One of the masks that are hardest for the object steps, as 0s and 1s."""
    x, y = np.arange(width, dtype=np.int16), np.arange(height, dtype=np.int16)[:, None]
    ring = np.minimum(np.minimum(x, width - 1 - x), np.minimum(y, height - 1 - y))
    rules: dict[str, Callable[[], NDArray[np.bool_]]] = {
        "spiral": lambda: (ring & 1 == 0) != ((x == ring) & (y == ring + 1)),
        "checkerboard": lambda: x & 1 == y & 1,
        "dots": lambda: (x | y) & 1 == 0,
        "comb": lambda: (x & 1 == 0) | (y == height - 1),
        "all set": lambda: x + y >= 0,
        "none set": lambda: x + y < 0,
        "one corner": lambda: x + y == 0,
        "all but one corner": lambda: x + y > 0,
    }
    return rules[name]().astype(np.uint8)


def faint_spiral(width: int, height: int) -> MatLike:
    """One weak edge that fills the image, and is strong only at its start: hysteresis's worst."""
    arm = 4
    coarse = pattern("spiral", -(-width // arm), -(-height // arm))
    image = 25 * coarse.repeat(arm, axis=0).repeat(arm, axis=1)[:height, :width]
    image[:arm, :arm] = 50
    return image


INPUTS: dict[str, Callable[[int, int], MatLike]] = {
    "u8": grey_tissue,
    "u8 RGB": tissue,
    "f32": lambda *size: grey_tissue(*size).astype(np.float32),
    "u8 noise": noise,
    "u8 faint spiral": faint_spiral,
    "mask": tissue_mask,
    "mask of noise": lambda *size: (noise(*size) < 128).astype(np.uint8),
    "mask of a spiral": lambda *size: pattern("spiral", *size),
    "mask of a checkerboard": lambda *size: pattern("checkerboard", *size),
    "mask of all but one corner": lambda *size: pattern("all but one corner", *size),
}
