"""Between NumPy arrays and the API's raw pixels."""

import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cytomill._api import Message, api

Array = NDArray[Any]
Region = tuple[int, int, int, int]

# By PixelType, from 1.
TYPES = ("u8", "u16", "f32", "mask", "labels")
DTYPES: dict[str, np.dtype[Any]] = dict(
    zip(TYPES, map(np.dtype, ("u1", "<u2", "<f4", "?", "<u4")), strict=True)
)


def type_of(array: Array) -> str:
    """Signed and wider numbers become f32, as they do in a file."""
    kind = array.dtype.kind, array.dtype.itemsize
    if kind[0] not in "buif":
        raise TypeError(f"an image holds real numbers or booleans, not {array.dtype}")
    return {("b", 1): "mask", ("u", 1): "u8", ("u", 2): "u16", ("u", 4): "labels"}.get(kind, "f32")


def as_image(array: Array) -> Array:
    """Grey or RGB, in the server's type and byte order."""
    if array.ndim == 3 and array.shape[2] in (1, 3, 4):
        array = array[..., 0] if array.shape[2] == 1 else array[..., :3]
    elif array.ndim != 2:
        advice = "; for channels first, use np.moveaxis(image, 0, -1)" * (array.shape[:1] == (3,))
        raise ValueError(
            f"an image is (height, width) or (height, width, 3), not {array.shape}{advice}"
        )
    return np.asarray(array, DTYPES[type_of(array)])


def to_raw(array: Array) -> Message:
    image = as_image(array)
    return api.RawImage(
        width=image.shape[1],
        height=image.shape[0],
        channels=1 if image.ndim == 2 else 3,
        type=TYPES.index(type_of(image)) + 1,
        data=(np.packbits(image, axis=1) if image.dtype == bool else image).tobytes(),
    )


@dataclass(frozen=True)
class Part:
    region: Region
    data: bytes
    is_deflated: bool


class Pixels:
    """A result image, kept as it came. A slide's is in many compressed parts."""

    def __init__(self, header: Message) -> None:
        self.width: int = header.width
        self.height: int = header.height
        self.channels: int = header.channels
        self.type = TYPES[header.type - 1]
        self.parts = [Part(self.whole, header.data, False)] if header.data else []

    @property
    def whole(self) -> Region:
        return 0, 0, self.width, self.height

    def shape(self, width: int, height: int) -> tuple[int, ...]:
        return (height, width) if self.channels == 1 else (height, width, self.channels)

    def read(self, region: Region, step: int = 1) -> Array:
        left, top, width, height = region
        if not (0 <= left < left + width <= self.width and 0 <= top < top + height <= self.height):
            raise ValueError(f"the region {region} does not lie inside {self.width}x{self.height}")
        # Skipped glass is white in colour, as in the command's files.
        blank = 255 if (self.type, self.channels) == ("u8", 3) else 0
        array = np.full(self.shape(-(-width // step), -(-height // step)), blank, DTYPES[self.type])
        for part in self.parts:
            x, y, part_width, part_height = part.region
            across = _overlap(x - left, part_width, width, step)
            down = _overlap(y - top, part_height, height, step)
            if across and down:
                array[down[0], across[0]] = self._unpack(part)[down[1], across[1]]
        return array

    def _unpack(self, part: Part) -> Array:
        data = zlib.decompress(part.data) if part.is_deflated else part.data
        width, height = part.region[2:]
        if self.type == "mask":
            return np.unpackbits(np.frombuffer(data, np.uint8).reshape(height, -1), 1, width)
        return np.frombuffer(data, DTYPES[self.type]).reshape(self.shape(width, height))


def _overlap(start: int, length: int, wanted: int, step: int) -> tuple[slice, slice] | None:
    """Of every `step`th place under `wanted`, those in a part: by their count, and in that part."""
    first, end = -(-max(start, 0) // step), -(-min(start + length, wanted) // step)
    if first >= end:
        return None
    return slice(first, end), slice(first * step - start, (end - 1) * step - start + 1, step)
