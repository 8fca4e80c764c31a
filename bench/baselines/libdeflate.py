"""How small libdeflate makes a mask's rows."""

import ctypes
from pathlib import Path

import numpy as np
from cv2.typing import MatLike

LIBRARY = "libdeflate.so.0"


def level_1_bytes(programs: Path, mask: MatLike) -> int:
    """The size of the stream in a 1-bit PNG file whose rows are not filtered."""
    rows = np.pad(np.packbits(mask > 0, axis=1), ((0, 0), (1, 0))).tobytes()
    bundled = programs.parent / "lib" / LIBRARY
    library = ctypes.CDLL(str(bundled) if bundled.exists() else LIBRARY)
    library.libdeflate_alloc_compressor.restype = ctypes.c_void_p
    library.libdeflate_zlib_compress.restype = ctypes.c_size_t
    compressor = ctypes.c_void_p(library.libdeflate_alloc_compressor(1))
    stream = ctypes.create_string_buffer(2 * len(rows) + 1024)
    size = library.libdeflate_zlib_compress(
        compressor, rows, ctypes.c_size_t(len(rows)), stream, ctypes.c_size_t(len(stream))
    )
    library.libdeflate_free_compressor(compressor)
    return int(size)
