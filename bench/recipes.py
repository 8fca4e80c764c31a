"""Measures whole recipes, from the decoded image to the result, beside the reference back end.

Prints a table for docs/performance.md.
"""

import subprocess
import tempfile
from pathlib import Path
from statistics import median

import cv2
import numpy as np
from cv2.typing import MatLike

from service import mirrored_field, serve
from steps import microseconds_in_steps, parse_options


def fluorescent_field(width: int, height: int, nuclei: int) -> MatLike:
    """Ellipses at random, some of which touch, at the levels of a 12-bit camera."""
    random = np.random.default_rng(0)
    levels = np.full((height, width), 150.0)
    for _ in range(nuclei):
        x, y, long, short, angle, level = random.integers(
            (0, 0, 13, 10, 0, 500), (width, height, 19, 14, 180, 1000)
        ).tolist()
        cv2.ellipse(levels, (x, y), (long, short), angle, 0, 360, (level,), cv2.FILLED)
    field: MatLike = random.poisson(cv2.GaussianBlur(levels, (0, 0), 1.5)).astype(np.uint16)
    return field


def write_fields(programs: Path, folder: Path) -> dict[str, Path]:
    """By recipe and size."""
    tissue, smear, nuclei = folder / "tissue.png", folder / "smear.jpg", folder / "nuclei.png"
    cv2.imwrite(str(tissue), mirrored_field(1600, 1066))
    subprocess.check_output([programs / "cytomill-sample", smear])
    cv2.imwrite(str(nuclei), fluorescent_field(696, 520, 130))
    return {
        "regions, 1600x1066": tissue,
        "bacilli, 1632x1224": smear,
        "nuclei-fluorescence, 696x520": nuclei,
    }


def main() -> None:
    options = parse_options(__doc__)
    programs: Path = options.programs.resolve()
    backends = list(dict.fromkeys([options.backend, "reference"]))

    print("| Recipe |", *(f"{backend}, ms |" for backend in backends))
    print("| --- |", *("---: |" for _ in backends))
    with (
        tempfile.TemporaryDirectory() as folder,
        serve(programs, f"--backend={options.backend}") as address,
    ):
        for case, file in write_fields(programs, Path(folder)).items():
            print(f"| {case} |", end="")
            for backend in backends:
                flags = [f"--recipe={case.split(',')[0]}", f"--backend={backend}"]
                runs = range(options.repeats + 1)
                times = [microseconds_in_steps(programs, address, file, *flags) for _ in runs]
                print(f" {median(times[1:]) / 1e3:,.1f} |", end="")
            print(flush=True)


if __name__ == "__main__":
    main()
