"""JPEG tiles on a batch decoder: a GPU's, or the same code on the host in faulty_server.cpp."""

import io
import types

import grpc
import numpy as np
import pytest
from PIL import Image

import slides
from images import assert_same
from support import fields, tiled_tiff

SIDE = 48
MEASURED = "gray | threshold | label | measure intensity=input as objects | output input, objects"
# What the file says, and how Pillow writes the tiles.
KINDS = {
    "grey": ({"colours": tiled_tiff.GREY}, {}),
    "4:4:4": ({"subsampling": (1, 1)}, {"subsampling": 0}),
    "4:2:2": ({"subsampling": (2, 1)}, {"subsampling": 1}),
    "4:2:0": ({}, {}),
    "RGB": ({"colours": tiled_tiff.RGB}, {"keep_rgb": True}),
    "own tables": ({"subsampling": (1, 1)}, {"subsampling": 0, "optimize": True}),
    "restarts": ({"subsampling": (1, 1)}, {"subsampling": 0, "restart_marker_blocks": 5}),
    "progressive": ({}, {"progressive": True}),
}


@pytest.fixture(params=["host", "gpu"])
def decoding(request, start_server):
    """The server, and its decoder's name."""
    if request.param == "host":
        return start_server("--backend=gpu", name="cytomill-faulty-server"), "batched"
    return request.getfixturevalue("gpu_server"), "cytomill-gpu"


def coded(pixels, **options):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", **options)
    return file.getvalue()


def make_slide(path, kind, shares_tables=False, change=lambda tile: tile):
    """Its last tiles overhang, and one was not scanned. `change` gets one in the middle."""
    said, written = KINDS[kind]
    whole = fields.tissue(7 * SIDE, 5 * SIDE)
    whole = whole[..., 1].copy() if kind == "grey" else whole
    expected = np.full_like(whole, 0 if kind == "grey" else 255)

    def tile(left, top):
        if (left, top) == (SIDE, 0):
            return b""
        place = np.s_[top : top + SIDE, left : left + SIDE]
        expected[place] = Image.open(io.BytesIO(coded(whole[place], **written)))
        file = coded(whole[place], streamtype=2 * shares_tables, **written)
        return change(file) if (left, top) == (3 * SIDE, 2 * SIDE) else file

    tables = coded(whole, streamtype=1, **written) if shares_tables else b""
    tiled_tiff.write(path, tiled_tiff.Page(301, 203, tile, SIDE, tables=tables, **said))
    return types.SimpleNamespace(file=path.read_bytes(), pixels=expected[:203, :301])


@pytest.mark.parametrize("kind", KINDS)
def test_tiles_give_the_pixels_that_they_do_on_the_cpu(decoding, tmp_path, kind):
    server, decoder = decoding
    for shares_tables in {False, kind not in ("own tables", "progressive")}:
        slide = make_slide(tmp_path / "a.tif", kind, shares_tables)
        done = slides.process(server, slide.file, MEASURED, tile=150)
        assert done.summary.inputs[0].decoder == ("libtiff" if kind == "progressive" else decoder)
        assert_same(done.results["input"], slide.pixels)
        on_cpu = slides.process(server, slide.file, MEASURED, {"backend": "cpu"}, tile=0)
        assert on_cpu.summary.inputs[0].decoder == "libtiff"
        np.testing.assert_equal(done.results, on_cpu.results)
        region = {"x": 47, "y": 50, "width": 200, "height": 97}
        part = slides.pixels(server, slide.file, region=region, tile=64)
        assert_same(part, slide.pixels[50:147, 47:247])


def test_a_truncated_tile_is_refused(decoding, tmp_path):
    slide = make_slide(tmp_path / "a.tif", "4:4:4", change=lambda tile: tile[:-40])
    with pytest.raises(grpc.RpcError) as refusal:
        slides.pixels(decoding[0], slide.file, tile=150)
    assert refusal.value.code() == grpc.StatusCode.INVALID_ARGUMENT


def with_zeroed_block(file):
    return file[:-700] + bytes(300) + file[-400:]


def test_a_damaged_scan_is_refused_as_on_the_cpu(decoding, tmp_path):
    server = decoding[0]
    field = with_zeroed_block(coded(fields.tissue(200, 200), quality=90))
    assert "the JPEG file is" in server.refusal(field, "gray")
    slide = make_slide(tmp_path / "a.tif", "4:4:4", change=with_zeroed_block)
    with pytest.raises(grpc.RpcError) as refusal:
        slides.pixels(server, slide.file, tile=150)
    assert refusal.value.code() == grpc.StatusCode.INVALID_ARGUMENT


@pytest.mark.parametrize(
    "ending", [b"\xff\xd9\0\0\0", b"\0\xff\xd9", bytes(40) + b"\xff\xd9", b"\x5a\xff\xd9"]
)
def test_a_tile_with_padding_changes_neither_itself_nor_the_next(decoding, tmp_path, ending):
    slide = make_slide(tmp_path / "a.tif", "4:4:4", change=lambda tile: tile[:-2] + ending)
    for tile in (150, 400):
        assert_same(slides.pixels(decoding[0], slide.file, tile=tile), slide.pixels)
