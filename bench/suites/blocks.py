"""What the pixels for each thread, and the block's shape, do to a simple Laplacian kernel."""

from pathlib import Path

import cupy
import numpy as np

from baselines import cuda, opencv
from support.suite import Suite

PIXELS_A_THREAD = ((1, 1), (4, 1), (16, 1), (4, 4), (16, 4))
BLOCKS = ((32, 1), (8, 8), (32, 4), (16, 16), (32, 8), (256, 1), (32, 16))
# Keeps rows aligned, and holds the border and what the last threads overhang.
MARGIN = 128


def kernel_name(pixels: tuple[int, int]) -> str:
    return "laplacian<{}, {}>".format(*pixels)


def measure(suite: Suite) -> None:
    image, _ = suite.large_input("u8")
    height, width = image.shape
    padded = np.pad(image, ((MARGIN, MARGIN), (MARGIN, MARGIN + -width % MARGIN)), "reflect")
    inside = np.s_[MARGIN : MARGIN + height, MARGIN : MARGIN + width]
    source, expected = cupy.asarray(padded)[inside], cupy.asarray(opencv.laplacian(image))
    module = cupy.RawModule(
        code=Path(__file__).with_name("laplacian.cuh").read_text(),
        options=("--std=c++17",),
        name_expressions=[kernel_name(pixels) for pixels in PIXELS_A_THREAD],
    )

    def kernel_us(pixels: tuple[int, int], block: tuple[int, int]) -> float:
        kernel = module.get_function(kernel_name(pixels))
        grid = -(-width // (pixels[0] * block[0])), -(-height // (pixels[1] * block[1]))
        result = cupy.full(padded.shape, 77, cupy.uint8)[inside]
        arguments = source, result, np.int32(width), np.int32(height), np.int32(padded.shape[1])
        us = cuda.cold_us(lambda: kernel(grid, block, arguments), suite.repeats)
        if not cupy.array_equal(result, expected):
            raise ValueError("its result differs from OpenCV's")
        return us

    add_row = suite.report.table(
        f"A Laplacian at {width}x{height} in µs, by the block's threads",
        ["Pixels a thread"],
        ["{}x{}".format(*block) for block in BLOCKS],
    )
    for pixels in PIXELS_A_THREAD:
        times = [
            suite.report.attempt(f"{kernel_name(pixels)} in {block}", kernel_us, pixels, block)
            for block in BLOCKS
        ]
        add_row("{}x{}".format(*pixels), *times)
    copy_us = cuda.copy_us(cupy.asarray(image), suite.repeats)
    suite.report.note(f"A plain copy takes {copy_us:.0f} µs.")
