"""Result images as files, and as pictures to look at."""

import base64
import io
from pathlib import Path

import numpy as np
import PIL.Image
import tifffile

from cytomill._pixels import DTYPES, Array, Pixels

THUMBNAIL_SIDE = 480
MOST_PLAIN_PIXELS = 128_000_000
TILE = 512


def for_display(array: Array) -> Array:
    """As u8. Each object gets a colour, and deeper images are stretched."""
    if array.dtype == np.uint32:
        scrambled = (array * np.uint32(2654435761))[..., None] >> np.array([8, 16, 24], np.uint32)
        return np.where(array[..., None] > 0, scrambled | 0x40, 0).astype(np.uint8)
    if array.dtype in (np.uint8, bool):
        return array.astype(np.uint8) * (255 if array.dtype == bool else 1)
    low, high = np.percentile(array.astype(float), (0.1, 99.9))
    if high <= low:
        low, high = float(array.min()), float(array.max())
    stretched: Array = np.clip((array - np.float64(low)) * (255 / (high - low or 1)), 0, 255)
    return stretched.round().astype(np.uint8)


def thumbnail_url(pixels: Pixels) -> str:
    step = -(-max(pixels.width, pixels.height) // (4 * THUMBNAIL_SIDE))
    picture = PIL.Image.fromarray(for_display(pixels.read(pixels.whole, step)))
    picture.thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE))
    file = io.BytesIO()
    picture.save(file, "PNG")
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()


def extension_for(pixels: Pixels) -> str:
    suits_png = pixels.type in ("u8", "mask") or (pixels.type, pixels.channels) == ("u16", 1)
    return "png" if suits_png and pixels.width * pixels.height <= MOST_PLAIN_PIXELS else "tif"


def write(pixels: Pixels, path: Path) -> None:
    if extension_for(pixels) == "png":
        PIL.Image.fromarray(pixels.read(pixels.whole)).save(path, "PNG")
        return
    bands = (
        pixels.read((0, top, pixels.width, min(TILE, pixels.height - top)))
        for top in range(0, pixels.height, TILE)
    )
    tifffile.imwrite(
        path,
        (band[:, left : left + TILE] for band in bands for left in range(0, pixels.width, TILE)),
        shape=pixels.shape(pixels.width, pixels.height),
        dtype=DTYPES[pixels.type],
        photometric="rgb" if pixels.channels == 3 else "minisblack",
        tile=(TILE, TILE),
        compression="zlib",
        bigtiff=pixels.width * pixels.height > MOST_PLAIN_PIXELS,
    )
