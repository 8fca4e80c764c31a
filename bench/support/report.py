"""Prints Markdown tables row by row, and keeps results.md and results.json up to date."""

import contextlib
import json
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

Cell = str | float | None
T = TypeVar("T")


class FatalError(Exception):
    """Ends the whole part, because its other figures would mean nothing."""


def cell_text(cell: Cell) -> str:
    if cell is None:
        return ""
    if isinstance(cell, str):
        return cell.replace("|", "\\|")
    if isinstance(cell, int) or cell >= 20:
        return f"{cell:,.0f}"
    return f"{cell:.1f}" if cell >= 2 else f"{cell:.2f}"


def ratio(top: float | None, bottom: float | None) -> float | None:
    return top / bottom if top and bottom else None


class Report:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.failures: list[str] = []
        self._lines: list[str] = []
        self._tables: dict[str, list[dict[str, Cell]]] = {}
        self._details: dict[str, Any] = {}

    def table(self, title: str, labels: list[str], figures: list[str]) -> Callable[..., None]:
        """Starts a table, and returns what adds a row to it."""
        columns = labels + figures
        rows = self._tables[title] = []
        self.note(f"### {title}")
        self._print("", self._row(columns))
        self._print(self._row(["---"] * len(labels) + ["---:"] * len(figures)))

        def add_row(*cells: Cell) -> None:
            rows.append(dict(zip(columns, cells, strict=True)))
            self._print(self._row([cell_text(cell) for cell in cells]))

        return add_row

    def note(self, text: str) -> None:
        self._print("", text)

    def record(self, name: str, value: Any) -> None:
        """Keeps something in the JSON file only."""
        self._details[name] = value
        self._save()

    def attempt(self, what: str, measure: Callable[..., T], *arguments: Any) -> T | None:
        """The measurement, or None if it fails."""
        try:
            return measure(*arguments)
        except FatalError:
            raise
        except Exception as error:
            self._fail(what, error)
            return None

    @contextlib.contextmanager
    def part(self, name: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._fail(name, error)

    @staticmethod
    def _row(cells: list[str]) -> str:
        return "|" + "".join(f" {cell} |" if cell else " |" for cell in cells)

    def _fail(self, what: str, error: Exception) -> None:
        self.failures.append(f"{what}: {type(error).__name__}: {error}")
        print(self.failures[-1], file=sys.stderr, flush=True)
        self._save()

    def _print(self, *lines: str) -> None:
        print(*lines, sep="\n", flush=True)
        self._lines += lines
        self._save()

    def _save(self) -> None:
        results = {"tables": self._tables, "details": self._details, "failures": self.failures}
        text = json.dumps(results, indent=1, ensure_ascii=False)
        (self.folder / "results.json").write_text(text + "\n", "utf-8")
        (self.folder / "results.md").write_text("\n".join(self._lines).strip() + "\n", "utf-8")
