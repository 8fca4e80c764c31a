"""Label images from other tools, and the numbers that objects keep."""

import json

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import slides
from harness import as_array, as_input, as_table
from images import assert_same, blobs, noise, saved
from support import fields
from tiffs import of_images, tiff

SHAPE = 60, 90
RANKS = ndimage.label(blobs(SHAPE, sigma=2) > 0.7, output=np.uint32)[0]
COUNT = int(RANKS.max())
PICTURE = noise(SHAPE, np.uint8)


def numbers_up_to(highest):
    """The background's, and then one for each object, in no order."""
    drawn = np.random.default_rng(4).choice(highest - 1, COUNT - 1, replace=False) + 1
    return np.r_[0, highest, drawn].astype(np.uint32)


def results_of(reply):
    tables = {table.name: as_table(table) for table in reply.tables}
    return {image.name: as_array(image) for image in reply.images} | tables


def in_every_way(server, labels, text):
    """The results and outlines of a field, once those of one piece and of tiles are found equal."""
    file = of_images(*((pixels, {"tile": (32, 32)}) for pixels in (labels, PICTURE)))
    other = {"name": "picture", "file_of": "input", "page": 1}
    reply = server.process(file, text, inputs=[{"encoded": file, "page": 0}, other], geojson=True)
    assert not reply.warnings
    for tile in (0, 25):
        request = {"inputs": [{"page": 0}, other], "geojson": True}
        slide = slides.process(server, file, text, request, tile=tile)
        np.testing.assert_equal(slide.results, results_of(reply))
        assert (slide.geojson, dict(slide.summary.values)) == (reply.geojson, dict(reply.values))
        counts = [[image.object_count for image in each.images] for each in (reply, slide.summary)]
        assert counts[0] == counts[1]
    features = json.loads(reply.geojson)["features"]
    return results_of(reply), [each["properties"]["measurements"]["label"] for each in features]


@pytest.mark.parametrize(
    ("dtype", "highest"),
    [
        ("u1", 255),
        ("i1", 127),
        ("u2", 65535),
        ("i2", 32767),
        ("u4", 2**32 - 1),
        ("i4", 2**31 - 1),
        ("u8", 2**32 - 1),
        ("i8", 2**32 - 1),
        ("f4", 2**24),
        ("f8", 2**32 - 1),
    ],
)
def test_objects_keep_their_numbers_in_a_file_of_any_type(server, dtype, highest):
    numbers = numbers_up_to(highest)
    labels = numbers[RANKS]
    text = "measure intensity=picture as objects | output objects, input"
    results, outlined = in_every_way(server, labels.astype(dtype), text)
    table, expected = results["objects"], sorted(numbers[1:])
    assert list(table["label"]) == outlined == expected
    assert list(table["area"]) == [np.count_nonzero(labels == number) for number in expected]
    np.testing.assert_allclose(table["mean"], [PICTURE[labels == n].mean() for n in expected])
    assert_same(results["input"], labels)


def indexed(labels, palette):
    picture = Image.fromarray(labels.astype(np.uint8)).convert("P")
    picture.putpalette(palette.tobytes())
    return picture


def test_arrays_and_the_indices_of_a_palette_are_labels_too(server):
    labels = numbers_up_to(200)[RANKS]
    colours = indexed(labels, noise((256, 3), np.uint8))
    signed = tiff(
        (labels + 32768).astype("u2"), description="ImageJ=\ncf=0\nc0=-32768\nc1=1", metadata=None
    )
    numbers = np.unique(labels)
    shrunk = indexed(np.searchsorted(numbers, labels), np.repeat(numbers, 3).astype(np.uint8))
    for image in (
        *(labels.astype(dtype) for dtype in ("u1", "u2", "u4", "f4")),
        *(saved(Image.fromarray(labels.astype(dtype)), "PNG") for dtype in ("u1", "u2")),
        *(saved(colours, kind) for kind in ("PNG", "TIFF", "BMP")),
        saved(shrunk, "PNG"),
        signed,
    ):
        reply = server.process(image, "filter renumber=false")
        assert_same(as_array(reply.images[0]), labels)
        assert reply.images[0].object_count == COUNT


def test_filter_numbers_anew_unless_it_is_told_not_to(server):
    labels = numbers_up_to(2**32 - 1)[RANKS]
    numbers, areas = np.unique(labels, return_counts=True)
    kept = numbers[(areas >= 20) & (numbers > 1e9)]
    assert 2 < len(kept) < COUNT - 2
    expected = labels * np.isin(labels, kept)
    text = "filter area=20.. label=1000000001.. {} as kept | measure as table | output kept, table"
    results, outlined = in_every_way(server, labels, text.format("renumber=false"))
    assert_same(results["kept"], expected)
    assert list(results["table"]["label"]) == outlined == list(kept)
    results, outlined = in_every_way(server, labels, text.format(""))
    assert_same(results["kept"], np.searchsorted(kept, expected, "right").astype(np.uint32))
    assert list(results["table"]["label"]) == outlined == list(range(1, len(kept) + 1))


def test_the_gaps_that_filter_leaves_pass_through_later_steps(server):
    text = """label as all | filter area=20.. renumber=false as large
        filter area=..60 thickness=1.. renumber=false as kept | paint image=picture as painted
        measure from=kept as table | output kept, painted, table"""
    results, outlined = in_every_way(server, (RANKS > 0).astype(np.uint8), text)
    every = server.result((RANKS > 0).astype(np.uint8), "label")
    areas = np.bincount(every.ravel())
    kept = np.flatnonzero((areas >= 20) & (areas <= 60))
    assert (
        list(results["table"]["label"]) == outlined == list(kept) != list(range(1, len(kept) + 1))
    )
    assert_same(results["kept"], every * np.isin(every, kept))
    assert_same(results["painted"] > 0, results["kept"] > 0)


def test_the_objects_of_watershed_take_their_markers_numbers(server):
    labels = numbers_up_to(4_000_000_000)[RANKS]
    text = """gaussian from=picture sigma=4 | threshold as inside
        watershed from=picture markers=input mask=inside as cells | measure as table
        output cells, inside, table"""
    results, outlined = in_every_way(server, labels, text)
    seeded = (labels > 0) & results["inside"]
    np.testing.assert_array_equal(results["cells"][seeded], labels[seeded])
    assert list(results["table"]["label"]) == outlined == list(np.unique(labels[seeded]))
    assert len(outlined) < COUNT


def test_nuclei_and_their_cells_can_be_joined_on_label(server):
    text = """threshold from=picture value=250 | label as nuclei | measure as small
        watershed from=picture markers=nuclei as cells | measure as large
        output nuclei, cells, small, large"""
    results, _ = in_every_way(server, RANKS, text)
    assert list(results["small"]["label"]) == list(results["large"]["label"])
    nuclei = results["nuclei"]
    assert nuclei.max() > 50
    np.testing.assert_array_equal(results["cells"][nuclei > 0], nuclei[nuclei > 0])


@pytest.mark.parametrize("text", ["paint image=picture", "overlay image=picture"])
def test_other_steps_treat_objects_with_gaps_as_they_do_those_without(server, text):
    def result(labels):
        inputs = [as_input(labels), as_input(PICTURE, "picture")]
        return as_array(server.process(labels, text, inputs=inputs).images[0])

    assert_same(result((RANKS * 7).astype(np.uint16)), result(RANKS))


def test_one_input_can_be_both_labels_and_an_image(server):
    labels = numbers_up_to(999)[RANKS].astype(np.uint16)
    table = in_every_way(server, labels, "measure intensity=input")[0]["result"]
    assert list(table["label"]) == list(table["mean"]) == list(np.unique(labels)[1:])


@pytest.mark.parametrize("recipe", ["bacilli", "nuclei-he", "nuclei-fluorescence"])
def test_the_recipes_count_from_1_with_no_gaps(server, patch, recipe):
    images = {"bacilli": patch, "nuclei-he": fields.tissue(330, 300)}
    image = images.get(recipe, fields.fluorescent_nuclei(348, 260, 32))
    found = results_of(server.process(image, "", pipeline={"recipe": recipe}))
    assert list(found["objects"]["label"]) == list(range(1, found["labels"].max() + 1)) != []


def test_what_cannot_be_labels_is_refused_with_the_cause(server, patch_jpeg):
    bad = [
        (tiff(np.int16([[0, -1]])), "from 0 to 4294967295, but the pixel at (1, 0) is -1"),
        (tiff(np.int64([[2**32]])), "is 4294967296"),
        (np.float32([[1, 2.5]]), "the pixel at (1, 0) is 2.5"),
        (np.float32([[2**25]]), "in f32 are whole numbers from 0 to 16777216"),
        (patch_jpeg, "not in JPEG"),
        (saved(Image.fromarray(PICTURE), "JPEG"), "not in JPEG"),
    ]
    for image, message in bad:
        assert message in server.refusal(image, "measure")


def test_a_picture_or_a_mask_that_is_measured_by_mistake_gets_a_warning(server):
    (warning,) = server.process(noise((80, 80), np.uint8), "measure").warnings
    assert "if it is a picture, put 'threshold' and 'label' first" in warning
    (warning,) = server.process((RANKS > 0) * np.uint8(255), "measure").warnings
    assert "if it is a mask, put 'label' first" in warning
