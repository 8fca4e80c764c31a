"""Times work on the GPU as cytomill-timer does when it is asked for a cold run."""

import functools
from collections.abc import Callable
from typing import Any

import cupy

from support.timer import median_us

DeviceArray = Any
# Queues the work, and returns its result, or a tuple of them.
Launch = Callable[[], Any]
# Does whatever need be done only once for an image, such as to allocate.
Peer = Callable[[DeviceArray], Launch]

EVICTING_PASSES = 8


@functools.cache
def ballast() -> DeviceArray:
    """Several times the size of any GPU's cache."""
    return cupy.zeros(8192 * 8192, cupy.float32)


def cold_us(launch: Launch, repeats: int) -> float:
    def run_once() -> float:
        start, end = cupy.cuda.Event(), cupy.cuda.Event()
        # The GPU is still busy with these while Python launches the work, so that is not timed.
        for _ in range(EVICTING_PASSES):
            ballast().sum()
        start.record()
        launch()
        end.record()
        end.synchronize()
        return 1e3 * float(cupy.cuda.get_elapsed_time(start, end))

    return median_us(run_once, repeats)


def copy_us(image: DeviceArray, repeats: int) -> float:
    target = cupy.empty_like(image)
    return cold_us(lambda: target.data.copy_from_device_async(image.data, image.nbytes), repeats)


def device_name() -> str:
    return str(cupy.cuda.runtime.getDeviceProperties(0)["name"].decode())
