"""Cytomill's edge and object steps in cuCIM, which is scikit-image's counterpart on a GPU."""

import cupy
from cucim.core.operations.morphology import distance_transform_edt
from cucim.skimage import feature, measure

from baselines.cuda import DeviceArray, Launch, Peer

EDGES = "gaussian size=5 | canny low=50 high=150"


def edges(image: DeviceArray) -> Launch:
    """OpenCV's Gaussian of size 5 has a sigma of 1.1."""
    return lambda: feature.canny(image, 1.1, 50, 150, mode="mirror").view(cupy.uint8)


def label(mask: DeviceArray) -> Launch:
    is_set = mask.astype(bool)
    return lambda: measure.label(is_set, connectivity=2)


# By the case's title.
STEPS: dict[str, Peer] = {
    EDGES: edges,
    "label": label,
    "distance": lambda mask: lambda: distance_transform_edt(mask),
}
# The share of a result that may differ from OpenCV's, by the case's title and image. scikit-image's
# Canny interpolates along the gradient, and so keeps other weak edges.
INEXACT = {(EDGES, "u8"): 0.3}
