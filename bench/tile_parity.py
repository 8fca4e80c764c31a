"""Checks that tiles give the results of one piece, on a slide of your own that fits in one.

Every recipe that can be tiled runs in one piece on `cpu`, and then on the chosen back end, in one
piece and in tiles of several sizes. It exits with 1 on any difference or warning.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

from parity import RECIPES, digests_in, run_command
from support.servers import Server

TILES = (0, 256, 500, 1024)
ONLY_IN_ONE_PIECE = ("cutout", "regions")


def results_of(command: list[str], backend: str, tile: int) -> tuple[dict[str, str], list[str]]:
    """A digest of each result and of the values, by name, and the warnings."""
    with tempfile.TemporaryDirectory() as out:
        flags = [f"--backend={backend}", f"--tile={tile}", "--encoding=raw", f"--out={out}"]
        done = subprocess.run([*command, *flags], capture_output=True, text=True, check=False)
        if done.returncode:
            raise SystemExit(done.stderr.strip())
        (report_file,) = Path(out).glob("*.json")
        report = json.loads(report_file.read_text())
        digests = digests_in(Path(out))
        del digests[report_file.name]
    return digests | {"values": json.dumps(report["values"])}, report["warnings"]


def check_recipe(recipe: str, address: str, options: argparse.Namespace) -> bool:
    command = run_command(options.programs, options.slide, recipe, address)
    expected, _ = results_of(command, "cpu", 0)
    faults = []
    for tile in TILES:
        actual, warnings = results_of(command, options.backend, tile)
        different = {f"{name} differs" for name, _ in actual.items() ^ expected.items()}
        faults += [f"--tile {tile}: {fault}" for fault in [*sorted(different), *warnings]]
    line = f"{recipe}: {len(expected)} results, {len(faults)} differences and warnings"
    print("\n  ".join([line, *faults]), flush=True)
    return not faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path, help="the folder with cytomill-server in it")
    parser.add_argument("slide", type=Path)
    parser.add_argument("--backend", default="gpu")
    options = parser.parse_args()
    options.programs = options.programs.resolve()
    with Server(options.programs, f"--backend={options.backend}") as server:
        recipes = [recipe for recipe in RECIPES if recipe not in ONLY_IN_ONE_PIECE]
        passed = [check_recipe(recipe, server.address, options) for recipe in recipes]
    raise SystemExit(0 if all(passed) else 1)


if __name__ == "__main__":
    main()
