"""Where the workbench opens a slide, how it moves about in it, and what it downloads."""

import csv
import io
import json
import re
import zipfile

import numpy as np
import pytest
from playwright.sync_api import expect

import slides
from support import fields
from workbench import column, copied, set_pipeline, settle, shown, upload

SIZE = 3600, 2400
# The tissue lies away from the centre, where the slide is glass.
TISSUE = 2400, 1300, 1000, 1000
# Two dark squares, as x and y of their corners. They are in no view together.
SQUARES = (1760, 1160), (200, 1160)
SQUARE_SIDE = 80
DARK = "gray | threshold value=20 invert=true | label | filter area=100.. as labels\n"
DARK += "measure as objects | output labels, objects"


@pytest.fixture(scope="module")
def scan(tmp_path_factory):
    """Its levels have 0.25 and 2 µm a pixel."""
    pixels = np.full((SIZE[1], SIZE[0], 3), 240, np.uint8)
    x, y, width, height = TISSUE
    pixels[y : y + height, x : x + width] = np.maximum(fields.tissue(width, height), 45)
    for x, y in SQUARES:
        pixels[y : y + SQUARE_SIDE, x : x + SQUARE_SIDE] = 0
    return slides.write_svs(tmp_path_factory.mktemp("scan") / "case 7.v2.svs", pixels, (1, 8))


def press(page, name, times=1):
    for _ in range(times):
        page.get_by_role("button", name=name).click()
    settle(page)


def pick(page, recipe):
    page.get_by_label("Recipe").select_option(recipe)
    settle(page)


def region_of(page):
    found = re.search(r"--region (\S+)", copied(page, "Command"))
    return found and tuple(map(int, found[1].split(",")))


def holds(region, x, y):
    return 0 <= x - region[0] < region[2] and 0 <= y - region[1] < region[3]


def download(page):
    with page.expect_download() as started:
        page.get_by_role("button", name="Download results").click()
    with zipfile.ZipFile(started.value.path()) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rows_of(table):
    return list(csv.DictReader(io.StringIO(table.decode())))


def test_each_recipe_gets_the_level_and_the_part_that_suit_it(page, client, scan):
    page.get_by_label("Recipe").select_option("nuclei-he")
    upload(page, scan)
    expect(page.locator("#file-facts")).to_contain_text("level 0")
    expect(page.locator("#scope")).to_be_visible()
    region = region_of(page)
    assert holds(region, 2600, 1500)
    assert holds(region, 3200, 2100)
    expected = client.run(scan, recipe="nuclei-he", region=region)["objects"]
    expect(page.locator("#count")).to_have_text(f"{len(expected)} objects")

    press(page, "Whole slide")
    expect(page.locator("#notices")).to_contain_text("these pixels are 2 µm wide")
    expect(page.locator("#objects")).to_be_hidden()
    expect(page.locator("#steps .values:visible")).to_have_count(0)
    expect(page.get_by_role("button", name="Download")).to_be_disabled()
    page.locator("#first canvas").click()
    settle(page)
    assert holds(region_of(page), SIZE[0] / 2, SIZE[1] / 2)
    expect(page.locator("#count")).to_be_visible()

    pick(page, "tissue")
    assert region_of(page) is None
    pieces = client.run(scan, recipe="tissue", level=1)["objects"]
    assert column(page, "area") == [area / 8**2 for area in pieces["area"]] != []
    expect(page.locator("#notices")).to_contain_text("set scale to 4")
    pick(page, "nuclei-he")
    assert region_of(page) == region


def test_a_part_gives_the_objects_that_the_command_does_after_a_change_of_model(page, client, scan):
    upload(page, scan)
    pick(page, "nuclei-fluorescence")
    region = region_of(page)
    expected = client.run(scan, recipe="nuclei-fluorescence", region=region)["objects"]
    assert len(expected) > 0
    assert column(page, "area") == list(expected["area"][:100])


def test_nothing_is_counted_on_a_slide_that_is_too_coarse_throughout(page, tmp_path):
    page.get_by_label("Recipe").select_option("nuclei-he")
    upload(page, slides.write_svs(tmp_path / "small.svs", fields.tissue(256, 256), (1,)))
    for size, is_counted in (("2", False), ("", True)):
        page.get_by_label("Pixel size").fill(size)
        page.keyboard.press("Enter")
        settle(page)
        expect(page.locator("#count")).to_be_visible(visible=is_counted)
        assert ("Nothing is counted" in page.locator("#notices").inner_text()) != is_counted


def test_a_pan_shows_the_slide_and_the_result_follows(page, scan):
    set_pipeline(page, DARK)
    upload(page, scan)
    press(page, "Zoom in", 4)
    press(page, "Zoom to detail")
    assert column(page, "area") == [pytest.approx(SQUARE_SIDE**2, rel=0.02)]
    zoom = page.locator("#zoom").inner_text()

    # While the next part is held back, the overview stands in for it.
    held, is_holding = [], True
    page.route("**/api/open", lambda route: held.append(route) if is_holding else route.continue_())
    box = page.locator("#first canvas").bounding_box()
    start = box["x"] + 20, box["y"] + box["height"] / 2
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(start[0] + (SQUARES[0][0] - SQUARES[1][0]) * int(zoom[:-1]) / 100, start[1])
    with page.expect_request("**/api/open"):
        page.mouse.up()
    for pane in ("first", "second"):
        pixels = shown(page, pane)
        assert np.median(pixels, (0, 1)) == pytest.approx([240, 240, 240, 255], abs=3)
        assert pixels[len(pixels) // 2, pixels.shape[1] // 2, 0] < 20
    is_holding = False
    for route in held:
        route.continue_()
    settle(page)

    region = region_of(page)
    assert not holds(region, *SQUARES[0])
    assert [left + region[0] for left in column(page, "left")] == [SQUARES[1][0]]
    expect(page.locator("#zoom")).to_have_text(zoom)
    page.reload()
    expect(page.locator("#count")).to_have_text("1 object")
    assert region_of(page) == region


def test_a_download_has_the_files_name_and_the_coordinates_of_level_0(page, scan):
    set_pipeline(page, DARK.replace("area=100..", "area=50.."))
    upload(page, scan)
    for corners in (sorted(SQUARES), SQUARES[:1]):
        files = download(page)
        assert {name for name in files if not name.startswith("case 7.v2.")} == {"pipeline.recipe"}
        rows = rows_of(files["case 7.v2.objects.csv"])
        features = json.loads(files["case 7.v2.geojson"])["features"]
        for found in (
            [(int(row["left"]), int(row["top"])) for row in rows],
            [tuple(np.min(each["geometry"]["coordinates"][0], 0)) for each in features],
        ):
            np.testing.assert_allclose(sorted(found), corners, atol=1)
        assert int(rows[0]["area"]) == pytest.approx(SQUARE_SIDE**2, rel=0.02)
        assert json.loads(files["case 7.v2.json"])["source"]["named"] == scan.name
        assert b"cytomill-workbench-" not in files["case 7.v2.json"]
        if len(corners) > 1:
            press(page, "Zoom in", 4)
            press(page, "Zoom to detail")
