"""GeoJSON."""

import itertools
import json

import numpy as np
import pytest
from scipy import ndimage

from harness import as_array, as_table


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


def test_outlines_past_the_limit_are_refused(server):
    checkerboard = (np.indices((2300, 2300)).sum(axis=0) % 2).astype(np.uint8)
    assert "10000000 corners" in server.refusal(checkerboard, "label", geojson=True)
