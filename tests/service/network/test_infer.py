"""The step infer, against ONNX Runtime and OpenCV."""

from pathlib import Path

import cv2
import numpy as np
import onnx
import pytest
from onnx import helper
from scipy import ndimage
from skimage import data

import onnx_models
from harness import as_array, as_input
from images import assert_same, noise

BUILT_IN = Path(__file__).resolve().parents[3] / "network" / "models"
WIDE_WEIGHTS = np.int8([[[[127, 127, 127], [-128, -128, -128], [1, 1, 2]]] * 3])
QUANTIZATIONS = {
    "unsigned": ("QUInt8", True),
    "signed": ("QInt8", True),
    "one-scale": ("QUInt8", False),
}


@pytest.fixture(scope="module")
def models_folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("models")
    for name, settings in QUANTIZATIONS.items():
        onnx_models.quantized_unet(path / f"{name}.onnx", *settings)
    onnx.save(onnx_models.identity(pixel_size_um="0.25", object_width="30"), path / "same.onnx")
    onnx.save(onnx_models.one_convolution(WIDE_WEIGHTS, 100), path / "wide.onnx")
    onnx.save(onnx_models.one_convolution(np.eye(3)[:2].reshape(2, 3, 1, 1)), path / "two.onnx")
    signed = [
        helper.make_node("QuantizeLinear", ["image", "step", "zero"], ["bytes"]),
        helper.make_node("DequantizeLinear", ["bytes", "step"], ["maps"]),
    ]
    constants = {"step": np.float32(2 / 255), "zero": np.int8(0)}
    onnx.save(onnx_models.model_of(signed, constants), path / "no-zero-point.onnx")
    return path


@pytest.mark.parametrize("name", ["bacilli", "nuclei-fluorescence", "nuclei-he"])
def test_a_built_in_model_gives_onnx_runtimes_maps(server, patch, name):
    section = data.immunohistochemistry()[:304:2, :400:2]
    image = {
        "bacilli": cv2.resize(patch, (104, 72), interpolation=cv2.INTER_AREA),
        "nuclei-fluorescence": 255 - section[..., 0],
        "nuclei-he": section.copy(),
    }[name]
    (model,) = (each for each in server.describe().models if each.name == name)
    ours = server.result(image, f"infer model={name} scale={1 / model.downsample}")
    assert len(np.unique(ours)) > 50
    assert_same(ours, onnx_models.onnx_runtimes_maps(BUILT_IN / f"{name}.onnx", image))


@pytest.mark.parametrize("name", QUANTIZATIONS)
def test_what_onnx_runtimes_own_tool_quantises_gives_its_maps(lab_server, models_folder, name):
    image = noise((36, 70, 3), np.uint8)
    ours = lab_server.result(image, f"infer model={name}")
    assert len(np.unique(ours)) > 50
    assert_same(ours, onnx_models.onnx_runtimes_maps(models_folder / f"{name}.onnx", image))


def test_a_zero_point_that_is_left_out_has_the_type_of_its_bytes(lab_server):
    image = noise((5, 9, 3), np.uint8) & 0xFE
    assert_same(lab_server.result(image, "infer model=no-zero-point"), image)


def test_weights_at_the_ends_of_their_range_do_not_saturate(lab_server):
    image = np.repeat(noise((1, 90, 3), np.uint8) | 0xE0, 9, axis=0)
    sums = sum(
        ndimage.correlate(image[..., i].astype(int), WIDE_WEIGHTS[0, i], mode="constant")
        for i in range(3)
    )
    assert_same(lab_server.result(image, "infer model=wide"), np.uint8((sums + 100).clip(0, 255)))


def test_a_second_map_is_followed_by_zeros(lab_server):
    image = noise((5, 9, 3), np.uint8)
    assert_same(lab_server.result(image, "infer model=two"), image * np.uint8([1, 1, 0]))


@pytest.mark.parametrize("scale", [0.25, 0.5, 1, 1.5, 2, 5])
def test_resampling_averages_by_area_and_enlarges_linearly(lab_server, scale):
    def resized(image, factor):
        method = cv2.INTER_AREA if factor < 1 else cv2.INTER_LINEAR
        return cv2.resize(image, None, fx=factor, fy=factor, interpolation=method)

    image = noise((60, 90, 3), np.uint8)
    expected = resized(resized(np.float32(image), 1 / scale), scale)
    ours = lab_server.result(image, f"infer model=same scale={scale}")
    # Each of the two resamplings rounds. The last pixels also read the network's padding.
    inner = np.s_[:-3, :-3]
    assert np.abs(ours - expected)[inner].max() <= (1.1 if scale != 1 else 0)


@pytest.mark.parametrize(
    ("given", "pixel_size", "used"),
    [("auto", 0, 1), ("auto", 0.5, 0.5), ("auto", 0.0625, 4), (3, 0.5, 3), ("auto", 352, 1)],
)
def test_an_automatic_scale_follows_the_pixel_size(lab_server, given, pixel_size, used):
    image = noise((40, 50, 3), np.uint8)
    inputs = [as_input(image) | {"pixel_size_um": pixel_size}]
    reply = lab_server.process(image, f"infer model=same scale={given} as maps", inputs=inputs)
    assert dict(reply.values) == {"maps.scale": used, "maps.object_width": 30 * used}
    assert_same(
        as_array(reply.images[0]), lab_server.result(image, f"infer model=same scale={used}")
    )
    assert ["352 um are too far" in each for each in reply.warnings] == [True] * (pixel_size == 352)


@pytest.mark.parametrize(
    ("shape", "dtype", "text", "message"),
    [
        ((9, 9, 3), "u1", "infer model=nuclei_he", "did you mean 'nuclei-he'"),
        ((9, 9, 3), "u1", "infer model=3", "the name of a model"),
        ((9, 9, 3), "u2", "infer model=nuclei-he", "put 'expose' or 'convert' first"),
        ((9, 9), "u1", "infer model=nuclei-he", "must be a colour image"),
        ((9, 9, 3), "u1", "infer model=nuclei-fluorescence", "put 'gray' first"),
        ((9, 9, 3), "u1", "infer model=bacilli scale=0", "from 0.125 to 32"),
        ((4000, 4000), "u1", "infer model=nuclei-fluorescence scale=0.125", "--max-work"),
    ],
)
def test_a_mistake_is_refused(server, shape, dtype, text, message):
    assert message in server.refusal(np.zeros(shape, dtype), text)
