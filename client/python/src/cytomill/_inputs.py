"""The images that a request can take."""

import contextlib
import io
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
import tifffile

from cytomill._api import Message
from cytomill._connection import FilePath
from cytomill._pixels import DTYPES, Array, as_image, to_raw, type_of

Image = FilePath | bytes | bytearray | memoryview | Array
"""A file's path, a file's bytes, or pixels."""


@dataclass(frozen=True)
class Page:
    """A further input that is another page of the first one's file, counting from 0."""

    number: int


def source_of(image: Image) -> str:
    return os.fspath(image) if isinstance(image, str | os.PathLike) else ""


def _is_too_fine_for_f32(array: Array) -> bool:
    """Whether it may be labels that f32 would round together. A TIFF file keeps them exact."""
    is_wide = type_of(array) == "f32" and array.dtype.char in "ilqLQd"
    return is_wide and array.ndim == 2 and array.size > 0 and bool(array.max() > 2**24)


def open_file(image: Image) -> BinaryIO:
    """An array becomes a tiled TIFF."""
    if isinstance(image, str | os.PathLike):
        return Path(image).open("rb")
    if isinstance(image, bytes | bytearray | memoryview):
        return io.BytesIO(image)
    if not isinstance(image, np.ndarray):
        raise TypeError(f"an image is a path, bytes or a NumPy array, not {type(image).__name__}")
    pixels = image if _is_too_fine_for_f32(image) else as_image(image)
    if pixels.dtype == bool:
        raise ValueError("a mask cannot be processed in tiles; convert it to uint8")
    file = io.BytesIO()
    colours = "rgb" if pixels.ndim == 3 else "minisblack"
    tifffile.imwrite(file, pixels, photometric=colours, tile=(256, 256), bigtiff=True)
    file.seek(0)
    return file


Content = Array | BinaryIO
"""An image that is ready to be read: pixels that can go as they are, or else an open file."""


@contextlib.contextmanager
def open_content(image: Image) -> Iterator[Content]:
    if isinstance(image, np.ndarray) and not _is_too_fine_for_f32(image):
        yield image
    else:
        with open_file(image) as file:
            yield file


def size_of(content: Content) -> int:
    if isinstance(content, np.ndarray):
        bits = 1 if content.dtype == bool else 8 * DTYPES[type_of(content)].itemsize
        return content.size * bits // 8
    return content.seek(0, os.SEEK_END)


def is_slide(content: Content) -> bool:
    """Whether a file is from a slide scanner, or has a pyramid, as told from its content."""
    if isinstance(content, np.ndarray):
        return False
    content.seek(0)
    start = content.read(132)
    if not start.startswith((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")):
        return start[128:] == b"DICM"
    content.seek(0)
    try:
        with tifffile.TiffFile(content) as tiff:
            first = tiff.pages.first
            if first.is_svs or first.is_ndpi:
                return True
            return first.is_tiled and tiff.series[0].is_pyramidal
    except Exception:
        # The server says what is wrong with it.
        return False


def fill_pixels(message: Message, content: Content) -> None:
    if isinstance(content, np.ndarray):
        message.raw.CopyFrom(to_raw(content))
    else:
        content.seek(0)
        message.encoded = content.read()


def fill_input(message: Message, image: Image | Page) -> None:
    if isinstance(image, Page):
        message.file_of, message.page = "input", image.number
    else:
        with open_content(image) as content:
            fill_pixels(message, content)
