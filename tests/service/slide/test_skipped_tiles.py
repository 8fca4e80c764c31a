"""With `within`, a slide's objects are a whole run's, however far they reach into other tiles."""

import json

import cv2
import numpy as np
import pytest
import shapely
from shapely.geometry import mapping

import slides

WIDTH, HEIGHT, TILE = 6144, 1024, 128
AREA = shapely.box(100, 400, 300, 600)  # The first tiles that are searched end at x=640.
MASK = "threshold value=100 as mask\n"
END = "\nmeasure from=labels intensity=input as objects\noutput labels, objects"
SPLIT = """
distance as depth | peaks height=8 mask=mask | label as centres
watershed from=depth markers=centres mask=mask invert=true as labels"""


def blank():
    """A slide with a dot in the annotation, and one far from it."""
    image = np.zeros((HEIGHT, WIDTH), np.uint8)
    image[410:415, 110:115] = image[1000:1005, 6000:6005] = 200
    return image


def within(area):
    return {"within": json.dumps(mapping(area)).encode()}


def compare(server, image, text, area=AREA, **job):
    """Runs with an annotation, and checks the objects against those of one piece without it."""
    file = slides.tiled(image)
    whole = slides.process(server, file, text, tile=0).results
    done = slides.process(server, file, text, within(area), **({"tile": TILE} | job))
    table, found = whole["objects"], done.results["objects"]
    inside = shapely.intersects_xy(area, table["x"] + 0.5, table["y"] + 0.5)
    for name in table.keys() - {"label"}:
        np.testing.assert_array_equal(found[name], table[name][inside], name)
    numbers = np.zeros(whole["labels"].max() + 1, np.uint32)
    numbers[table["label"][inside].astype(int)] = found["label"]
    assert np.array_equal(done.results["labels"], numbers[whole["labels"]])
    assert all(covered.max() == 1 for covered in done.covered.values())
    assert done.summary.warnings == []
    fractions = [each.fraction for each in done.progress]
    assert (fractions, fractions[-1]) == (sorted(fractions), 1)
    assert done.progress[-1].pass_number == done.progress[-1].pass_count
    return done


def areas(done):
    return list(done.results["objects"]["area"])


def skips(done):
    return not done.covered["labels"].all()


def takes_further_rounds(done):
    return done.progress[0].pass_count != done.progress[-1].pass_count


def test_small_objects_take_one_round_even_where_they_cross_into_skipped_tiles(server):
    image = np.zeros((HEIGHT, 2048), np.uint8)
    for x, y in np.mgrid[20:2048:48, 20:HEIGHT:30].reshape(2, -1).T.tolist():
        cv2.circle(image, (x, y), 11, 200, -1)
        cv2.circle(image, (x + 18, y), 11, 200, -1)
    done = compare(server, image, MASK + SPLIT.replace("=8", "=2") + END)
    assert not takes_further_rounds(done)
    assert not done.covered["labels"][:, 640:].any()


def test_a_clump_is_split_as_a_whole_with_default_settings(server):
    # Cut off from its wide end, the narrow one would have a peak, and so be an object.
    image = np.zeros((4200, 4200), np.uint8)
    image[410:415, 110:115] = image[300:700, 640:660] = image[490:510, 640:1090] = 200
    cv2.circle(image, (1090, 500), 50, 200, -1)
    done = compare(server, image, MASK + SPLIT + END, shapely.box(100, 400, 760, 600), tile=None)
    assert (done.info.tile, areas(done), skips(done)) == (1024, [25], True)


@pytest.mark.parametrize("mask", [MASK, "threshold as mask\n"], ids=["fixed", "automatic"])
def test_a_small_peak_depends_on_the_far_end_of_its_clump(server, mask):
    # The near top is a peak only if the higher one is cut off.
    depth = blank()
    depth[498:503, 200:1400] = 150
    depth[498:503, 200:205], depth[498:503, 1395:1400] = 155, 250
    text = mask + "peaks from=input height=8 mask=mask | label as labels" + END
    done = compare(server, depth, text)
    assert (areas(done), skips(done)) == ([25], True)


@pytest.mark.parametrize("end", [700, 1500, 4000, WIDTH])
def test_a_cut_does_not_move_a_centroid_into_an_annotation(server, end):
    image = blank()
    image[500:503, :end] = 200
    done = compare(server, image, MASK + "label as labels" + END, shapely.box(100, 400, 330, 600))
    assert areas(done) == [25]
    assert skips(done) or end > 1500


def test_a_cut_does_not_move_a_centroid_out_of_an_annotation(server):
    image = blank()
    image[500:503, 1000:3300] = image[400:600, 3200:3300] = 200
    area = AREA | shapely.box(2900, 450, 3000, 550)
    done = compare(server, image, MASK + "label as labels" + END, area)
    assert len(areas(done)) == 2


@pytest.mark.parametrize(("widths", "count"), [("800..", 1), ("..800", 1), ("5..", 2)])
def test_a_filter_sees_the_whole_object(server, widths, count):
    image = blank()
    image[450:550, 120:220] = image[500, 220:1100] = 200
    done = compare(server, image, MASK + f"label | filter width={widths} as labels" + END)
    assert (len(areas(done)), skips(done)) == (count, True)


def test_a_ring_that_passes_through_the_first_tiles_is_found(server):
    image = blank()
    cv2.ellipse(image, (2000, 500), (900, 200), 0, 0, 360, 200, 3)
    done = compare(server, image, MASK + "label as labels" + END, shapely.box(1990, 490, 2010, 510))
    assert (len(areas(done)), skips(done)) == (1, True)


def test_a_hole_is_filled_though_its_rim_is_in_far_tiles(server):
    image = blank()
    cv2.rectangle(image, (20, 20), (1500, 1000), 200, 3)
    assert areas(compare(server, image, MASK + "fill_holes | label as labels" + END)) == []


def test_halos_reach_further_than_the_first_tiles(server):
    # The first tiles end at x=384, and the second dot takes pixels from the first.
    image = np.zeros((256, 1536), np.uint8)
    image[100:105, 310:315] = image[100:105, 400:405] = 200
    text = MASK + "label | grow distance=50 as labels" + END
    done = compare(server, image, text, shapely.box(200, 50, 320, 150), overlap=55)
    assert (len(areas(done)), skips(done)) == (1, True)


def test_a_marker_floods_every_clump_that_it_touches(server):
    image = blank()
    image[450:550, 120:220] = image[500, 230:1100] = 150
    image[499:502, 210:240] = np.where(image[499:502, 210:240], 250, 50)
    text = """
        threshold value=160 | dilate radius=8 | label as seeds
        threshold from=input value=100 as mask
        watershed from=input markers=seeds mask=mask as labels"""
    assert skips(compare(server, image, text + END))


@pytest.mark.parametrize(
    "steps",
    [
        "measure from=wide as large | measure from=labels | join with=large prefix=wide",
        "measure from=parts parent=labels as each\n"
        "measure from=labels | children table=each sum=area",
    ],
    ids=["join", "children"],
)
def test_a_row_takes_its_cells_from_whole_objects(server, steps):
    image = blank()
    image[500, 130:1100] = 120
    image[450:550, 120:220] = 200
    text = f"""
        threshold value=100 as mask | label as parts
        threshold from=input value=150 | label as labels
        watershed from=input markers=labels mask=mask as wide
        {steps} as objects
        output labels, objects"""
    assert skips(compare(server, image, text))


@pytest.mark.parametrize(
    "steps", ["filter label=2..", "filter area=(10*all.count)..", "filter area=..(10*all.count)"]
)
def test_numbers_and_counts_that_choose_objects_are_those_of_every_tile(server, steps):
    image = blank()
    image[5, 5000] = 200
    assert not skips(compare(server, image, MASK + f"label as all | {steps} as labels" + END))


def test_an_inputs_object_has_all_its_parts(server):
    labels = np.zeros((HEIGHT, WIDTH), np.uint16)
    labels[410:415, 110:115] = labels[410:415, 6000:6005] = 7
    labels[500:505, 110:115] = 9
    text = "filter renumber=false as labels | measure as objects\noutput labels, objects"
    assert areas(compare(server, labels, text)) == [25]


def test_later_rounds_keep_the_statistics_and_send_everything_once(server):
    image = blank()
    image[:, 3000:] = np.maximum(image[:, 3000:], 40)
    image[450:550, 120:220] = image[500, 220:1100] = 200
    text = """
        canny as edges
        stats from=input as all
        normalize from=input | threshold scale=(all.max / 250) as mask
        or with=edges | label as labels | measure as objects
        output labels, objects, mask, edges, all"""
    done = compare(server, image, text)
    assert (takes_further_rounds(done), skips(done)) == (True, True)
    whole = slides.process(server, slides.tiled(image), text, tile=0)
    np.testing.assert_equal(done.results["all"], whole.results["all"])
    assert np.array_equal(done.results["edges"], whole.results["edges"])
    assert np.array_equal(done.results["mask"][:, :1100], whole.results["mask"][:, :1100])
    outlined = slides.process(
        server, slides.tiled(image), text, within(AREA) | {"geojson": True}, tile=TILE
    )
    assert len(json.loads(outlined.geojson)["features"]) == len(areas(done))


@pytest.mark.parametrize("level", ["value=115", "method=otsu"])
def test_a_networks_maps_are_right_beside_skipped_tiles_and_in_later_rounds(server, level):
    image = np.full((140, 3000, 3), (235, 190, 215), np.uint8)
    for x in [*range(120, 700, 22), 2900]:
        cv2.circle(image, (x, 70), 13, (70, 40, 120), cv2.FILLED)
    text = f"""
        infer model=nuclei-he as maps | channel index=0 | threshold {level} as mask
        channel from=maps index=1 | convert to=f32 | gaussian sigma=1.5 as depth
        peaks height=45 mask=mask | label as centres
        watershed from=depth markers=centres mask=mask invert=true as labels{END}, maps"""
    done = compare(server, image, text, shapely.box(100, 40, 300, 100))
    assert (takes_further_rounds(done), skips(done), len(areas(done)) > 3) == (True, True, True)
    whole = slides.process(server, slides.tiled(image), text, tile=0).results["maps"]
    sent = done.covered["maps"] > 0
    assert sent[:, :700].all()
    assert np.array_equal(done.results["maps"][sent], whole[sent])


def test_images_wait_for_the_objects_only_if_tiles_are_skipped(server):
    file = slides.tiled(blank())
    text = MASK + "label | measure as objects\noutput mask, objects"
    passes = [
        slides.process(server, file, text, request, tile=512).progress[-1].pass_count
        for request in (None, within(shapely.box(0, 0, WIDTH, HEIGHT)), within(AREA))
    ]
    assert passes[1:] == [passes[0], passes[0] + 1]


def test_further_rounds_leave_glass_skipped(server):
    image = np.full((HEIGHT, WIDTH, 3), 245, np.uint8)
    image[200:800, :2000] = 200, 120, 180
    image[450:550, 120:220] = image[500, 220:1100] = 60, 20, 90
    file, text = slides.tiled(image), "gray | threshold value=80 invert=true | label as labels"
    whole, done = (
        slides.process(server, file, text + END, request, tile=TILE, tissue_only=True)
        for request in ({}, within(AREA))
    )
    assert areas(done) == areas(whole) == [100 * 100 + 880]
    assert not whole.covered["labels"].all()
    assert (done.covered["labels"] <= whole.covered["labels"]).all()


@pytest.mark.parametrize("seed", range(6))
def test_random_strokes_give_a_whole_runs_objects(server, seed):
    rng = np.random.default_rng(seed)
    image = np.zeros((600, 2400), np.uint8)
    for _ in range(130):
        start = rng.integers(0, [2400, 600])
        end = start + rng.integers(-90, 90, 2)
        cv2.line(image, start.tolist(), end.tolist(), 200, int(rng.integers(2, 26)))
    steps = SPLIT.replace("=8", "=2") if seed % 2 else "label as labels"
    text = MASK + steps.replace("as labels", "| filter area=300.. | grow distance=6 as labels")
    area = shapely.Polygon([(300, 100), (800, 250), (450, 520)])
    assert areas(compare(server, image, text + END, area, tile=50))


@pytest.mark.parametrize("seed", range(4))
def test_basins_that_are_measured_as_they_are_found_are_a_whole_runs(server, seed):
    rng = np.random.default_rng(seed)
    waves = cv2.GaussianBlur(rng.normal(size=(500, 1800)), (0, 0), 6)
    image = np.clip(100 + 30 * (waves / waves.std() - 0.2 * seed - 0.2), 0, 255).astype(np.uint8)
    steps = """
        peaks from=input height=3 mask=mask | label as centres
        watershed from=input markers=centres mask=mask invert=true | filter area=150.. as labels"""
    area = shapely.Polygon([(300, 100), (700, 250), (450, 420)])
    assert areas(compare(server, image, MASK + steps + END, area, tile=100))
