"""Cytomill's steps in CuPy: the object steps, and those for which NPP has nothing as good."""

import cupy
from cupyx.scipy import ndimage

from baselines.cuda import DeviceArray, Launch, Peer

ROBERTS = cupy.ElementwiseKernel(
    "uint8 a, uint8 b, uint8 c, uint8 d",
    "uint8 size",
    "size = min(255, __float2int_rn(sqrtf((d - a) * (d - a) + (c - b) * (c - b))))",
    "roberts",
)


def roberts(image: DeviceArray) -> Launch:
    result = cupy.zeros_like(image)
    views = image[:-1, :-1], image[:-1, 1:], image[1:, :-1], image[1:, 1:], result[:-1, :-1]

    def launch() -> DeviceArray:
        ROBERTS(*views)
        return result

    return launch


def label(mask: DeviceArray) -> Launch:
    return lambda: ndimage.label(mask, [[1, 1, 1]] * 3)[0]


def distance(mask: DeviceArray) -> Launch:
    return lambda: ndimage.distance_transform_edt(mask, float64_distances=False)


# By the case's title.
STEPS: dict[str, Peer] = {
    "roberts": roberts,
    "mean radius=100": lambda image: lambda: ndimage.uniform_filter(image, 201, cupy.float32),
    "dilate radius=100": lambda image: lambda: ndimage.maximum_filter(image, 201),
    "label": label,
    "distance": distance,
}
