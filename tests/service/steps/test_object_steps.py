"""Segmentation and measurement against SciPy and scikit-image."""

import numpy as np
import pytest
from scipy import ndimage
from skimage import measure, morphology, segmentation

from harness import as_array, as_input, as_table
from images import SIZES, TYPES, assert_same, blobs, in_raster_order, noise

EIGHT = np.ones((3, 3))
MASKS = [
    *(noise(size, np.uint8) > level for size in SIZES for level in (25, 110, 200)),
    blobs((200, 333)) > 0,
    blobs((300, 200), sigma=40) > -0.5,
]


def u8(mask):
    return mask.astype(np.uint8)


def run(server, text, image, **others):
    inputs = [as_input(image), *(as_input(each, name) for name, each in others.items())]
    return server.process(image, text, inputs=inputs)


def result(server, text, image, **others):
    return as_array(run(server, text, image, **others).images[0])


@pytest.mark.parametrize(("connectivity", "structure"), [(4, None), (8, EIGHT)])
def test_label(server, connectivity, structure):
    for mask in MASKS:
        expected, count = ndimage.label(mask, structure, np.uint32)
        reply = server.process(u8(mask), f"label connectivity={connectivity} as parts")
        assert_same(as_array(reply.images[0]), expected)
        assert reply.values["parts.count"] == count


def test_fill_holes(server):
    for mask in MASKS:
        assert_same(server.result(u8(mask), "fill_holes"), ndimage.binary_fill_holes(mask))


def test_distance(server):
    far = np.ones((700, 500), bool)
    far[[3, 650], [480, 7]] = False
    for mask in [far, *(mask for mask in MASKS if not mask.all())]:
        expected = ndimage.distance_transform_edt(mask).astype(np.float32)
        assert_same(server.result(u8(mask), "distance"), expected)


@pytest.mark.parametrize("dtype", TYPES)
def test_peaks_within_a_radius(server, dtype):
    image = noise((97, 150), dtype)
    for radius in (1, 6):
        highest = ndimage.maximum_filter(image, footprint=morphology.disk(radius), mode="nearest")
        assert_same(server.result(image, f"peaks radius={radius}"), image == highest)


@pytest.mark.parametrize("height", [1, 7, 40])
def test_peaks_of_a_height(server, height):
    hills = np.clip(128 + 35 * blobs((120, 170), sigma=2), 0, 255).astype(np.uint8)
    for image in (hills, noise((60, 70), np.uint8)):
        expected = morphology.h_maxima(image, height).astype(bool)
        assert_same(server.result(image, f"peaks height={height}"), expected)


def scattered_markers(shape, count):
    markers = np.zeros(shape, np.uint32)
    markers.flat[np.random.default_rng(1).choice(markers.size, count, False)] = range(1, count + 1)
    return markers


@pytest.mark.parametrize("invert", [False, True])
def test_watershed_equals_scikit_images_where_no_heights_are_equal(server, invert):
    shape = (150, 211)
    order = blobs(shape, sigma=3).ravel().argsort().argsort()
    heights = order.reshape(shape).astype(np.float32)
    depths = -heights if invert else heights
    mask = blobs(shape, sigma=9) > -0.8
    # With a marker in every hollow, none fills up to become a plateau.
    hollows = morphology.local_minima(np.where(mask, depths, np.inf), connectivity=1) & mask
    markers = ndimage.label(hollows, output=np.uint32)[0]
    text = f"watershed markers=m mask=inside invert={invert}"
    found = result(server, text, heights, m=markers, inside=u8(mask))
    assert found.max() > 50
    assert_same(found, segmentation.watershed(depths, markers, mask=mask).astype(np.uint32))


def flood_by_definition(heights, markers):
    def neighbours(values):
        padded = np.pad(values.astype(float), 1, constant_values=np.inf)
        return np.stack([padded[:-2, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:], padded[2:, 1:-1]])

    def settle(values, update):
        while not np.array_equal(values, new := np.where(markers > 0, values, update(values))):
            values = new
        return values

    level = settle(
        np.where(markers > 0, heights, np.inf), lambda v: np.maximum(heights, neighbours(v).min(0))
    )
    around = neighbours(level)
    distance = settle(
        np.where(markers > 0, 0, np.inf),
        lambda v: (
            1 + np.select([around < level, around == level], [0, neighbours(v)], np.inf).min(0)
        ),
    )
    side = (around * heights.size + neighbours(distance)).argmin(0)
    return settle(markers, lambda v: np.choose(side, neighbours(v)))


@pytest.mark.parametrize("levels", [1, 3, 256])
def test_watershed_settles_ties_as_defined(server, levels):
    heights = (noise((60, 83), np.uint16) % levels).astype(np.uint8)
    markers = scattered_markers(heights.shape, 12)
    expected = flood_by_definition(heights, markers).astype(np.uint32)
    assert_same(result(server, "watershed markers=m", heights, m=markers), expected)


def touching_objects():
    shape = (130, 170)
    cells = segmentation.watershed(np.zeros(shape), scattered_markers(shape, 40))
    return in_raster_order(cells * (blobs(shape, sigma=4) > -0.3))


@pytest.mark.parametrize(
    "labels", [touching_objects(), ndimage.label(MASKS[13], output=np.uint32)[0]]
)
def test_shapes(server, labels):
    table = as_table(server.process(labels, "measure").tables[0])
    objects = measure.regionprops(labels)
    height, width = labels.shape
    assert len(table["label"]) == len(objects) > 30
    for row, shape in enumerate(objects):
        found = {name: column[row] for name, column in table.items()}
        top, left, bottom, right = shape.bbox
        thickness = 2 * ndimage.distance_transform_edt(labels == shape.label).max()
        expected = {
            "label": shape.label,
            "area": shape.area,
            "x": shape.centroid[1],
            "y": shape.centroid[0],
            "left": left,
            "top": top,
            "width": right - left,
            "height": bottom - top,
            "perimeter": shape.perimeter,
            "major_axis": shape.axis_major_length,
            "minor_axis": shape.axis_minor_length,
            "eccentricity": shape.eccentricity,
            "thickness": thickness,
            "slenderness": shape.area / thickness**2,
            "touches_border": int(0 in (top, left, height - bottom, width - right)),
        }
        if shape.axis_minor_length > 1e-3:
            expected["elongation"] = shape.axis_major_length / shape.axis_minor_length
        assert {name: found[name] for name in expected} == pytest.approx(expected, abs=1e-6)
        assert -90 < found["orientation"] <= 90
        (yy, xy), (_, xx) = np.cov(shape.coords.T, bias=True)
        if shape.eccentricity > 1e-3:
            turn = np.radians(2 * found["orientation"]) - np.arctan2(2 * xy, xx - yy)
            assert np.exp(1j * turn) == pytest.approx(1, abs=1e-9)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("endings", [[""], ["_0", "_1", "_2"]])
def test_intensities_and_paint(server, dtype, endings):
    labels = touching_objects()
    image = noise((*labels.shape, len(endings)), dtype)
    text = "measure intensity=i as t | paint from=input image=i as p\noutput t, p"
    reply = run(server, text, labels, i=image)
    table, painted = as_table(reply.tables[0]), np.atleast_3d(as_array(reply.images[0]))
    statistics = {"mean": np.mean, "min": np.min, "max": np.max, "sum": np.sum, "stddev": np.std}
    for channel, ending in enumerate(endings):
        inside = [image[labels == label, channel].astype(float) for label in table["label"]]
        for name, statistic in statistics.items():
            assert table[name + ending] == pytest.approx(list(map(statistic, inside)), rel=1e-12)
        means = np.r_[0, table["mean" + ending]]
        colours = (means if dtype == np.float32 else np.rint(means)).astype(dtype)
        assert_same(painted[..., channel], colours[labels])


def test_a_pixel_size_adds_micrometres(server):
    labels = touching_objects()
    assert "area_um2" not in as_table(server.process(labels, "measure").tables[0])
    assert "--pixel-size" in server.refusal(labels, "filter area_um2=1..")
    inputs = [as_input(labels) | {"pixel_size_um": 0.5}]
    table = as_table(server.process(labels, "measure", inputs=inputs).tables[0])
    assert_same(table["area_um2"], table["area"] / 4)
    for name in ("width", "height", "perimeter", "major_axis", "minor_axis", "thickness"):
        assert_same(table[name + "_um"], table[name] / 2)


@pytest.mark.parametrize("intensity", ["", "intensity=i"])
def test_the_score_is_a_maps_highest_level_and_changes_no_other_column(server, intensity):
    labels = touching_objects()
    images = {"i": noise((*labels.shape, 3), np.uint16), "m": noise(labels.shape, np.uint8) // 2}
    plain, scored = (
        as_table(run(server, f"measure {intensity} {score}", labels, **images).tables[0])
        for score in ("", "score=m")
    )
    assert list(scored) == [*plain, "score"]
    assert_same(scored.pop("score"), ndimage.maximum(images["m"], labels, plain["label"]) / 255)
    np.testing.assert_equal(scored, plain)


def test_filter_agrees_with_every_column_of_measure(server):
    labels = touching_objects()
    image = noise(labels.shape, np.uint16)
    table = as_table(run(server, "measure intensity=i", labels, i=image).tables[0])
    del table["touches_border"]
    for name, column in table.items():
        low, high = np.sort(column)[[10, -10]]
        kept = np.r_[False, (column >= low) & (column <= high)]
        found = result(server, f"filter intensity=i {name}={low}..{high}", labels, i=image)
        assert_same(found, in_raster_order(labels * kept[labels]), name)


def test_overlay_stretches_deep_pictures_and_outlines_each_object(server):
    labels = touching_objects()
    image = noise(labels.shape, np.uint16) // 16
    low, high = np.percentile(image, [0.1, 99.9])
    grey = np.rint(np.clip((image - low) / (high - low), 0, 1) * 255).astype(np.uint8)
    outline = segmentation.find_boundaries(labels, mode="inner")
    expected = np.where(outline[..., None], np.uint8([0, 255, 0]), grey[..., None])
    assert_same(result(server, "overlay image=i", labels, i=image), expected)


def test_a_cutout_is_the_filled_outline_around_the_point(server):
    y, x = np.mgrid[:90, :120]
    disk = np.hypot(x - 50, y - 40) < 30
    edges = (disk & ~ndimage.binary_erosion(disk)) | (np.hypot(x - 60, y - 45) < 4) | (x == 100)
    for gap in (0, 2, 7):
        assert_same(server.result(u8(edges), f"cutout x=40 y=35 gap={gap}"), disk)
    outside = server.process(u8(edges), "cutout x=90 y=5")
    assert not as_array(outside.images[0]).any()
    assert "leaks to the border" in outside.warnings[0]


def test_a_cutout_from_outside_the_image_is_refused(server):
    image = np.zeros((9, 20), np.uint8)
    assert "y must be" in server.refusal(image, "cutout x=0 y=-1")
    assert "outside the 20x9 image" in server.refusal(image, "cutout x=20 y=0")
    assert server.health() == "SERVING"
