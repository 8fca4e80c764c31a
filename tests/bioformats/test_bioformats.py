"""Our pyramids as real Bio-Formats reads them, and its exports as we do."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tifffile

import slides
from harness import program
from images import assert_same, noise
from support import fields

SIDE = 11400


def java(*arguments):
    line = ["java", "-Xmx3g", "-cp", os.environ["BIOFORMATS_JAR"], *map(str, arguments)]
    return subprocess.run(line, capture_output=True, text=True, check=True).stdout


def run(file, out, *flags):
    done = program("cytomill", "run", file, "--out", out, *flags)
    assert done.returncode == 0, done.stderr


def read_levels(file, dtype):
    """Returns the line that describes the file, and its levels."""
    facts, *sizes = java(Path(__file__).with_name("ReadLevels.java"), file).splitlines()
    shapes = [tuple(map(int, size.split())) for size in sizes]
    levels = [np.memmap(f"{file}.{i}.raw", dtype, "r") for i in range(len(shapes))]
    return facts, [
        level.reshape(-1, *shape).squeeze() for level, shape in zip(levels, shapes, strict=True)
    ]


def highest_of_each_four(labels):
    even = np.pad(labels, [(0, side % 2) for side in labels.shape])
    return np.maximum(
        np.maximum(even[::2, ::2], even[::2, 1::2]), np.maximum(even[1::2, ::2], even[1::2, 1::2])
    )


def test_bio_formats_reads_every_level_of_a_result_whose_first_tile_is_blank(tmp_path):
    corners = [
        (x + y // 100, y) for y in range(600, SIDE - 10, 256) for x in range(0, SIDE - 512, 512)
    ]
    (tmp_path / "a.tif").write_bytes(slides.sparse_zeros(SIDE, tuple(corners)))
    job = "threshold value=0 as mask | label as labels | output mask, labels"
    run(tmp_path / "a.tif", tmp_path, "--pipeline", job, "--pixel-size=0.25")
    expected = np.zeros((SIDE, SIDE), np.int32)
    for number, (x, y) in enumerate(corners, 1):
        expected[y : y + 10, x : x + 10] = number

    facts, levels = read_levels(tmp_path / "a.mask.tif", "u1")
    assert (facts, len(levels)) == ("1 1 uint8 0.25", 6)
    assert np.array_equal(levels[0], (expected > 0) * np.uint8(255))
    facts, levels = read_levels(tmp_path / "a.labels.tif", "<i4")
    assert (facts, len(levels)) == ("1 1 int32 0.25", 6)
    for level in levels:
        assert np.array_equal(level, expected)
        expected = highest_of_each_four(expected)


def test_bio_formats_reads_a_colour_result(tmp_path):
    (tmp_path / "a.tif").write_bytes(slides.sparse_zeros(SIDE, ((700, 900),)))
    job = "threshold value=0 | overlay image=input style=fill color=[255 0 0] as shown"
    run(tmp_path / "a.tif", tmp_path, "--pipeline", job, "--pixel-size=0.5")
    facts, levels = read_levels(tmp_path / "a.shown.tif", "u1")
    assert facts == "1 1 uint8 0.5"
    ours = tifffile.TiffFile(tmp_path / "a.shown.tif").series[0].levels
    for level, expected in zip(levels, ours, strict=True):
        assert np.array_equal(np.moveaxis(level, 0, 2), expected.asarray())


IMAGES = {
    "rgb": fields.tissue(300, 211),
    "u8": fields.tissue(300, 211)[..., 1],
    "u16": noise((211, 300), np.uint16),
    "i16": noise((211, 300), np.uint16).view(np.int16),
    "rgb16": noise((211, 300, 3), np.uint16),
}
PYRAMID = ["-tilex", 128, "-tiley", 128, "-noflat", "-pyramid-resolutions", 2, "-pyramid-scale", 2]


@pytest.mark.parametrize("layout", [[], PYRAMID], ids=["strips", "pyramid"])
@pytest.mark.parametrize(
    ("name", "compression"),
    [(name, compression) for name in IMAGES for compression in ("LZW", "zlib", "JPEG-2000")]
    + [
        (name, compression) for name in ("rgb", "u8") for compression in ("JPEG", "JPEG-2000 Lossy")
    ],
)
@pytest.mark.parametrize("source", ["png", "tif"])
def test_we_read_what_bfconvert_writes(tmp_path, name, compression, layout, source):
    """Bio-Formats keeps colours interleaved if it read them so, as it does from PNG."""
    image, export = IMAGES[name], tmp_path / "a.ome.tif"
    tifffile.imwrite(tmp_path / "a.tif", image, byteorder=">" if layout else "<")
    if source == "png" and name != "i16":
        run(tmp_path / "a.tif", tmp_path, "--pipeline=output input")
    original = next(tmp_path.glob(f"a*.{source}"), tmp_path / "a.tif")
    java(
        "loci.formats.tools.ImageConverter",
        "-no-upgrade",
        "-compression",
        compression,
        *layout,
        original,
        export,
    )
    run(export, tmp_path / "out", "--pipeline=output input", "--encoding=tiff")
    found = tifffile.imread(tmp_path / "out/a.ome.input.tif")
    if compression in ("JPEG", "JPEG-2000 Lossy"):
        java(
            "loci.formats.tools.ImageConverter",
            "-no-upgrade",
            "-noflat",
            export,
            tmp_path / "back.ome.tif",
        )
        theirs = tifffile.imread(tmp_path / "back.ome.tif")
        theirs = np.moveaxis(theirs, 0, 2) if len(theirs) == 3 else theirs
        assert np.abs(found - theirs.astype(float)).max() <= 3
    else:
        assert_same(found, image.astype(np.float32) if name == "i16" else image)
