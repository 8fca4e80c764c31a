"""The built-in recipes, on drawn pictures whose objects are known."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from skimage import data

from harness import as_array, as_input, as_table
from support.scores import match_outlines

SHAPE = (300, 400)
GLASS = np.array([236, 230, 233])
RODS = [((40, 50), (85, 70)), ((200, 40), (200, 90)), ((120, 220), (165, 195))]


def run(server, image, recipe, others=(), keep=(), **parameters):
    pipeline = {"recipe": recipe, "parameters": {k: str(v) for k, v in parameters.items()}}
    reply = server.process(
        image, "", pipeline=pipeline, inputs=[as_input(image), *others], keep=keep
    )
    images = {each.name: as_array(each) for each in reply.images}
    return images | {each.name: as_table(each) for each in reply.tables}


def photograph(levels, noise, dtype=np.uint8):
    """Softened, darker towards the corners, and noisy."""
    y, x = np.ogrid[-1 : 1 : levels.shape[0] * 1j, -1 : 1 : levels.shape[1] * 1j]
    light = (1 - 0.15 * (x * x + y * y)).reshape(levels.shape[:2] + (1,) * (levels.ndim - 2))
    values = cv2.GaussianBlur(levels.astype(float), (0, 0), 1) * light
    values += np.random.default_rng(0).normal(0, noise, levels.shape)
    return values.round().clip(0, np.iinfo(dtype).max).astype(dtype)


def nuclei():
    """Seven, of which two touch."""
    labels = np.zeros(SHAPE, np.uint8)
    centres = [(60, 60), (150, 70), (260, 50), (80, 200), (330, 230), (200, 180), (225, 184)]
    for number, centre in enumerate(centres, 1):
        cv2.circle(labels, centre, 14, number, -1)
    return labels


def fluorescence():
    return photograph(np.array([150, 600, 900, 1500, 700, 500, 800, 800])[nuclei()], 7, np.uint16)


def section():
    return photograph(np.where(nuclei()[..., None] > 0, [90, 60, 140], [225, 150, 190]), 3)


def smear():
    levels = np.full((*SHAPE, 3), (190.0, 195, 215))
    for ends in RODS:
        cv2.line(levels, *ends, (185, 120, 175), 7)
    cv2.line(levels, (280, 60), (320, 90), (110, 140, 200), 7)
    cv2.circle(levels, (300, 200), 30, (40, 60, 150), -1)
    cv2.circle(levels, (60, 150), 16, (185, 120, 175), -1)
    return photograph(levels, 2)


def enlarged(image, scale, interpolation=cv2.INTER_LINEAR):
    return cv2.resize(image, None, fx=scale, fy=scale, interpolation=interpolation)


@pytest.mark.parametrize("scale", [0.5, 1, 2, 5])
@pytest.mark.parametrize(
    ("recipe", "picture"), [("nuclei-fluorescence", fluorescence), ("nuclei-he", section)]
)
def test_nuclei_are_found_and_parted_at_any_magnification(server, recipe, picture, scale):
    found = run(server, enlarged(picture(), scale), recipe, scale=scale)
    marked = enlarged(nuclei(), scale, cv2.INTER_NEAREST)
    assert match_outlines(found["labels"], marked) == (7, 7, 7)
    assert len(found["objects"]["area"]) == 7


@pytest.mark.parametrize(
    "copy",
    [
        lambda field: (field >> 4).astype(np.uint8),
        lambda field: (field.clip(170, 1190) // 4 - 42).astype(np.uint8),
        lambda field: ((field >> 4)[..., None] * [0, 0, 1]).astype(np.uint8),
        lambda field: (field / 65535).astype(np.float32),
    ],
    ids=["8-bit", "clipped", "blue", "float"],
)
def test_a_copy_in_other_units_has_the_same_nuclei(server, copy):
    labels = run(server, copy(fluorescence()), "nuclei-fluorescence")["labels"]
    assert match_outlines(labels, nuclei()) == (7, 7, 7)


def hot_pixels(field):
    field[np.random.default_rng(1).random(SHAPE) < 0.001] = 60_000
    return field


@pytest.mark.parametrize(
    "spoil",
    [
        lambda field: cv2.circle(field, (340, 110), 4, 60_000, -1),
        lambda field: cv2.circle(field, (340, 110), 14, 6000, -1),
        lambda field: cv2.circle(field // 3, (340, 110), 45, 65_535, -1),
        hot_pixels,
        lambda field: field // 4 + 2000,
        lambda field: field // 8 + 40_000,
        lambda field: field + np.linspace(0, 900, SHAPE[1]).astype(np.uint16),
    ],
    ids=["speck", "debris", "large debris", "hot pixels", "offset", "large offset", "ramp"],
)
def test_debris_and_the_cameras_faults_hide_no_nucleus(server, spoil):
    labels = run(server, spoil(fluorescence()), "nuclei-fluorescence")["labels"]
    assert match_outlines(labels, nuclei()) in [(7, 7, 7), (7, 8, 7)]


@pytest.mark.parametrize(("pitch", "stagger", "least_cover"), [(30, 0, 0.68), (29, 0.5, 0.78)])
def test_a_confluent_field_keeps_its_nuclei(server, pitch, stagger, least_cover):
    labels = np.zeros((300, 300), np.uint8)
    for number, (row, column) in enumerate(np.ndindex(10, 10), 1):
        x, y = pitch * (column + stagger * (row % 2)), pitch * row * (0.87 if stagger else 1)
        cv2.circle(labels, (15 + int(x), 15 + int(y)), 14, number, -1)
    labels = labels[: labels.any(axis=1).sum() + 1]
    assert (labels > 0).mean() > least_cover
    field = photograph(np.where(labels > 0, 700, 150), 7, np.uint16)
    found = run(server, field, "nuclei-fluorescence")["labels"]
    assert match_outlines(found, labels) == (100, 100, 100)


@pytest.mark.parametrize(
    "copy",
    [
        lambda field: np.float32(field / 255),
        lambda field: np.float32(field),
        lambda field: np.uint16(np.rint(field * (4095 / 255))),
        lambda field: np.uint16(field) * 257,
        lambda field: np.uint16(field),
    ],
    ids=["0 to 1", "floats to 255", "12 bits", "16 bits", "8 bits in u16"],
)
@pytest.mark.parametrize(("recipe", "picture"), [("nuclei-he", section), ("bacilli", smear)])
def test_another_white_level_gives_the_same_labels(server, recipe, picture, copy):
    expected = run(server, picture(), recipe)["labels"]
    assert expected.any()
    np.testing.assert_array_equal(run(server, copy(picture()), recipe)["labels"], expected)


def test_brown_nuclei_are_found_beside_blue_ones(server):
    colours = np.array([[228, 228, 236], *[[120, 78, 45], [130, 140, 195]] * 4])
    labels = run(server, photograph(colours[nuclei()], 3), "nuclei-he")["labels"]
    assert match_outlines(labels, nuclei()) == (7, 7, 7)


def test_a_black_frame_changes_no_rod(server):
    y, x = np.ogrid[-300:600, -300:700]
    framed = np.pad(smear(), ((300, 300), (300, 300), (0, 0)), "edge")
    framed[np.hypot(x - 170, y - 140) > 230] = 2
    plain, found = (run(server, field, "bacilli")["objects"] for field in (smear(), framed))
    assert len(found["x"]) == len(RODS)
    np.testing.assert_allclose(np.sort(found["x"]) - 300, np.sort(plain["x"]), atol=2)


@pytest.mark.parametrize(
    ("recipe", "picture", "pixel_size"),
    [("nuclei-fluorescence", fluorescence, 0.6), ("nuclei-he", section, 0.25)],
)
def test_the_pixel_size_sets_the_scale_and_a_wrong_one_gets_advice(
    server, recipe, picture, pixel_size
):
    def reply(size):
        inputs = [as_input(enlarged(picture(), 2)) | {"pixel_size_um": size}]
        return server.process(b"", "", pipeline={"recipe": recipe}, inputs=inputs)

    known = reply(pixel_size / 2)
    assert (known.values["maps.scale"], known.values["labels.count"]) == (2, 7)
    assert not known.warnings
    (warning,) = reply(0).warnings
    assert float(warning.partition("set scale=")[2]) == pytest.approx(2, abs=0.25)


@pytest.mark.parametrize(
    ("recipe", "picture"),
    [("bacilli", smear), ("nuclei-fluorescence", fluorescence), ("nuclei-he", section)],
)
def test_sensitivity_moves_the_least_score(server, recipe, picture):
    scores = run(server, picture(), recipe)["objects"]["score"]
    assert 0.4 < scores.min() < scores.max() < 1
    counts = [
        len(run(server, picture(), recipe, sensitivity=each)["objects"]["score"])
        for each in (0.001, 0.5, 1.5)
    ]
    assert counts[0] == 0 < counts[1] <= counts[2] == len(scores)


def test_split_decides_whether_touching_nuclei_part(server):
    assert run(server, fluorescence(), "nuclei-fluorescence", split=2)["labels"].max() == 6


@pytest.mark.parametrize(
    ("recipe", "picture", "areas"),
    [
        ("bacilli", smear, [575, 598, 607]),
        ("nuclei-fluorescence", fluorescence, [609, 632, 644, 646, 658, 662, 663]),
        ("nuclei-he", section, [545, 545, 546, 546, 547, 553, 554]),
    ],
)
def test_a_recipe_that_was_saved_from_the_last_release_finds_the_same_objects(
    server, recipe, picture, areas
):
    """The areas are those that the release measured."""
    text = (Path(__file__).parent / "saved_recipes" / f"{recipe}.recipe").read_text()
    assert sorted(as_table(server.process(picture(), text).tables[0])["area"]) == areas


def test_nuclei_found_in_one_channel_are_measured_in_another(server):
    gfp = np.random.default_rng(0).integers(0, 5000, SHAPE, np.uint16)
    others = [as_input(gfp, "gfp")]
    found = run(server, fluorescence(), "nuclei-fluorescence", others, intensity="gfp")
    assert list(found["objects"]["sum"]) == [gfp[found["labels"] == n].sum() for n in range(1, 8)]


@pytest.mark.parametrize(("scale", "exposure"), [(0.5, 1), (1, 1), (2, 1), (1, 0.5), (1, 257)])
def test_bacilli_are_the_pink_rods_alone(server, scale, exposure):
    field = (enlarged(smear(), scale) * float(exposure)).astype("u2" if exposure > 1 else "u1")
    objects = run(server, field, "bacilli", scale=scale)["objects"]
    centroids = sorted(zip(objects["x"] / scale, objects["y"] / scale, strict=True))
    np.testing.assert_allclose(centroids, sorted(np.mean(RODS, axis=1).tolist()), atol=2)


@pytest.mark.parametrize(
    ("level", "noise", "dtype"),
    [(0, 0, "u1"), (150, 7, "u2"), (2000, 5, "u2"), (9, 0.4, "u1"), (40, 0, "u1"), (-2, 2, "u1")],
)
def test_an_empty_fluorescence_field_has_no_nuclei(server, level, noise, dtype):
    field = photograph(np.full(SHAPE, level), noise, dtype)
    assert not run(server, field, "nuclei-fluorescence")["labels"].any()


@pytest.mark.parametrize("recipe", ["bacilli", "nuclei-fluorescence", "nuclei-he"])
@pytest.mark.parametrize("level", [20, 80, 130, 220])
def test_the_rings_that_rounding_leaves_in_a_vignetted_field_are_no_objects(server, recipe, level):
    field = photograph(np.full((*SHAPE, 3), level), noise=0)
    assert not run(server, field, recipe)["labels"].any()


@pytest.mark.parametrize("recipe", ["bacilli", "nuclei-fluorescence", "nuclei-he"])
@pytest.mark.parametrize(("level", "noise", "quality"), [(3, 1, 75), (10, 3, 60), (25, 5, 40)])
def test_an_empty_dark_jpeg_file_is_blank_and_has_no_objects(server, recipe, level, noise, quality):
    field = photograph(np.full((*SHAPE, 3), level), noise)
    file = cv2.imencode(".jpg", field, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()
    reply = server.process(file, "", pipeline={"recipe": recipe}, assess_quality=True)
    assert (reply.values["labels.count"], reply.quality.blank) == (0, True)


@pytest.mark.parametrize(("smoothing", "scale"), [(1, 1), (2, 1), (3, 1), (0, 0.2)])
def test_smoothed_or_enlarged_noise_is_no_nuclei(server, smoothing, scale):
    noise = np.random.default_rng(3).normal(0, 60, SHAPE if scale == 1 else (70, 90))
    field = np.uint16(500 + (cv2.GaussianBlur(noise, (0, 0), smoothing) if smoothing else noise))
    assert not run(server, field, "nuclei-fluorescence", scale=scale)["labels"].any()
    if scale == 1:
        labels = run(server, field + fluorescence(), "nuclei-fluorescence")["labels"]
        assert match_outlines(labels, nuclei()) == (7, 7, 7)


def test_soft_nuclei_with_no_noise_are_not_taken_for_an_empty_field(server):
    """The negative of this stroma's red channel shows about twenty nuclei."""
    red = data.immunohistochemistry()[385:505, 162:252, 0]
    soft = cv2.resize(red, None, fx=3, fy=3, interpolation=cv2.INTER_CUBIC)
    field = np.uint8(np.clip(2 * (205 - soft.astype(int)), 0, 255))
    assert 15 <= run(server, field, "nuclei-fluorescence", scale=2)["labels"].max() <= 28


def test_a_photograph_with_the_lamp_off_is_blank_unless_it_is_of_fluorescence(server):
    field = photograph(
        cv2.ellipse(np.full((*SHAPE, 3), 3.0), (200, 40), (70, 30), 0, 0, 360, (28, 34, 30), -1), 1
    )
    smear, glow = (
        server.process(field, "", pipeline={"recipe": recipe}, assess_quality=True)
        for recipe in ("bacilli", "nuclei-fluorescence")
    )
    assert (smear.values["labels.count"], smear.quality.blank) == (0, True)
    assert not glow.quality.blank


@pytest.mark.parametrize("recipe", ["bacilli", "nuclei-he", "tissue"])
@pytest.mark.parametrize(("light", "noise"), [(0, 0), (0.05, 2), (0.5, 3), (1, 3), (2, 0)])
def test_bare_glass_has_no_objects(server, recipe, light, noise):
    field = photograph(np.full((*SHAPE, 3), GLASS * light), noise)
    assert not run(server, field, recipe)["labels"].any()


def test_tissue_is_neither_glass_nor_dust_nor_a_black_margin(server):
    piece = cv2.ellipse(np.zeros(SHAPE, np.uint8), (200, 150), (110, 70), 20, 0, 360, 1, -1)
    levels = np.where(piece[..., None] > 0, [225, 180, 210], GLASS)
    levels[:, :25] = 0
    levels[40:44, 350:354] = [120, 60, 60]
    found = run(server, photograph(levels, 2), "tissue")
    assert np.count_nonzero(found["tissue"] != piece) < 0.05 * piece.sum()
    assert list(found["objects"]["area"]) == [found["tissue"].sum()]


def test_regions_follow_colours(server):
    y, x = np.indices(SHAPE)
    parts = 1 + (x > 150) + 2 * (y > 180)
    colours = np.array([[0, 0, 0], [200, 40, 40], [40, 180, 60], [50, 60, 210], [220, 220, 90]])
    found = run(server, photograph(colours[parts], 2), "regions", keep=["objects"])
    assert match_outlines(found["labels"], parts) == (4, 4, 4)
    assert len(np.unique(found["painted"].reshape(-1, 3), axis=0)) == 4
    assert found["objects"]["area"].sum() == parts.size


def test_cutout_keeps_the_one_object_around_the_point(server):
    field = section()
    found = run(server, field, "cutout", x=150, y=70)
    assert match_outlines(found["mask"].astype(int), (nuclei() == 2).astype(int)) == (1, 1, 1)
    np.testing.assert_array_equal(found["cutout"], field * found["mask"][..., None])
    assert "--set x=" in server.refusal(field, "", pipeline={"recipe": "cutout"})


@pytest.mark.parametrize("size", [(1, 1), (3, 70), SHAPE])
def test_every_recipe_draws_an_overlay_at_any_size(server, size):
    field = section()[: size[0], : size[1]].copy()
    for recipe in server.describe().recipes:
        point = {"x": 0, "y": 0} if recipe.name == "cutout" else {}
        overlay = run(server, field, recipe.name, keep=["overlay"], **point)["overlay"]
        assert (overlay.shape, overlay.dtype) == (field.shape, np.uint8)
