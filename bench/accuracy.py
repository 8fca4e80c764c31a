"""Scores the recipes on a folder of images that people have marked.

docs/recipes.md describes the folder and the scores.
"""

import argparse
import csv
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import cv2
import tifffile

from support.scores import (
    Box,
    Labels,
    Tally,
    match_boxes,
    match_outlines,
    pooled,
    rand_index,
    variation_of_information,
)

IMAGE_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff"}
# Each image, and the file that its result is in.
Results = dict[Path, Path]
# Each image's name and scores, and last those of them all.
Report = Iterator[tuple[str, str]]


def read_rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def read_marks(path: Path) -> Labels:
    marks = cv2.imread(str(path), cv2.IMREAD_UNCHANGED) if path.exists() else None
    if marks is None or marks.ndim != 2:
        raise ValueError(f"{path} must be a grey image, with a number for each object")
    return marks.astype(int)


def report_tallies(tallies: dict[Path, Tally]) -> Report:
    named = [(image.name, tally) for image, tally in tallies.items()]
    for name, tally in [*named, ("", pooled(tallies.values()))]:
        shares = f"F1 {tally.f1:.3f}, precision {tally.precision:.3f}, recall {tally.recall:.3f}"
        yield name, f"{shares} ({tally.hits} hits, {tally.found} found, {tally.marked} marked)"


def score_boxes(folder: Path, results: Results) -> Report:
    boxes = defaultdict(list)
    for row in read_rows(folder / "boxes.csv"):
        boxes[row["image"]].append(Box(*(float(row[side]) for side in Box._fields)))
    tallies = {}
    for image, table in results.items():
        centroids = [(float(row["x"]), float(row["y"])) for row in read_rows(table)]
        tallies[image] = match_boxes(centroids, boxes[image.name])
    return report_tallies(tallies)


def score_outlines(folder: Path, results: Results) -> Report:
    tallies = {}
    for image, labels in results.items():
        marks = read_marks(folder / f"{image.stem}.labels.png")
        tallies[image] = match_outlines(tifffile.imread(labels), marks)
    return report_tallies(tallies)


def score_regions(folder: Path, results: Results) -> Report:
    def describe(rand: float, variation: float) -> str:
        return f"Rand index {rand:.3f}, variation of information {variation:.3f} bits"

    rands, variations = [], []
    for image, labels in results.items():
        found = tifffile.imread(labels)
        people = [
            read_marks(path)
            for path in sorted(folder.glob("*.gt*.png"))
            if Path(path.stem).stem == image.stem
        ]
        if not people:
            raise ValueError(f"there is no {image.stem}.gt0.png")
        rands.append(fmean(rand_index(found, marks) for marks in people))
        variations.append(fmean(variation_of_information(found, marks) for marks in people))
        yield image.name, describe(rands[-1], variations[-1])
    yield "", describe(fmean(rands), fmean(variations))


class Task(NamedTuple):
    subfolder: str
    result: str  # The end of its file's name.
    score: Callable[[Path, Results], Report]


TASKS = {
    "bacilli": Task("smears", "objects.csv", score_boxes),
    "nuclei-fluorescence": Task("nuclei-fluorescence", "labels.tif", score_outlines),
    "nuclei-he": Task("nuclei-he", "labels.tif", score_outlines),
    "regions": Task("photos", "labels.tif", score_regions),
}


def images_in(folder: Path) -> list[Path]:
    def is_marks(path: Path) -> bool:
        return Path(path.stem).suffix.rstrip("0123456789") in (".labels", ".gt")

    files = (path for path in sorted(folder.glob("[!.]*")) if not is_marks(path))
    return [path for path in files if path.suffix.lower() in IMAGE_SUFFIXES]


def run(command: Sequence[str | Path], images: list[Path], result: str, out: Path) -> Results:
    flags = [f"--only={Path(result).stem}", "--encoding=tiff", f"--out={out}"]
    done = subprocess.run([*command, *images, *flags], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise ValueError(done.stderr.strip())
    stems = {Path(row["file"]).name: row["stem"] for row in read_rows(out / "summary.csv")}
    return {image: out / f"{stems[image.name]}.{result}" for image in images}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    subfolders = ", ".join(task.subfolder for task in TASKS.values())
    parser.add_argument("data", type=Path, help=f"a folder with any of {subfolders} in it")
    parser.add_argument(
        "--programs",
        type=Path,
        default=Path(__file__).resolve().parents[1] / "build" / "bin",
        help="the folder with cytomill in it; build/bin by default",
    )
    parser.add_argument("--server", metavar="HOST:PORT", help="in place of a private one")
    parser.add_argument("--backend", help="gpu, cpu or reference")
    parser.add_argument("--recipe", choices=TASKS, help="scores only this one")
    parser.add_argument("--file", type=Path, help="a recipe file to run in its place")
    parser.add_argument(
        "--set", action="append", default=[], metavar="NAME=VALUE", help="one of its parameters"
    )
    parser.add_argument("--each", action="store_true", help="prints each image's scores too")
    options = parser.parse_args()
    if (options.file or options.set) and not options.recipe:
        parser.error("--file and --set need --recipe")
    return options


def score_recipe(recipe: str, images: list[Path], options: argparse.Namespace) -> None:
    task = TASKS[recipe]
    command = [
        options.programs.resolve() / "cytomill",
        "run",
        f"--recipe={options.file.resolve() if options.file else recipe}",
        *(f"--set={setting}" for setting in options.set),
        *([f"--server={options.server}"] if options.server else []),
        *([f"--backend={options.backend}"] if options.backend else []),
    ]
    with tempfile.TemporaryDirectory() as out:
        results = run(command, images, task.result, Path(out))
        *each, (_, overall) = task.score(options.data / task.subfolder, results)
    print(f"{recipe}, {len(images)} image{'s' * (len(images) > 1)}: {overall}", flush=True)
    for name, scores in each if options.each else ():
        print(f"  {name}: {scores}")


def main() -> None:
    options = parse_options()
    recipes = [options.recipe] if options.recipe else list(TASKS)
    folders = {recipe: options.data.resolve() / TASKS[recipe].subfolder for recipe in recipes}
    work = {recipe: images for recipe, folder in folders.items() if (images := images_in(folder))}
    if not work:
        raise SystemExit(f"there are no images in {' or '.join(map(str, folders.values()))}")
    for recipe, images in work.items():
        try:
            score_recipe(recipe, images, options)
        except KeyError as error:
            raise SystemExit(f"{recipe}: a table has no column {error}") from error
        except (OSError, ValueError) as error:
            raise SystemExit(f"{recipe}: {error}") from error


if __name__ == "__main__":
    main()
