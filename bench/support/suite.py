"""What the parts of one run share."""

import functools
import os
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np
from cv2.typing import MatLike

from support import fields
from support.report import Report
from support.timer import Timer, TimerError

CORES = len(os.sched_getaffinity(0))


@dataclass
class Suite:
    programs: Path
    scratch: Path
    timer: Timer
    report: Report
    seconds: float
    repeats: int
    shrink: int
    _large_inputs: dict[str, tuple[MatLike, Path]] = field(default_factory=dict)

    @functools.cached_property
    def has_gpu(self) -> bool:
        try:
            self.timer.time("gpu", self.write("probe", np.zeros((8, 8), np.uint8)), "invert")
        except TimerError as error:
            self.report.note(f"No GPU is measured: {error}")
            return False
        return True

    @property
    def backends(self) -> list[str]:
        return ["gpu"] * self.has_gpu + ["cpu", "reference"]

    @property
    def large_size(self) -> tuple[int, int]:
        return 7500 // self.shrink, 4300 // self.shrink

    def large_input(self, kind: str) -> tuple[MatLike, Path]:
        """One of `fields.INPUTS` at the large field's size, and its file."""
        if kind not in self._large_inputs:
            image = fields.INPUTS[kind](*self.large_size)
            self._large_inputs[kind] = image, self.write(f"large {kind}", image)
        return self._large_inputs[kind]

    def write(self, name: str, image: MatLike) -> Path:
        """An uncompressed file, which is quick to write and to read."""
        return fields.write(self.scratch / f"{name}.tif", image, cv2.IMWRITE_TIFF_COMPRESSION, 1)

    def write_jpeg(self, name: str, image: MatLike) -> Path:
        return fields.write(self.scratch / f"{name}.jpg", image, cv2.IMWRITE_JPEG_QUALITY, 90)
