"""Keeps the summary.csv that the command wrote in step with results that are saved beside it."""

import csv
import io
import re
from pathlib import Path
from typing import Any

NAME = "summary.csv"
HEADER = ["file", "stem", "status", "objects", "ms", "message", "flag", "blur_px"]
# Where a spreadsheet would start a formula, whichever separator it expects.
FORMULA_START = re.compile('(?:^|(?<=[;\t\r\n]))(?=[ "]*[-=+@\uff1d\uff0b\uff0d\uff20])')


def exists_in(folder: Path) -> bool:
    try:
        with (folder / NAME).open(encoding="utf-8-sig", errors="replace") as file:
            return next(csv.reader([file.readline(200)])) == HEADER
    except (OSError, csv.Error):
        return False


def with_row(folder: Path, stem: str, report: dict[str, Any]) -> str | None:
    """The summary's text with a row for that report. None if the folder has no summary."""
    if not exists_in(folder):
        return None
    quality = report["quality"] or {}
    is_blank = quality.get("blank", False)
    row = [
        FORMULA_START.sub("'", report["source"]["named"]),
        FORMULA_START.sub("'", stem),
        "ok",
        report["objects"],
        "0.000",
        FORMULA_START.sub("'", "; ".join(report["warnings"])),
        "blank" if is_blank else "",
        f"{quality['blur_px']:.2f}" if quality and not is_blank else "",
    ]
    with (folder / NAME).open(encoding="utf-8-sig", errors="surrogateescape", newline="") as file:
        rows = {cells[1]: cells for cells in list(csv.reader(file))[1:] if len(cells) > 1}
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([HEADER, *(rows | {row[1]: row}).values()])
    return text.getvalue()
