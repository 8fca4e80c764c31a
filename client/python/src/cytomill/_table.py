import csv
import html
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from cytomill._api import Message
from cytomill._connection import FilePath
from cytomill._pixels import Array

if TYPE_CHECKING:
    import pandas as pd

SHOWN_ROWS = 10


class Table:
    """Columns of equal length, by name. As with a DataFrame, its length is its number of rows."""

    def __init__(
        self,
        columns: dict[str, Array],
        units: dict[str, str] | None = None,
        roles: dict[str, str] | None = None,
    ) -> None:
        self._columns = columns
        self.units = units or {}
        """The unit of each column that has one, such as "px" or "um2"."""
        self.roles = roles or {}
        """For a table of objects, the column that plays each role, such as "label" or "left"."""

    @property
    def columns(self) -> list[str]:
        return list(self._columns)

    def __getitem__(self, name: str) -> Array:
        if name not in self._columns:
            raise KeyError(f"there is no column {name!r}; there are {', '.join(self._columns)}")
        return self._columns[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(next(iter(self._columns.values()), ()))

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self._columns)

    def to_csv(self, path: FilePath) -> None:
        with Path(path).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows(itertools.chain([self], self._rows()))

    def _rows(self) -> Iterator[tuple[float, ...]]:
        return zip(*(map(np.generic.item, cells) for cells in self._columns.values()), strict=True)

    def __repr__(self) -> str:
        return f"<cytomill.Table of {len(self)} rows: {', '.join(self)}>"

    def _repr_html_(self) -> str:
        head = "".join(f"<th>{html.escape(name)}</th>" for name in self)
        body = "".join(
            "<tr>" + "".join(f"<td>{cell:.7g}</td>" for cell in row) + "</tr>"
            for row in itertools.islice(self._rows(), SHOWN_ROWS)
        )
        rest = f"<p>The first {SHOWN_ROWS} of {len(self):,} rows</p>" * (len(self) > SHOWN_ROWS)
        table = f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
        return f'<div style="overflow-x:auto">{table}</div>{rest}'


def table_of(parts: Sequence[Message]) -> Table:
    """From messages that hold its rows in turn."""
    columns = {}
    for index, first in enumerate(parts[0].columns):
        kind = "integers" if first.HasField("integers") else "numbers"
        dtype = np.int64 if kind == "integers" else np.float64
        cells = [np.array(getattr(part.columns[index], kind).values, dtype) for part in parts]
        columns[first.name] = np.concatenate(cells)
    units = {column.name: column.unit for column in parts[0].columns if column.unit}
    roles = {column.role: column.name for column in parts[0].columns if column.role}
    return Table(columns, units, roles)
