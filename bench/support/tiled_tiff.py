"""Writes a BigTIFF from tiles that are compressed already, as a slide scanner does."""

import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

JPEG, APERIO_JPEG_2000 = 7, 33005
GREY, RGB, YCBCR = 1, 2, 6
ASCII, SHORT, LONG, BYTES, LONG8 = 2, 3, 4, 7, 16
FORMATS = {ASCII: "B", SHORT: "H", LONG: "I", BYTES: "B", LONG8: "Q"}
Tags = dict[int, tuple[int, Sequence[int]]]


@dataclass
class Page:
    """8 bits a sample."""

    width: int
    height: int
    tile: Callable[[int, int], bytes]  # By its left and top. Empty for one that was not scanned.
    side: int = 256
    compression: int = JPEG
    description: str = ""
    # The rest is for JPEG tiles.
    colours: int = YCBCR
    subsampling: tuple[int, int] = 2, 2
    tables: bytes = b""


def write_tiles(file: BinaryIO, page: Page, is_first: bool) -> Tags:
    offsets, sizes = [], []
    for top in range(0, page.height, page.side):
        for left in range(0, page.width, page.side):
            tile = page.tile(left, top)
            offsets.append(file.tell() if tile else 0)
            sizes.append(file.write(tile))
    colours = page.colours if page.compression == JPEG else RGB
    channels = 1 if colours == GREY else 3
    tags: Tags = {
        254: (LONG, [0 if is_first else 1]),
        256: (LONG, [page.width]),
        257: (LONG, [page.height]),
        258: (SHORT, [8] * channels),
        259: (SHORT, [page.compression]),
        262: (SHORT, [colours]),
        270: (ASCII, page.description.encode() + b"\0"),
        277: (SHORT, [channels]),
        284: (SHORT, [1]),
        322: (LONG, [page.side]),
        323: (LONG, [page.side]),
        324: (LONG8, offsets),
        325: (LONG8, sizes),
    }
    if page.tables:
        tags[347] = BYTES, page.tables
    if colours == YCBCR:
        tags[530] = SHORT, page.subsampling
    return tags


def write_directory(file: BinaryIO, tags: Tags) -> int:
    """Returns where it starts. The file ends with its link to the next one."""
    entries = b""
    for tag, (kind, values) in sorted(tags.items()):
        data = struct.pack(f"<{len(values)}{FORMATS[kind]}", *values)
        if len(data) > 8:
            file.write(bytes(file.tell() % 2))
            place = struct.pack("<Q", file.tell())
            file.write(data)
            data = place
        entries += struct.pack("<HHQ8s", tag, kind, len(values), data)
    file.write(bytes(file.tell() % 2))
    start = file.tell()
    file.write(struct.pack("<Q", len(tags)) + entries + bytes(8))
    return start


def write(path: Path, *pages: Page) -> Path:
    with path.open("wb") as file:
        file.write(struct.pack("<2sHHHQ", b"II", 43, 8, 0, 0))
        for page in pages:
            link = file.tell() - 8
            start = write_directory(file, write_tiles(file, page, page is pages[0]))
            file.seek(link)
            file.write(struct.pack("<Q", start))
            file.seek(0, 2)
    return path
