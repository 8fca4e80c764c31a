"""BMP files as Pillow writes them, and by hand for the kinds that it does not."""

import io
import struct

import numpy as np
import pytest
from PIL import Image

from images import assert_same, saved

PALETTE = np.array([(i * 16, 255 - i, i) for i in range(16)], np.uint8)
TABLE = np.pad(PALETTE[:, ::-1], ((0, 0), (0, 1))).tobytes()


def with_header(header, table, data):
    start = 14 + len(header) + len(table)
    return b"BM" + struct.pack("<III", start + len(data), 0, start) + header + table + data


def bmp(width, height, bits, data, compression=0, table=b""):
    header = struct.pack("<IiiHHI20x", 40, width, height, 1, bits, compression)
    return with_header(header, table, bytes(data))


@pytest.mark.parametrize("mode", ["1", "L", "P", "RGB", "RGBA"])
def test_kinds_that_pillow_writes(server, patch, mode):
    for width in (1, 33, 34, 35):
        file = saved(Image.fromarray(patch[:9, :width]).convert(mode), "BMP")
        expected = np.asarray(Image.open(io.BytesIO(file)).convert("RGB"))
        assert_same(
            server.result(file, "output input"), expected[..., 0] if mode in "1L" else expected
        )


def test_row_order_and_the_oldest_header(server):
    rows = b"\x12\x30\0\0\x45\x60\0\0"
    expected = PALETTE[[[1, 2, 3], [4, 5, 6]]]
    assert_same(server.result(bmp(3, -2, 4, rows, table=TABLE), "output input"), expected)
    old = with_header(struct.pack("<IHHHH", 12, 3, 2, 1, 4), PALETTE[:, ::-1].tobytes(), rows)
    assert_same(server.result(old, "output input"), expected[::-1])


def test_bit_fields(server):
    cases = [
        (16, 0, b"", struct.pack("<HH", 0x7C00, 0x0210), [(255, 0, 0), (0, 132, 132)]),
        (16, 3, (0xF800, 0x7E0, 0x1F), struct.pack("<HH", 0x07E0, 1), [(0, 255, 0), (0, 0, 8)]),
        (32, 3, (0xFF, 0xFF00, 0xFF000000), bytes(range(1, 9)), [(1, 2, 4), (5, 6, 8)]),
    ]
    for bits, compression, masks, data, expected in cases:
        file = bmp(2, 1, bits, data, compression, struct.pack(f"<{len(masks)}I", *masks))
        assert_same(server.result(file, "output input"), np.array([expected], np.uint8))


def test_runs(server):
    # A run, spelled-out pixels, the end of a row, a skip, a run past the edge, and the end.
    eight = [2, 7, 0, 3, 1, 2, 3, 0, 0, 0, 0, 2, 2, 1, 9, 5, 0, 1]
    expected = PALETTE[[[0, 0, 5, 5, 5], [0, 0, 0, 0, 0], [7, 7, 1, 2, 3]]]
    assert_same(server.result(bmp(5, 3, 8, eight, 1, TABLE), "output input"), expected)
    four = [3, 0x12, 0, 5, 0x34, 0x56, 0x70, 0, 0, 1]
    expected = PALETTE[[[1, 2, 1, 3, 4, 5, 6, 7]]]
    assert_same(server.result(bmp(8, 1, 4, four, 2, TABLE), "output input"), expected)
    for length in range(len(eight)):
        assert "truncated" in server.refusal(bmp(5, 3, 8, eight[:length], 1, TABLE), "output input")


def test_bad_files_name_their_fault(server):
    bad = [
        (bmp(4, 4, 24, bytes(47)), "truncated"),
        (bmp(4, 4, 24, b"")[:25], "truncated"),
        (bmp(-4, 4, 24, bytes(48)), "its size is -4x4"),
        (bmp(4, -(2**31), 24, bytes(48)), "malformed"),
        (bmp(50_000, 50_000, 24, bytes(48)), "the limit is 128000000"),
        (bmp(4, 4, 0, bytes(48), compression=4), "cannot be read; convert the file to PNG"),
    ]
    for file, message in bad:
        assert message in server.refusal(file, "output input")
