"""Client.run, and what it returns."""

import base64
import json
import pickle
import re

import numpy as np
import pandas as pd
import PIL.Image
import pytest
import tifffile

import cytomill
import slides
from harness import as_array, program
from images import assert_same, noise
from support import fields

OBJECTS = """
gray | threshold invert=true as mask | label as labels | measure as objects
output mask, labels, objects
"""


def echo(client, image, **options):
    return client.run(image, pipeline="output input", **options)["input"]


def test_a_path_bytes_and_an_array_give_the_servers_own_result(client, cpu_server, smear_path):
    expected = cpu_server.process(smear_path.read_bytes(), "", pipeline={"recipe": "bacilli"})
    data = smear_path.read_bytes()
    for image in (
        smear_path,
        str(smear_path),
        data,
        bytearray(data),
        memoryview(data),
        echo(client, data),
    ):
        result = client.run(image, recipe="bacilli")
        assert list(result) == ["labels", "objects"]
        assert_same(result["labels"], as_array(expected.images[0]))
        assert result.values == dict(expected.values)
    frame = result["objects"].to_pandas()
    assert len(frame) == len(result["objects"]) == result["labels"].max()
    np.testing.assert_array_equal(frame["area"], np.bincount(result["labels"].ravel())[1:])
    assert (frame["area"].dtype, frame["x"].dtype) == (np.int64, np.float64)
    assert result["labels"].flags.writeable


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
@pytest.mark.parametrize("channels", [(), (3,)])
def test_any_layout_and_byte_order_works(client, dtype, channels):
    image = noise((21, 34, *channels), dtype)
    swapped = image.astype(image.dtype.newbyteorder())
    unaligned = np.frombuffer(b"x" + image.tobytes(), dtype, offset=1).reshape(image.shape)
    repeated = np.broadcast_to(image[:1], image.shape)
    for array in (
        np.asfortranarray(image),
        image[::-1, ::-2],
        image.swapaxes(0, 1),
        swapped,
        swapped[::2, ::-1],
        unaligned,
        repeated,
    ):
        assert_same(echo(client, array), array.astype(dtype))


def test_other_arrays_become_what_a_file_of_them_would(client):
    grey = noise((9, 13), np.uint8)
    for dtype in (np.int8, ">i2", np.int32, np.int64, np.uint64, np.float16, ">f8"):
        assert_same(echo(client, (grey // 2).astype(dtype)), (grey // 2).astype(np.float32))
    assert_same(echo(client, np.asfortranarray(grey > 99)), grey > 99)
    assert_same(echo(client, grey[..., None]), grey)
    rgba = noise((9, 13, 4), np.uint8)
    assert_same(echo(client, rgba), rgba[..., :3])
    labels = client.run(grey > 200, pipeline="label")["result"]
    assert len(client.run(labels.astype(">u4"), pipeline="measure")["result"]) == labels.max()


@pytest.mark.parametrize(
    ("image", "kind", "words"),
    [
        (np.zeros((3, 20, 30)), ValueError, "np.moveaxis"),
        (np.zeros(5), ValueError, "not (5,)"),
        (np.zeros((2, 2), complex), TypeError, "complex128"),
        (np.zeros((0, 4)), cytomill.InvalidRequest, "1 or more"),
        (np.full((2, 2), np.nan), cytomill.InvalidRequest, "NaN"),
        (PIL.Image.new("P", (3, 3)), TypeError, "not Image"),
        ("no-such.jpg", FileNotFoundError, "no-such.jpg"),
        (b"", cytomill.InvalidRequest, "empty"),
        (b"II*\0 and no more", cytomill.InvalidRequest, "TIFF"),
    ],
)
def test_a_bad_image_is_named(client, image, kind, words):
    with pytest.raises(kind, match=re.escape(words)):
        echo(client, image)


def test_an_error_carries_the_servers_message(client, smear_path):
    with pytest.raises(cytomill.InvalidRequest) as caught:
        client.run(smear_path, pipeline="gray | gausian")
    error = pickle.loads(pickle.dumps(caught.value))
    assert error.message.startswith("step 2: there is no step called 'gausian'")
    assert str(error) == f"{smear_path}: {error.message}"
    assert (error.status, bool(error.request_id)) == ("INVALID_ARGUMENT", True)
    with pytest.raises(cytomill.Error, match="no gpu back end") as caught:
        client.run(smear_path, pipeline="gray", backend="gpu")
    assert caught.value.status == "FAILED_PRECONDITION"
    with pytest.raises(TypeError, match="did you mean 'recipe'"):
        client.run(smear_path, recipy="bacilli")
    with pytest.raises(TypeError, match="either pipeline= or recipe="):
        client.run(smear_path)
    with pytest.raises(KeyError, match="there are result"):
        client.run(smear_path, pipeline="gray")["overlay"]


def test_options_reach_the_server(client, patch, tmp_path):
    recipe = tmp_path / "mine.recipe"
    text = (
        "\ufeffparam k\r\nparam size\r\nparam dark\r\ngray as grey | convolve kernel=$k\r\n"
        "threshold invert=$dark | label | filter area=$size | measure intensity=other"
    )
    recipe.write_bytes(text.encode())
    settings = {"k": np.ones((3, 3)) / 9, "size": "20..", "dark": np.True_}
    result = client.run(
        patch,
        recipe=recipe,
        parameters=settings,
        keep="grey",
        inputs={"other": np.full(patch.shape[:2], 7, np.uint8)},
        pixel_size=0.5,
        geojson=True,
        quality=True,
        backend="reference",
    )
    objects = result["result"]
    assert objects["area"].min() >= 20
    assert set(objects["mean"]) == {7}
    np.testing.assert_array_equal(objects["area_um2"], objects["area"] / 4)
    assert len(json.loads(result.geojson)["features"]) == len(objects)
    assert (result.backend, result.quality["blank"], result["grey"].ndim) == ("reference", False, 2)
    recipe.write_text(text, "utf-16")
    with pytest.raises(ValueError, match="not UTF-8"):
        client.run(patch, recipe=str(recipe))


def test_pages_are_inputs(client, tmp_path):
    stack = noise((2, 30, 40), np.uint16)
    tifffile.imwrite(tmp_path / "stack.tif", stack)
    result = client.run(
        tmp_path / "stack.tif",
        pipeline="output input, gfp",
        page=1,
        inputs={"gfp": cytomill.Page(0)},
    )
    assert_same(result["input"], stack[1])
    assert_same(result["gfp"], stack[0])
    assert (result.input.page, result.input.pages, result.source) == (
        1,
        2,
        str(tmp_path / "stack.tif"),
    )


def test_describe_lists_the_catalogue_and_takes_a_pipeline_apart(client):
    offer = client.describe(pipeline="param s=2 # Blur.\nGRAY | gaussian Sigma=(2*$s) as smooth")
    assert offer["limits"]["max_pixels"] == 128_000_000
    assert offer["checked"]["parameters"] == [{"name": "s", "help": "Blur.", "default_value": "2"}]
    assert offer["checked"]["step_list"]["steps"][1] == {
        "name": "gaussian",
        "arguments": {"sigma": "(2*$s)"},
        "result_name": "smooth",
    }
    for recipe in offer["recipes"]:
        assert recipe["step_list"]["steps"]
    with pytest.raises(cytomill.InvalidRequest, match="sigam"):
        client.describe(pipeline="gaussian sigam=2")


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", ">i4"])
@pytest.mark.parametrize("tile", [None, 16])
def test_labels_of_any_integer_type_keep_their_numbers(client, dtype, tile):
    highest = min(np.iinfo(dtype).max, 2**32 - 1)
    labels = np.array([[0, 5, highest, highest - 1]] * 3, dtype)
    result = client.run(labels, pipeline="measure as objects", keep="input", tile=tile)
    assert list(result["objects"]["label"]) == [5, highest - 1, highest]
    assert_same(result["input"], labels.astype(np.uint32))


def test_nan_can_be_given_a_value(client):
    image = np.array([[np.nan, 2]])
    with pytest.raises(cytomill.InvalidRequest, match="nan_value"):
        echo(client, image)
    assert echo(client, image, nan_value=-1).tolist() == [[-1, 2]]


def test_saved_files_hold_what_the_commands_do(client, cpu_server, smear_path, tmp_path):
    paths = client.run(smear_path, pipeline=OBJECTS, geojson=True).save(tmp_path / "ours")
    program(
        "cytomill",
        "run",
        smear_path,
        "--pipeline",
        OBJECTS,
        "--geojson",
        "--out",
        tmp_path / "theirs",
        "--server",
        cpu_server.address,
    )
    assert sorted(paths) == sorted((tmp_path / "ours").iterdir())
    readers = {
        ".png": PIL.Image.open,
        ".tif": tifffile.imread,
        ".csv": lambda path: np.loadtxt(path, delimiter=",", skiprows=1),
        ".geojson": lambda path: path.read_text(),
        ".json": lambda path: json.loads(path.read_text())["values"],
    }
    assert sorted(path.suffix for path in paths) == sorted(readers)
    for path in paths:
        read = readers[path.suffix]
        np.testing.assert_array_equal(read(path), read(tmp_path / "theirs" / path.name))


def test_a_result_shows_itself_in_a_notebook_with_names_as_text(client, tmp_path):
    path = fields.write(tmp_path / "<img src=x>.tif", fields.fluorescent_nuclei(700, 300, 40))
    result = client.run(path, recipe="nuclei-fluorescence", keep=["input", "nuclei", "depth"])
    page = result._repr_html_()
    assert "&lt;img src=x&gt;.tif" in page
    assert f"The first 10 of {len(result['objects'])} rows" in page
    pictures = re.findall(r'src="data:image/png;base64,([^"]+)"', page)
    assert len(pictures) == 4
    for picture in pictures:
        (tmp_path / "shown.png").write_bytes(base64.b64decode(picture))
        shown = np.asarray(PIL.Image.open(tmp_path / "shown.png"))
        assert shown.shape[1] == 480
        assert np.ptp(shown) > 200
    assert repr(result).startswith("<cytomill.Result labels: 700x300 labels; ")


def test_a_slide_is_known_by_its_content_and_can_be_read_in_parts(client, tmp_path):
    path = slides.write_svs(tmp_path / "scan.bin", fields.tissue(1100, 700))
    whole = client.run(path, pipeline=OBJECTS)
    tiled = client.run(path.read_bytes(), pipeline=OBJECTS, tile=300, geojson=True)
    assert (whole.slide["format"], whole.slide["tile"], tiled.slide["tile"]) == ("aperio", 0, 300)
    assert (whole.input.pixel_size_um, whole.warnings) == (0.25, [])
    pd.testing.assert_frame_equal(tiled["objects"].to_pandas(), whole["objects"].to_pandas())
    assert len(json.loads(tiled.geojson)["features"]) == len(tiled["objects"])
    for name in ("mask", "labels"):
        assert_same(tiled[name], whole[name])
        assert_same(tiled.image(name, (291, 5, 333, 610), step=7), whole[name][5:615:7, 291:624:7])
    with pytest.raises(ValueError, match="inside 1100x700"):
        tiled.image("mask", (1000, 0, 101, 1))
    assert echo(client, path, level=1, region=(0, 0, 400, 200)).shape == (50, 100, 3)


@pytest.mark.parametrize("limit", ["--max-pixels=250000", "--max-message-bytes=1100000"])
def test_an_array_past_a_limit_goes_in_tiles(client, start_server, limit):
    image = fields.tissue(700, 600)
    with cytomill.Client(start_server(limit).address) as small:
        result = small.run(image, pipeline=OBJECTS)
        assert result.slide
        assert_same(result["labels"], client.run(image, pipeline=OBJECTS)["labels"])
        with pytest.raises(cytomill.InvalidRequest) as caught:
            small.run(image, pipeline=OBJECTS, tile=0)
        assert f"--{caught.value.limit}=" in limit
