"""Checks that a back end gives the reference's results on a folder of your own images.

Every recipe runs on every image, all recipes at once and several times over. The load test then
repeats each of them. It exits with 1 on any difference.
"""

import argparse
import csv
import hashlib
import json
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support.servers import Server

RECIPES = {
    "bacilli": [],
    "cells": [],
    "cutout": ["--set=x=20", "--set=y=20"],
    "edges": [],
    "flat-field": [],
    "ihc": [],
    "nuclei-fluorescence": [],
    "nuclei-he": [],
    "regions": [],
    "spots": [],
    "tissue": [],
}
LOAD_TEST_FILES = 200
# What says how a result was made, and so may differ.
NOT_RESULTS = ("backend", "decoder", "stages")


def digest(file: Path) -> str:
    if file.suffix != ".json":
        return hashlib.sha256(file.read_bytes()).hexdigest()
    report = json.loads(file.read_text())
    return json.dumps({key: value for key, value in report.items() if key not in NOT_RESULTS})


def digests_in(folder: Path) -> dict[str, str]:
    """A digest of each result in a results folder, by name."""
    return {
        str(file.relative_to(folder)): digest(file)
        for file in folder.rglob("*")
        if file.is_file() and file.name != "summary.csv"
    }


def run_command(programs: Path, inputs: Path, recipe: str, address: str) -> list[str]:
    return [str(programs / "cytomill"), "run", str(inputs), *request_flags(recipe, address)]


def request_flags(recipe: str, address: str) -> list[str]:
    return [f"--recipe={recipe}", *RECIPES[recipe], f"--server={address}"]


def results_of(command: list[str], backend: str) -> tuple[dict[str, str], list[str]]:
    """A digest of each result and refusal, by name, and the inputs that were not refused."""
    with tempfile.TemporaryDirectory() as out:
        flags = [f"--backend={backend}", "--keep=overlay", "--encoding=raw", f"--out={out}"]
        done = subprocess.run([*command, *flags], capture_output=True, text=True, check=False)
        summary = Path(out, "summary.csv")
        if not summary.exists():
            raise SystemExit(done.stderr.strip())
        with summary.open(encoding="utf-8-sig", newline="") as file:
            rows = list(csv.DictReader(file))
        digests = digests_in(Path(out))
    digests |= {row["file"]: row["message"] for row in rows}
    return digests, [row["file"] for row in rows if row["status"] == "ok"]


def check_recipe(recipe: str, address: str, options: argparse.Namespace) -> bool:
    command = run_command(options.programs, options.images, recipe, address)
    expected, inputs = results_of(command, "reference")
    different: set[str] = set()
    for _ in range(options.repeats):
        actual, _ = results_of(command, options.backend)
        different |= {name for name, _ in actual.items() ^ expected.items()}
    line = f"{recipe}: {len(inputs)} images, {len(different)} results differ"
    passed = not different
    if inputs:
        request = request_flags(recipe, address)
        load = [*inputs[:LOAD_TEST_FILES], *request, "--concurrency=8", "--seconds=3", "--json"]
        tester = options.programs / "cytomill-loadtest"
        report = json.loads(
            subprocess.run([tester, *load], stdout=subprocess.PIPE, check=False).stdout
        )
        errors = sum(report["errors"].values())
        line += (
            f"; {report['ok']} replies under load, {report['mismatches']} differ, {errors} errors"
        )
        passed = passed and report["ok"] > 0 and report["mismatches"] == errors == 0
    print("\n  ".join([line, *sorted(different)[:10]]), flush=True)
    return passed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path, help="the folder with cytomill-server in it")
    parser.add_argument("images", type=Path)
    parser.add_argument("--backend", default="gpu")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    options.programs = options.programs.resolve()
    with (
        Server(options.programs, f"--backend={options.backend}") as server,
        ThreadPoolExecutor(len(RECIPES)) as pool,
    ):
        passed = list(
            pool.map(lambda recipe: check_recipe(recipe, server.address, options), RECIPES)
        )
    raise SystemExit(0 if all(passed) else 1)


if __name__ == "__main__":
    main()
