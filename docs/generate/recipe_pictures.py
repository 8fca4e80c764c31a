"""Draws each recipe's input beside its overlay."""

import argparse
import subprocess
import tempfile
from pathlib import Path

import cv2
import numpy as np
from cv2.typing import MatLike
from skimage import data

FOLDER = Path(__file__).resolve().parents[1] / "pictures" / "recipes"


def read(path: Path) -> MatLike:
    picture = cv2.imread(str(path))
    assert picture is not None
    return picture


def examples(smear: MatLike) -> dict[str, tuple[MatLike, list[str]]]:
    """Each recipe's input, in OpenCV's BGR order, and its parameters."""
    field = smear[:360, 700:1180]
    section = data.immunohistochemistry()[..., ::-1]
    stroma = cv2.resize(section[385:505, 162:252], None, fx=3, fy=3, interpolation=cv2.INTER_CUBIC)
    # Haematoxylin absorbs red, so that channel's negative looks like a fluorescent stain.
    glowing = np.clip(2 * (205 - stroma[..., 2].astype(int)), 0, 255).astype(np.uint8)
    return {
        "edges": (field, ["high_ratio=0.15"]),
        "cutout": (data.coins(), ["x=213", "y=194"]),
        "regions": (data.coffee()[..., ::-1], []),
        "bacilli": (field, []),
        "nuclei-fluorescence": (glowing, ["scale=2"]),
        "nuclei-he": (section[272:, 130:370], ["scale=0.5"]),
        "tissue": (section, ["scale=2", "min_color=0.03"]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path, help="the folder with cytomill in it")
    programs: Path = parser.parse_args().programs
    FOLDER.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        sample, file = Path(folder, "smear.jpg"), Path(folder, "in.png")
        subprocess.check_call([programs / "cytomill-sample", sample])
        for recipe, (image, settings) in examples(read(sample)).items():
            cv2.imwrite(str(file), image)
            flags = [f"--recipe={recipe}", "--only=overlay", *(f"--set={s}" for s in settings)]
            subprocess.check_output([programs / "cytomill", "run", file, f"--out={folder}", *flags])
            gap = np.full((len(image), 8, 3), 255, np.uint8)
            pair = np.hstack([read(file), gap, read(file.with_suffix(".overlay.png"))])
            cv2.imwrite(str(FOLDER / f"{recipe}.jpg"), pair, [cv2.IMWRITE_JPEG_QUALITY, 85])


if __name__ == "__main__":
    main()
