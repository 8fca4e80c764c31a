"""A valid DICOM slide gives its own colours, or is refused by name. It never gives others."""

import io
import re
import struct
from pathlib import Path

import grpc
import numpy as np
import pytest
from PIL import Image

import slides

SIDE = 64
COLOURS = np.uint8([[[196, 202, 213], [200, 60, 90]], [[20, 140, 70], [240, 230, 40]]])
WHOLE_SLIDE = "1.2.840.10008.5.1.4.1.1.77.1.6"
UNDEFINED = 0xFFFFFFFF


def element(tag, kind, value):
    if isinstance(value, int):
        value = struct.pack("<H" if kind == "US" else "<I", value)
    if isinstance(value, str):
        value = (value + ("\0" if kind == "UI" else " ") * (len(value) % 2)).encode()
    length = struct.pack("<2xI" if kind in ("OB", "SQ") else "<H", len(value))
    return struct.pack("<HH", *divmod(tag, 1 << 16)) + kind.encode() + length + value


def item(data, kind=0xE000):
    return (
        struct.pack("<HHI", 0xFFFE, kind, len(data) + len(data) % 2) + data + bytes(len(data) % 2)
    )


def dicom(syntax, colours, code):
    frames = [code(np.full((SIDE, SIDE, 3), colour)) for colour in COLOURS.reshape(-1, 3)]
    if syntax == "1.2.840.10008.1.2.1":
        pixels = element(0x7FE00010, "OB", b"".join(frames))
    else:
        start = struct.pack("<HH2s2xI", 0x7FE0, 0x10, b"OB", UNDEFINED)
        pixels = start + b"".join(map(item, [b"", *frames])) + item(b"", 0xE0DD)
    meta = element(0x00020001, "OB", b"\0\1") + element(0x00020002, "UI", WHOLE_SLIDE)
    meta += element(0x00020003, "UI", "2.25.1") + element(0x00020010, "UI", syntax)
    spacing = element(0x00289110, "SQ", item(element(0x00280030, "DS", "0.0005\\0.0005")))
    elements = [
        (0x00020000, "UL", len(meta)),
        (0x00080008, "CS", "ORIGINAL\\PRIMARY\\VOLUME\\NONE"),
        (0x00080016, "UI", WHOLE_SLIDE),
        (0x00080018, "UI", "2.25.1"),
        (0x0020000E, "UI", "2.25.2"),
        (0x00209311, "CS", "TILED_FULL"),
        (0x00280002, "US", 3),
        (0x00280004, "CS", colours),
        (0x00280006, "US", 0),
        (0x00280008, "IS", str(len(frames))),
        *((tag, "US", SIDE) for tag in (0x00280010, 0x00280011)),
        *((0x00280100 + i, "US", value) for i, value in enumerate((8, 8, 7, 0))),
        *((tag, "UL", 2 * SIDE) for tag in (0x00480006, 0x00480007)),
        (0x00480303, "UL", 1),
        (0x52009229, "SQ", item(spacing)),
    ]
    first, *rest = (element(*each) for each in elements)
    return bytes(128) + b"DICM" + first + meta + b"".join(rest) + pixels


def coder(kind, **options):
    def code(frame):
        file = io.BytesIO()
        Image.fromarray(frame).save(file, kind, **options)
        return file.getvalue()

    return code


def rgb_jpeg(frame):
    """As in a slide that was converted from SVS: nothing in the stream says that it is RGB."""
    stream = coder("JPEG", keep_rgb=True, quality=95)(frame)
    adobe = stream.index(b"\xff\xee")
    stream = stream[:adobe] + stream[adobe + 16 :]
    stream = stream.replace(b"R\x11\0G\x11\0B\x11\0", b"\0\x11\0\1\x11\0\2\x11\0")
    return stream.replace(b"R\0G\0B\0", b"\0\0\1\0\2\0")


CODINGS = {
    "plain RGB": ("1.2.840.10008.1.2.1", "RGB", np.ndarray.tobytes),
    "YCbCr JPEG": (
        "1.2.840.10008.1.2.4.50",
        "YBR_FULL_422",
        coder("JPEG", quality=95, subsampling=1),
    ),
    "RGB JPEG 2000": ("1.2.840.10008.1.2.4.90", "RGB", coder("JPEG2000", no_jp2=True)),
    "RGB JPEG": ("1.2.840.10008.1.2.4.50", "RGB", rgb_jpeg),
    "YBR_ICT JPEG 2000": (
        "1.2.840.10008.1.2.4.91",
        "YBR_ICT",
        coder("JPEG2000", no_jp2=True, irreversible=True, mct=1),
    ),
}


def openslide_version(server):
    """From the name of the library that is loaded: 0.4.1 is OpenSlide 3.4.1, and 1.0.0 is 4.0.0."""
    loaded = re.search(
        r"libopenslide\.so\.(\d)([.\d]*)", Path(f"/proc/{server.child.pid}/maps").read_text()
    )
    return f"{int(loaded[1]) + 3}{loaded[2]}"


@pytest.mark.parametrize("coding", CODINGS)
def test_a_dicom_slide_gives_its_colours_or_is_refused_by_name(start_server, coding):
    server, file = start_server(), dicom(*CODINGS[coding])
    version = openslide_version(server)
    refusal = "need a server built with OpenSlide 4" if version < "4" else None
    if version == "4.0.0" and coding in ("RGB JPEG", "YBR_ICT JPEG 2000"):
        refusal = f"coded as {coding} need a server built with OpenSlide 4.0.1"
    if refusal:
        with pytest.raises(grpc.RpcError, match=refusal):
            slides.pixels(server, file)
        return
    done = slides.process(server, file, "output input")
    expected = COLOURS.repeat(SIDE, 0).repeat(SIDE, 1)
    assert np.abs(done.results["input"] - expected.astype(int)).max() <= 2
    assert (done.info.format, done.info.pixel_size_um) == ("dicom", 0.5)
