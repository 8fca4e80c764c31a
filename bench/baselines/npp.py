"""Calls NPP, from the CUDA toolkit, on CuPy's arrays. The types are those of nppdefs.h."""

import ctypes
import functools
import os
from pathlib import Path
from typing import Any

import cupy

from baselines.cuda import DeviceArray

LIBRARIES = ("nppc", "nppif", "nppim", "nppial", "nppicc", "nppig", "nppist")
ROW_ALIGNMENT = 512  # As nppiMalloc's.


class Pair(ctypes.Structure):
    """NppiSize or NppiPoint."""

    _fields_ = (("x", ctypes.c_int), ("y", ctypes.c_int))


class Rect(ctypes.Structure):
    _fields_ = (("origin", Pair), ("size", Pair))


class StreamContext(ctypes.Structure):
    _fields_ = (
        ("stream", ctypes.c_void_p),
        ("device", ctypes.c_int),
        ("multiprocessors", ctypes.c_int),
        ("threads_per_multiprocessor", ctypes.c_int),
        ("threads_per_block", ctypes.c_int),
        ("shared_bytes_per_block", ctypes.c_size_t),
        ("major", ctypes.c_int),
        ("minor", ctypes.c_int),
        ("stream_flags", ctypes.c_uint),
        ("reserved", ctypes.c_int),
    )


@functools.cache
def default_stream() -> StreamContext:
    device = cupy.cuda.runtime.getDeviceProperties(0)
    limits = ("maxThreadsPerMultiProcessor", "maxThreadsPerBlock", "sharedMemPerBlock")
    names = ("multiProcessorCount", *limits, "major", "minor")
    return StreamContext(None, 0, *(device[name] for name in names))


@functools.cache
def function(name: str) -> Any:
    folder = Path(os.environ.get("CUDA_PATH", "/usr/local/cuda"), "lib64")
    for library in LIBRARIES:
        if not (files := sorted(folder.glob(f"lib{library}.so*"))):
            raise OSError(f"there is no lib{library} in {folder}; set CUDA_PATH")
        if found := getattr(ctypes.CDLL(str(files[0])), name, None):
            return found
    raise OSError(f"NPP has no {name}")


def call(name: str, *arguments: object) -> None:
    """Arrays go as their addresses, and a `_Ctx` function gets the default stream."""
    passed: list[object] = [
        ctypes.c_void_p(each.data.ptr) if isinstance(each, cupy.ndarray) else each
        for each in arguments
    ]
    if name.endswith("_Ctx"):
        passed.append(default_stream())
    if status := function(f"nppi{name}")(*passed):
        raise RuntimeError(f"nppi{name} returned {status}")


def scratch(size_function: str, *arguments: object, after: tuple[int, ...] = ()) -> DeviceArray:
    """The buffer that a function asks for. `after` are the arguments that follow its size."""
    size = ctypes.c_size_t(0)  # Some write only the low four bytes.
    call(size_function, *arguments, ctypes.byref(size), *after)
    return cupy.empty(max(size.value, 1), cupy.uint8)


def pitched(shape: tuple[int, ...], dtype: Any) -> DeviceArray:
    """An image of zeros with aligned rows, on which NPP is at its fastest."""
    height, width, *channels = shape
    aligned_width = -(-width // ROW_ALIGNMENT) * ROW_ALIGNMENT
    return cupy.zeros((height, aligned_width, *channels), dtype)[:, :width]


def size_of(image: DeviceArray) -> Pair:
    return Pair(image.shape[1], image.shape[0])


def rows(image: DeviceArray) -> tuple[DeviceArray, int]:
    """The two arguments that describe an image."""
    return image, image.strides[0]
