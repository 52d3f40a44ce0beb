"""A program that saves a workbook's sheets as the CSV files 0, 1, ..., and prints their names.

It runs apart, with limited memory, because the library holds the whole rectangle around a sheet's
cells, and ends its process if that does not fit. One stray cell in a far corner is enough.
"""

import contextlib
import csv
import resource
import sys
from datetime import datetime, timedelta
from pathlib import Path

MAX_MEMORY_BYTES = 900_000_000


def _text(cell: object) -> object:
    if isinstance(cell, float) and cell.is_integer():
        return int(cell)
    if isinstance(cell, datetime):
        # Times that were filled down a column stray by some milliseconds.
        cell += timedelta(milliseconds=5)
        return cell.replace(microsecond=cell.microsecond // 10_000 * 10_000)
    return cell


def _save_sheets(file: Path, folder: Path) -> None:
    from python_calamine import CalamineWorkbook

    # The library goes by a path's extension, and by a stream's content.
    with file.open("rb") as stream:
        book = CalamineWorkbook.from_filelike(stream)
    sheets = (book.get_sheet_by_name(name) for name in book.sheet_names)
    for number, sheet in enumerate(each for each in sheets if each.height):
        with (folder / str(number)).open("w", encoding="utf-8", newline="") as target:
            csv.writer(target).writerows(map(_text, row) for row in sheet.iter_rows())
        sys.stdout.buffer.write(" ".join(sheet.name.split()).encode() + b"\n")


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # macOS refuses this limit.
    with contextlib.suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    _save_sheets(Path(sys.argv[1]), Path(sys.argv[2]))
