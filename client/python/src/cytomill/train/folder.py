"""Reads a training folder: images, with a label image for each, or one table of boxes."""

import csv
import fnmatch
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image, ImageOps
from skimage import measure

from cytomill.train.errors import TrainingError
from cytomill.train.exposure import expose
from cytomill.train.kinds import Array, Kind

IMAGE_SUFFIXES = (".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff")
LABEL_ENDINGS = (".labels.png", ".labels.tif", ".labels.tiff")
BOX_COLUMNS = ("x", "y", "width", "height")
PLAIN_PHOTOMETRICS = [tifffile.PHOTOMETRIC[name] for name in ("MINISBLACK", "RGB", "YCBCR")]


@dataclass(frozen=True)
class Example:
    """An image with what people marked in it: either labels or boxes."""

    image: Path
    labels: Path | None
    boxes: Array
    """A row of x, y, width and height for each."""

    def read(self, kind: Kind) -> tuple[Array, Array | None]:
        """Gives the exposed image, and its labels numbered from 1 with no gaps."""
        image = read_pixels(self.image)
        if image.ndim == 2 and kind.channels == 3:
            raise TrainingError(f"{self.image} is grey, and {kind.name} needs colour")
        if self.labels is None:
            if (self.boxes[:, :2] >= image.shape[1::-1]).any():
                raise TrainingError(f"boxes.csv has a box that lies outside {self.image.name}")
            return expose(image, kind), None
        labels = read_pixels(self.labels, as_labels=True)
        if labels.shape != image.shape[:2] or (labels < 0).any() or (labels % 1).any():
            height, width = image.shape[:2]
            raise TrainingError(
                f"{self.labels} must be a grey image of {width}x{height}, "
                "with a whole number for each object and 0 elsewhere"
            )
        if labels.all():
            raise TrainingError(f"{self.labels} has no 0, which must stand for the background")
        return expose(image, kind), numbered(labels)


def numbered(labels: Array) -> Array:
    """Where most numbers are used for several objects, as in a mask, each connected part is one."""
    numbers = np.union1d(labels, [0])
    whole = np.searchsorted(numbers, labels).astype(np.int32)
    parts, count = measure.label(whole, return_num=True)
    return np.asarray(parts, np.int32) if count > 2 * (len(numbers) - 1) else whole


def read_pixels(path: Path, as_labels: bool = False) -> Array:
    try:
        if path.suffix.lower() in (".tif", ".tiff"):
            with tifffile.TiffFile(path) as file:
                page = file.pages.first
                is_plain = as_labels or file.is_imagej or file.is_ome
                if page.tags.valueof("Orientation", 1) != 1 or not (
                    is_plain or page.photometric in PLAIN_PHOTOMETRICS
                ):
                    raise ValueError(
                        "it is stored turned, inverted or with a palette; save it as it is shown"
                    )
                pixels = np.moveaxis(page.asarray(), 0, -1 if page.axes[0] == "S" else 0)
        else:
            with Image.open(path) as opened:
                upright = ImageOps.exif_transpose(opened)
                is_plain = as_labels or upright.mode not in ("P", "CMYK")
                pixels = np.asarray(upright if is_plain else upright.convert("RGB"))
    except (OSError, ValueError, KeyError) as error:
        raise TrainingError(f"cannot read {path}: {error}") from error
    if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
        raise TrainingError(f"{path} has NaN or infinite pixels")
    if pixels.dtype == bool:
        return pixels.astype(np.uint8)
    if pixels.ndim == 2:
        return pixels
    return pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., 0]


def read_boxes(path: Path) -> dict[str, list[list[float]]]:
    """Gives each image's boxes, by its name."""
    boxes: dict[str, list[list[float]]] = {}
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows = csv.reader(file, skipinitialspace=True)
            header = [name.strip().lower() for name in next(rows, [])]
            if not {"image", *BOX_COLUMNS} <= set(header):
                raise ValueError("the first line must name image,x,y,width,height, with commas")
            for row in rows:
                if any(cell.strip() for cell in row):
                    name, box = parse_box(dict(zip(header, row, strict=False)), rows.line_num)
                    boxes.setdefault(name, []).append(box)
    except UnicodeDecodeError as error:
        raise TrainingError(f"{path} must be saved as UTF-8") from error
    except (OSError, ValueError, csv.Error) as error:
        raise TrainingError(f"{path}: {error}") from error
    return boxes


def parse_box(cells: dict[str, str], line: int) -> tuple[str, list[float]]:
    try:
        name, box = cells["image"].strip(), [float(cells[column]) for column in BOX_COLUMNS]
    except (KeyError, ValueError) as error:
        raise ValueError(f"line {line} needs a name and four numbers such as 12.5") from error
    if not np.isfinite(box).all() or min(box[2:]) < 1:
        raise ValueError(f"line {line} has a box under one pixel wide or high; give them in pixels")
    return name, box


def find_examples(folder: Path, kind: Kind) -> list[Example]:
    if not folder.is_dir():
        raise TrainingError(f"{folder} is not a folder")
    files = {path.name.lower(): path for path in sorted(folder.glob("[!.]*"))}
    images = [
        path
        for name, path in files.items()
        if name.endswith(IMAGE_SUFFIXES) and not name.endswith(LABEL_ENDINGS)
    ]
    if not images:
        raise TrainingError(f"there are no images in {folder}")
    has_boxes = kind.objects == "rods" and "boxes.csv" in files
    boxes = read_boxes(files["boxes.csv"]) if has_boxes else {}
    if unknown := sorted(boxes.keys() - {image.name for image in images}):
        raise TrainingError(f"boxes.csv names {unknown[0]!r}, which is not in {folder}")
    examples = []
    for image in images:
        names = (image.stem.lower() + ending for ending in LABEL_ENDINGS)
        labels = next((files[name] for name in names if name in files), None)
        if labels is None and not has_boxes:
            other = ", and there is no boxes.csv" if kind.objects == "rods" else ""
            raise TrainingError(f"{image} has no {image.stem}.labels.png or .labels.tif{other}")
        own = np.array(boxes.get(image.name, []), float).reshape(-1, 4)
        examples.append(Example(image, labels, own))
    return examples


def matches(example: Example, patterns: Sequence[str]) -> bool:
    return any(fnmatch.fnmatchcase(example.image.name, pattern) for pattern in patterns)


def hold_out(
    examples: Sequence[Example], share: float, patterns: Sequence[str]
) -> tuple[list[Example], list[Example]]:
    """Gives the examples to train on, and the others: those that match a pattern, and a share of
    the rest. Their names choose these, so that two runs on one folder hold out the same."""
    if unused := [each for each in patterns if not any(matches(e, [each]) for e in examples)]:
        raise TrainingError(f"no image's name matches {unused[0]!r}")
    rest = [example for example in examples if not matches(example, patterns)]
    rest.sort(key=lambda example: zlib.crc32(example.image.stem.encode(errors="replace")))
    training = rest[int(np.ceil(share * len(rest))) :]
    if not training:
        raise TrainingError("no image is left to train on; add images, or use --hold-out 0")
    trained_on = {example.image for example in training}
    return training, [example for example in examples if example.image not in trained_on]
