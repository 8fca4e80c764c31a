"""GeoJSON."""

import itertools
import json

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import slides
from harness import as_array, as_table
from images import saved
from tiffs import tiff


def polygons_of(feature):
    geometry = feature["geometry"]
    return {"Polygon": [geometry["coordinates"]], "MultiPolygon": geometry["coordinates"]}[
        geometry["type"]
    ]


def winding(ring, shape):
    """How often the ring goes round each pixel, with its direction as the sign."""
    crossings = np.zeros((shape[0], shape[1] + 1), int)
    for (x, y0), (x1, y1) in itertools.pairwise(ring):
        assert (x == x1) != (y0 == y1)
        crossings[min(y0, y1) : max(y0, y1), x] += np.sign(y0 - y1)
    return crossings.cumsum(axis=1)[:, :-1]


def draw(collection, shape):
    labels = np.zeros(shape, int)
    for feature in collection["features"]:
        for outside, *holes in polygons_of(feature):
            for ring in (outside, *holes):
                assert ring[0] == ring[-1]
                assert len(set(map(tuple, ring))) == len(ring) - 1
            assert winding(outside, shape).min() >= 0
            assert all(winding(hole, shape).max() <= 0 for hole in holes)
            piece = sum(winding(ring, shape) for ring in (outside, *holes))
            assert ndimage.label(piece)[1] == 1
            labels += piece * feature["properties"]["measurements"]["label"]
    return labels


@pytest.mark.parametrize("density", [0, 0.3, 0.6, 0.85, 1])
@pytest.mark.parametrize("text", ["label", "label connectivity=4", "threshold value=0"])
def test_outlines_enclose_exactly_their_objects(server, density, text):
    mask = (np.random.default_rng(1).random((37, 45)) < density).astype(np.uint8)
    collection = json.loads(server.process(mask, text, geojson=True).geojson)
    expected, count = ndimage.label(mask, None if "4" in text else np.ones((3, 3)))
    assert collection["type"] == "FeatureCollection"
    assert len(collection["features"]) == count
    np.testing.assert_array_equal(draw(collection, mask.shape), expected)


def test_regions_that_touch_share_their_edges(server, patch):
    reply = server.process(patch[:60, :80].copy(), "regions", geojson=True)
    labels = as_array(reply.images[0])
    assert reply.images[0].object_count == labels.max() > 1
    np.testing.assert_array_equal(draw(json.loads(reply.geojson), labels.shape), labels)


def test_a_table_alone_gives_its_objects_outlines_and_measurements(server):
    image = np.zeros((6, 9), np.uint8)
    image[1:3, 2:5] = 7
    reply = server.process(image, "label | measure intensity=input", geojson=True)
    assert not reply.images
    assert json.loads(reply.geojson)["features"] == [
        {
            "type": "Feature",
            "geometry": {
                "type": "Polygon",
                "coordinates": [[[2, 1], [5, 1], [5, 3], [2, 3], [2, 1]]],
            },
            "properties": {
                "objectType": "detection",
                "measurements": {name: row[0] for name, row in as_table(reply.tables[0]).items()},
            },
        }
    ]


def test_outlines_need_objects_and_say_when_they_do_not_fit_the_input(server):
    image = np.ones((8, 8), np.uint8)
    assert "labels, a mask or a table" in server.refusal(image, "gaussian", geojson=True)
    assert not server.process(image, "label").geojson
    (warning,) = server.process(image, "crop x=3 | label", geojson=True).warnings
    assert "5x8" in warning


def test_outlines_past_the_limit_are_left_out_and_the_rest_comes_back(server):
    checkerboard = (np.indices((2300, 2300)).sum(axis=0) % 2).astype(np.uint8)
    reply = server.process(checkerboard, "label", geojson=True)
    assert (reply.geojson, reply.images[0].object_count) == ("", 1)
    assert reply.warnings == [
        "geojson: it is left out, because the outlines have over 10000000 corners"
    ]


def outlines(server, file, page=0, tile=None):
    if tile is None:
        inputs = [{"encoded": file, "page": page}]
        return json.loads(server.process(file, "label", inputs=inputs, geojson=True).geojson)
    request = {"inputs": [{"page": page}], "geojson": True}
    return json.loads(slides.process(server, file, "label", request, tile=tile).geojson)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("tile", [None, 0, 16])
def test_outlines_lie_on_the_stored_pixels_whatever_the_orientation(server, orientation, tile):
    stored = (np.random.default_rng(1).random((37, 45)) < 0.4).astype(np.uint8)
    exif = Image.Exif()
    exif[274] = orientation
    file = saved(Image.fromarray(stored), "PNG", exif=exif)
    np.testing.assert_array_equal(draw(outlines(server, file, tile=tile), stored.shape) > 0, stored)


@pytest.mark.parametrize(
    ("axes", "options"),
    [
        ("TZC", {"imagej": True}),
        ("TZC", {"imagej": True, "truncate": True}),
        ("TZC", {"ome": True}),
        ("CZT", {"ome": True}),
        ("ZCT", {"ome": True}),
    ],
    ids=str,
)
def test_outlines_of_a_later_plane_name_it(server, axes, options):
    shape = (2, 3, 4)
    file = tiff(np.ones((*shape, 5, 6), np.uint8), metadata={"axes": axes + "YX"}, **options)
    for page, place in enumerate(np.ndindex(shape)):
        z, t = (place[axes.index(axis)] for axis in "ZT")
        expected = {"c": -1, "z": z, "t": t} if z or t else None
        for tile in (None, 16):
            assert (
                outlines(server, file, page, tile)["features"][0]["geometry"].get("plane")
                == expected
            )
