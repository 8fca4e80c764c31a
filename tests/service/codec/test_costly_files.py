"""Files that would cost far more time or memory than their pixels do."""

import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from images import assert_same, noise, saved

MIB = 1 << 20
SHORT, LONG, ASCII, BYTES = 3, 4, 2, 7
GREY = noise((8, 8), np.uint8)


def read(server, file, **fields):
    return server.process(file, "output input", inputs=[{"encoded": file} | fields])


def refusal(server, file):
    return server.refusal(file, "output input")


def chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def png(pixels, interlaced=False, metadata=b"", surplus=b""):
    passes = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2)]
    passes = [*passes, (1, 0, 2, 1)] if interlaced else [(0, 0, 1, 1)]
    parts = [pixels[top::down, left::across] for top, left, down, across in passes]
    rows = b"".join(b"\0" + row.tobytes() for part in parts if part.size for row in part)
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", *pixels.shape[::-1], 8, 0, 0, 0, interlaced))
    data = chunk(b"IDAT", zlib.compress(rows + surplus))
    return b"\x89PNG\r\n\x1a\n" + header + metadata + data + chunk(b"IEND", b"")


def tiff(tags, data=b"\0\0"):
    """One grey pixel, unless `tags` differ. Each is (type, count, value). `data` starts at 8."""
    plain = {256: 1, 257: 1, 258: 8, 262: 1, 273: 8, 278: 1, 279: 1}
    tags = {tag: (LONG, 1, value) for tag, value in plain.items()} | tags
    entries = b"".join(struct.pack("<HHII", tag, *entry) for tag, entry in sorted(tags.items()))
    return (
        b"II*\0" + struct.pack("<I", 8 + len(data)) + data + struct.pack("<H", len(tags)) + entries
    )


def described(text):
    return tiff({270: (ASCII, len(text) + 1, 8)}, text + b"\0")


def sharing_one_strip(rows, strip, tags):
    lists = struct.pack("<I", 8 + 8 * rows) * rows + struct.pack("<I", len(strip)) * rows
    layout = {257: (LONG, 1, rows), 273: (LONG, rows, 8), 279: (LONG, rows, 8 + 4 * rows)}
    return tiff(layout | tags, lists + strip)


def test_metadata_before_the_pixels_is_limited(server):
    jpeg = saved(Image.fromarray(GREY), "JPEG")
    comments = (b"\xff\xfe\x80\0" + bytes(0x8000 - 2)) * 32
    for with_mib in (
        lambda count: jpeg[:2] + comments * count + jpeg[2:],
        lambda count: png(GREY, metadata=chunk(b"abCd", bytes(MIB)) * count),
    ):
        assert read(server, with_mib(15)).inputs[0].width == 8
        assert "more metadata than the limit of 16 MiB" in refusal(server, with_mib(17))
        assert "truncated" in refusal(server, with_mib(15)[:MIB])


def test_jpeg_scans_are_limited(server):
    file = saved(Image.new("L", (8, 8)), "JPEG", progressive=True)
    first = file.index(b"\xff\xda")
    scan = file[first : file.index(b"\xff\xc4", first)]
    # The first scan at full precision, which libjpeg lets a file repeat.
    whole = scan[:9] + b"\0" + scan[10:]
    assert read(server, file[:first] + whole * 100 + b"\xff\xd9").inputs[0].width == 8
    assert "more scans than the limit of 100" in refusal(
        server, file[:first] + whole * 101 + b"\xff\xd9"
    )


@pytest.mark.parametrize("interlaced", [False, True])
def test_png_data_past_the_last_row_is_limited(server, interlaced):
    # A row of the widest is more than the surplus that is allowed, so each must be counted.
    for shape in [(1, 1), (3, 2), (9, 5), (1, 99_999), (2, 99_999), (11, 99_999)]:
        pixels = noise(shape, np.uint8)
        file = png(pixels, interlaced, surplus=bytes(999))
        assert_same(server.result(file, "output input"), pixels)
        file = png(pixels, interlaced, surplus=noise((99_999,), np.uint8).tobytes())
        assert "far more data than its pixels need" in refusal(server, file)


def test_tiff_tags_are_limited_in_number_and_size(server):
    def with_tags(count, size):
        return tiff({40_000 + i: (BYTES, size, 8) for i in range(count)}, bytes(size))

    assert not read(server, with_tags(505, 8)).warnings
    assert "513 tags; the limit is 512" in refusal(server, with_tags(506, 8))
    assert not read(server, with_tags(15, MIB)).warnings
    assert "limit of 16 MiB, so some was ignored" in read(server, with_tags(500, MIB)).warnings[0]


def test_only_the_start_of_long_ome_metadata_is_read(server):
    def series(size, directory):
        return b'<Image><Pixels PhysicalSizeX="%d"><TiffData IFD="%d"/></Pixels></Image>' % (
            size,
            directory,
        )

    padding = b"<a/>" * MIB
    early = described(b"<OME>" + series(2, 0) + padding + b"</OME>")
    assert read(server, early).inputs[0].pixel_size_um == 2
    late = described(b"<OME>" + series(2, 1) + padding + series(3, 0) + b"</OME>")
    assert read(server, late).inputs[0].pixel_size_um == 0


def test_ome_metadata_may_have_many_attributes_and_planes(server):
    planes = b'<Image><Pixels PhysicalSizeX="2">' + b'<TiffData IFD="9"/>' * 100_000
    file = described(b"<OME " + b'a="" ' * 300_000 + b">" + planes)
    assert read(server, file).inputs[0].pixel_size_um == 2


def test_tiff_strips_may_share_data_only_of_a_plausible_length(server):
    packbits = {259: (SHORT, 1, 32773)}
    assert read(server, sharing_one_strip(999, b"\0\7", packbits)).inputs[0].height == 999
    assert "overlap" in refusal(server, sharing_one_strip(999, bytes(MIB), packbits))


def test_interleaved_tiff_channels_are_limited(server):
    deep = {256: (LONG, 1, 9999), 258: (SHORT, 1, 64), 259: (SHORT, 1, 8), 277: (SHORT, 1, 256)}
    strip = zlib.compress(bytes(9999 * 8 * 256))
    assert read(server, sharing_one_strip(2, strip, deep)).inputs[0].pages == 256
    assert "save them as planes" in refusal(server, sharing_one_strip(999, strip, deep))


def test_tiff_tiles_of_deep_pixels_may_not_dwarf_their_image(server):
    tiles = {322: (LONG, 1, 4096), 323: (LONG, 1, 4096), 324: (LONG, 1, 8), 325: (LONG, 1, 2)}
    assert "tiles" in refusal(server, tiff(tiles | {259: (SHORT, 1, 8), 277: (SHORT, 1, 33)}))


def test_jbig_is_refused_before_its_library_can_abort(server):
    strip = b"\0\0\1\0" + b"\xff\xff\xff\xf0" * 3 + bytes(24)
    tags = {258: (SHORT, 1, 1), 259: (SHORT, 1, 34661), 266: (SHORT, 1, 2)}
    file = tiff(tags | {279: (LONG, 1, len(strip))}, strip)
    assert "number 34661, cannot be read" in refusal(server, file)
