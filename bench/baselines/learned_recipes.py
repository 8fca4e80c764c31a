"""The learned recipes, at their default parameters, in ONNX Runtime, OpenCV and scikit-image."""

import functools
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnxruntime
from skimage import measure, morphology, segmentation

from baselines.skimage_recipes import LEVEL_COLUMNS, SHAPE_COLUMNS, keep_only, thickness
from support.suite import CORES

Array = Any
MODELS = Path(__file__).resolve().parents[2] / "network" / "models"
STRIDE = 8


@functools.cache
def session_of(model: str, threads: int) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    return onnxruntime.InferenceSession(MODELS / f"{model}.onnx", options, ["CPUExecutionProvider"])


def expose_emitted(image: Array) -> Array:
    low, high = np.percentile(image, (0.5, 99.99))
    levels = np.clip((image - low) / max(high - low, 32), 0, 1) ** 0.375
    return np.rint(255 * levels).astype(np.uint8)


def maps_of(model: str, image: Array, threads: int) -> Array:
    """As `infer` gives them at a scale of 1."""
    session = session_of(model, threads)
    factor = int(session.get_modelmeta().custom_metadata_map["cytomill.downsample"])
    height, width = image.shape[:2]
    below, beside = -height % (STRIDE * factor), -width % (STRIDE * factor)
    padded = cv2.copyMakeBorder(image, 0, below, 0, beside, cv2.BORDER_REPLICATE)
    small = cv2.resize(padded, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
    tensor = np.atleast_3d(small).transpose(2, 0, 1)[None] / np.float32(255)
    maps = np.rint(255 * session.run(None, {"image": tensor})[0][0]).astype(np.uint8)
    return cv2.resize(maps.transpose(1, 2, 0), None, fx=factor, fy=factor)[:height, :width]


def objects_in(
    centre: Array, mask: Array, sigma: float, height: float, least_area: int, least_level: int
) -> Array:
    """scikit-image's peaks and watershed break ties in their own way."""
    smooth = cv2.GaussianBlur(centre.astype(np.float32), (0, 0), sigma)
    markers = measure.label(morphology.h_maxima((smooth + 255) * mask, height))
    parts = segmentation.watershed(-smooth, markers, mask=mask)
    areas = np.bincount(parts.ravel())
    sure = np.unique(parts[(centre >= least_level) & mask])
    return keep_only(parts, sure[(sure > 0) & (areas[sure] >= least_area)].tolist())


def bacilli(rgb: Array) -> tuple[Array, Array]:
    maps = maps_of("bacilli", rgb, CORES)
    labels = objects_in(
        maps[..., 1], maps[..., 0] > np.maximum(0.5 * maps[..., 2], 25), 1.5, 25, 100, 105
    )
    table = measure.regionprops_table(labels, None, SHAPE_COLUMNS, extra_properties=[thickness])
    return labels, table


def nuclei_fluorescence(image: Array) -> tuple[Array, Array]:
    maps = maps_of("nuclei-fluorescence", expose_emitted(image), CORES)
    labels = objects_in(maps[..., 1], maps[..., 0] > 115, 0.8, 90, 20, 145)
    columns = SHAPE_COLUMNS + LEVEL_COLUMNS
    return labels, measure.regionprops_table(labels, image, columns, extra_properties=[thickness])
