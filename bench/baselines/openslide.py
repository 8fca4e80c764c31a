"""OpenSlide's C library, which the server needs anyway, so that no Python package is."""

import ctypes
import subprocess
from pathlib import Path

import cv2
import numpy as np
from cv2.typing import MatLike


def load(programs: Path) -> ctypes.CDLL:
    """The one that the server is linked to. A bundle's needs LD_LIBRARY_PATH to name its folder."""
    listing = subprocess.check_output(["ldd", programs / "cytomill-server"], text=True)
    (path,) = (line.split()[2] for line in listing.splitlines() if "libopenslide" in line)
    return ctypes.CDLL(path)


class Slide:
    def __init__(self, programs: Path, file: Path) -> None:
        self._library = library = load(programs)
        library.openslide_open.restype = ctypes.c_void_p
        library.openslide_get_error.restype = ctypes.c_char_p
        self._handle = ctypes.c_void_p(library.openslide_open(bytes(file)))
        if not self._handle:
            raise OSError(f"OpenSlide does not know the format of {file}")
        self._check()
        self.sizes = [self._size(i) for i in range(library.openslide_get_level_count(self._handle))]

    def read(self, left: int, top: int, width: int, height: int, level: int = 0) -> MatLike:
        """In RGB. The corner is in the pixels of level 0."""
        bgra = np.empty((height, width, 4), np.uint8)
        corner, size = map(ctypes.c_int64, (left, top)), map(ctypes.c_int64, (width, height))
        pixels = bgra.ctypes.data_as(ctypes.c_void_p)
        self._library.openslide_read_region(self._handle, pixels, *corner, level, *size)
        self._check()
        return cv2.cvtColor(bgra, cv2.COLOR_BGRA2RGB)

    def _size(self, level: int) -> tuple[int, int]:
        width, height = ctypes.c_int64(), ctypes.c_int64()
        sides = ctypes.byref(width), ctypes.byref(height)
        self._library.openslide_get_level_dimensions(self._handle, level, *sides)
        return width.value, height.value

    def _check(self) -> None:
        if error := self._library.openslide_get_error(self._handle):
            raise OSError(error.decode())
