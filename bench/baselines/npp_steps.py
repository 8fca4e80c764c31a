"""Cytomill's steps in NPP, with their results and scratch memory allocated beforehand."""

import ctypes

import cupy
import cv2

from baselines import opencv
from baselines.cuda import DeviceArray, Launch, Peer
from baselines.npp import Pair, Rect, call, pitched, rows, scratch, size_of

# From nppdefs.h.
REPLICATE, MASK_3X3, SOBEL, NORM_INF, NORM_L2 = 2, 200, 0, 0, 2
INTER_LINEAR, INTER_SUPER = 2, 8
ORIGIN = Pair(0, 0)


def launcher(result: DeviceArray, name: str, *arguments: object) -> Launch:
    def launch() -> DeviceArray:
        call(name, *arguments)
        return result

    return launch


def layout_of(image: DeviceArray) -> str:
    return "C3R" if image.ndim == 3 else "C1R"


def bordered(name: str, image: DeviceArray, *middle: object, last: DeviceArray = None) -> Launch:
    """A filter of the `Border` family, whose members differ only in their middle arguments."""
    kind = "32f" if image.dtype == cupy.float32 else "8u"
    result, size = pitched(image.shape, image.dtype), size_of(image)
    arguments = [*rows(image), size, ORIGIN, *rows(result), size, *middle, REPLICATE]
    if last is not None:
        arguments.append(last)
    return launcher(result, f"{name}_{kind}_{layout_of(image)}_Ctx", *arguments)


def window(radius: int) -> tuple[Pair, Pair]:
    """A square's size and anchor."""
    return Pair(2 * radius + 1, 2 * radius + 1), Pair(radius, radius)


def gaussian(image: DeviceArray, size: int, sigma: float = 0) -> Launch:
    weights = cupy.asarray(cv2.getGaussianKernel(size, sigma), cupy.float32)
    return bordered("FilterGaussAdvancedBorder", image, size, weights)


def gaussian_5(image: DeviceArray) -> Launch:
    """With 5 taps, NPP 13.0's Gaussian gave 15% of pixels wrong. This filter is as fast."""
    taps = cv2.getGaussianKernel(5, 0)
    return bordered("FilterBorder32f", image, cupy.asarray(taps * taps.T, cupy.float32), *window(2))


def canny(image: DeviceArray) -> Launch:
    buffer = scratch("FilterCannyBorderGetBufferSize", size_of(image))
    return bordered("FilterCannyBorder", image, SOBEL, MASK_3X3, 50, 150, NORM_L2, last=buffer)


def smooth_canny(image: DeviceArray) -> Launch:
    blur = gaussian_5(image)
    find_edges = canny(blur())

    def launch() -> DeviceArray:
        blur()
        return find_edges()

    return launch


def sobel(image: DeviceArray) -> Launch:
    """NPP gives the magnitude only as 16 bits."""
    result, size, unwanted = pitched(image.shape, cupy.int16), size_of(image), (None, 0)
    results = *unwanted, *unwanted, *rows(result), *unwanted
    arguments = *rows(image), size, ORIGIN, *results, size, MASK_3X3, NORM_L2, REPLICATE
    return launcher(result, "GradientVectorSobelBorder_8u16s_C1R_Ctx", *arguments)


def median(image: DeviceArray, radius: int) -> Launch:
    size, anchor = window(radius)
    ask = "FilterMedianBorderGetBufferSize_8u_C1R_Ctx"
    buffer = scratch(ask, size_of(image), size, after=(REPLICATE,))
    return bordered("FilterMedianBorder", image, size, anchor, buffer)


def convolve(image: DeviceArray, side: int) -> Launch:
    weights = cupy.full(side * side, 1 / side**2, cupy.float32)
    return bordered("FilterBorder32f", image, weights, *window(side // 2))


def dilate_by_disk(image: DeviceArray) -> Launch:
    return bordered("DilateBorder", image, cupy.asarray(opencv.disk(7)), *window(7))


def pointwise(name: str, image: DeviceArray) -> Launch:
    result = pitched(image.shape[:2], cupy.uint8)
    return launcher(result, name, *rows(image), *rows(result), size_of(image))


def resize(image: DeviceArray, scale: float) -> Launch:
    sides = (round(side * scale) for side in image.shape[:2])
    result = pitched((*sides, *image.shape[2:]), cupy.uint8)
    source, target = (
        (*rows(each), size_of(each), Rect(ORIGIN, size_of(each))) for each in (image, result)
    )
    method = INTER_SUPER if scale < 1 else INTER_LINEAR
    return launcher(result, f"Resize_8u_{layout_of(image)}_Ctx", *source, *target, method)


def stats(image: DeviceArray) -> Launch:
    source = *rows(image), size_of(image)
    least, most = cupy.zeros((2, 1), cupy.uint8)
    mean, deviation = cupy.zeros((2, 1), cupy.float64)
    for_range = scratch("MinMaxGetBufferHostSize_8u_C1R_Ctx", size_of(image))
    for_moments = scratch("MeanStdDevGetBufferHostSize_8u_C1R_Ctx", size_of(image))

    def launch() -> tuple[DeviceArray, ...]:
        call("MinMax_8u_C1R_Ctx", *source, least, most, for_range)
        call("Mean_StdDev_8u_C1R_Ctx", *source, for_moments, mean, deviation)
        return least, most, mean, deviation

    return launch


def label(mask: DeviceArray) -> Launch:
    """NPP numbers the background's parts too."""
    labels, size = cupy.zeros(mask.shape, cupy.uint32), size_of(mask)
    for_labels = scratch("LabelMarkersUFGetBufferSize_32u_C1R", size)
    for_numbers = scratch("CompressMarkerLabelsGetBufferSize_32u_C1R", mask.size)
    count = ctypes.byref(ctypes.c_int())

    def launch() -> DeviceArray:
        call("LabelMarkersUF_8u32u_C1R_Ctx", *rows(mask), *rows(labels), size, NORM_INF, for_labels)
        renumber = "CompressMarkerLabelsUF_32u_C1IR_Ctx"
        call(renumber, *rows(labels), size, mask.size, count, for_numbers)
        return labels

    return launch


def distance(mask: DeviceArray) -> Launch:
    result, size, no_voronoi = pitched(mask.shape, cupy.float32), size_of(mask), (None, 0) * 3
    buffer = scratch("DistanceTransformPBAGetBufferSize", size)
    arguments = *rows(mask), 0, 0, *no_voronoi, *rows(result), size, buffer
    return launcher(result, "DistanceTransformPBA_8u32f_C1R_Ctx", *arguments)


def on_aligned_rows(peer: Peer) -> Peer:
    def prepare(image: DeviceArray) -> Launch:
        aligned = pitched(image.shape, image.dtype)
        aligned[...] = image
        return peer(aligned)

    return prepare


CALLS: dict[str, Peer] = {
    "gaussian size=5 | canny low=50 high=150": smooth_canny,
    "canny low=50 high=150": canny,
    "gaussian size=5": gaussian_5,
    "gaussian size=15": lambda image: gaussian(image, 15),
    "gaussian sigma=4": lambda image: gaussian(image, 33, 4),
    "laplacian": lambda image: bordered("FilterLaplaceBorder", image, MASK_3X3),
    "sobel": sobel,
    "dilate radius=1": lambda image: bordered("Dilate3x3Border", image),
    "dilate radius=7": lambda image: bordered("FilterMaxBorder", image, *window(7)),
    "dilate radius=7 shape=disk": dilate_by_disk,
    "mean radius=7": lambda image: bordered("FilterBoxBorder", image, *window(7)),
    "median radius=1": lambda image: median(image, 1),
    "median radius=3": lambda image: median(image, 3),
    "convolve 5x5": lambda image: convolve(image, 5),
    "convolve 5x5 of fractions": lambda image: convolve(image, 5),
    "convolve 65x65": lambda image: convolve(image, 65),
    "gray": lambda image: pointwise("RGBToGray_8u_C3C1R_Ctx", image),
    "invert": lambda image: pointwise("Not_8u_C1R_Ctx", image),
    "resize scale=0.25": lambda image: resize(image, 0.25),
    "resize scale=0.3": lambda image: resize(image, 0.3),
    "resize scale=1.5": lambda image: resize(image, 1.5),
    "stats": stats,
    "label": label,
    "distance": distance,
}
# The share of a result that may differ from OpenCV's, by the case's title and image. NPP's Canny
# agrees on noise but not on blurred tissue, its labels get a few objects wrong, and its enlarging
# is more than a level off on a fifth of the pixels.
INEXACT = {
    ("gaussian size=5 | canny low=50 high=150", "u8"): 0.6,
    ("resize scale=1.5", "u8"): 0.25,
    ("label", "mask"): 0.03,
    ("label", "mask of noise"): 0.03,
}
# NPP breaks the spiral up, so it does not do the job.
LEFT_OUT = {("label", "mask of a spiral")}
# By the case's title.
STEPS = {title: on_aligned_rows(peer) for title, peer in CALLS.items()}
