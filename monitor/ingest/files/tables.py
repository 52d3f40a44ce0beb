"""A file as a table of text cells: finding its header, and loading it with its line numbers."""

import csv
import errno
import glob
import gzip
import io
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, chain, islice, repeat, tee, zip_longest
from pathlib import Path
from typing import IO, cast

import duckdb

from monitor.errors import UserError
from monitor.ingest.files.columns import ROLES, Column, meaning, named, turbine_in, wide_meanings
from monitor.ingest.files.database import Database, literal
from monitor.ingest.files.settings import FileSettings
from monitor.ingest.vocabulary.text import ENCODINGS, find_encoding

MAX_HEADER_LINE = 100
MAX_LINE_LENGTH = 500_000
_MAX_LINES_IN_A_CELL = 50
# In order of preference. With tabs, a single column keeps its decimal commas.
_DELIMITERS = {"\t": "tabs", ",": "commas", ";": "semicolons", "|": "bars"}
_NUMBER_OR_TIME = re.compile(r"[-+−]?[.,]?\d[\d\s.,:/TZeE+-]*")
_NOTE_BELOW_HEADER = re.compile(r"[(\[]?(m/s|km/h|mph|deg\w*|°|rad|kw|ts|avg|smp|wvc|-)[)\]]?")
_WORKBOOK_OR_ZIP = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@dataclass(frozen=True)
class TextTable:
    path: Path
    columns: list[Column]
    # The cells of each line above the header.
    preamble: list[list[str]]
    encoding: str
    delimiter: str
    first_data_line: int

    @property
    def form(self) -> str:
        separated = f"separated by {_DELIMITERS[self.delimiter]}"
        return f"text {separated}" if len(self.columns) > 1 else "text"

    def source(self, folder: Path) -> str:
        """SQL for the rows, with `line`, `problem` and a text column for each of `columns`."""
        numbered = folder / "numbered.csv"
        with _lines(self.path, self.encoding) as lines, numbered.open("w", encoding="utf-8") as out:
            out.writelines(self._numbered(lines))
        # Two spare columns catch rows that are longer than the header.
        cells = [column.sql for column in self.columns]
        types = ", ".join(f"{name}: 'VARCHAR'" for name in ["problem", *cells, "extra", "more"])
        return f"""
            SELECT * REPLACE (CASE WHEN trim(concat(extra, more)) <> ''
                THEN 'more cells than the header has' ELSE problem END AS problem)
            FROM read_csv({_path_literal(numbered)}, columns = {{line: 'BIGINT', {types}}},
                delim = {literal(self.delimiter)}, quote = '"', escape = '"', header = false,
                auto_detect = false, strict_mode = false, null_padding = true, parallel = false,
                hive_partitioning = false, buffer_size = 4000000)"""

    def _numbered(self, lines: Iterator[str]) -> Iterator[str]:
        """Put its line number before each row, since DuckDB does not keep them."""
        gap = self.delimiter
        # A line whose quotes all open at the start of a cell and close at its end.
        opening = rf'(?:^|(?<=[{gap}"])|(?<=[{gap}] ))"'
        well_quoted = re.compile(rf'[^"]*+(?:{opening}[^"]*+"(?=[{gap}"\n]|$)[^"]*+)*+')
        (rows,) = tee(islice(enumerate(lines, 1), self.first_data_line - 1, None), 1)
        # Searching every line for one name is cheap, unless rows hold it too: "Turbine 1".
        known = (
            column.name
            for column in self.columns
            if (found := meaning(column.name)) and found.role not in ("site", "turbine")
        )
        marker = max(known, key=len, default=None)
        for number, line in rows:
            if len(line) >= MAX_LINE_LENGTH:
                raise UserError(f"line {number} is longer than {MAX_LINE_LENGTH:,} characters")
            if marker and marker in line and self._is_other_header(line):
                raise UserError(
                    f"line {number} is a second header, with other columns; "
                    "give the parts as separate files"
                )
            if '"' in line and not well_quoted.fullmatch(line):
                # Either a cell holds a line break, or this quote would swallow the next rows.
                ahead = (text for _, text in islice(tee(rows)[1], _MAX_LINES_IN_A_CELL))
                reader = csv.reader(
                    chain([line], ahead), delimiter=gap, strict=True, skipinitialspace=True
                )
                try:
                    cells = next(reader)
                except csv.Error:
                    yield f"{number}{gap}a stray quote\n"
                    continue
                for _ in range(reader.line_num - 1):
                    next(rows)
                line = gap.join('"' + cell.replace('"', '""') + '"' for cell in cells) + "\n"
            yield f"{number}{gap}{gap}{line}"

    def _is_other_header(self, line: str) -> bool:
        """Whether the line has the header's names in new places, as where files were joined."""
        [(_, names)] = _split([line], self.delimiter)
        if _is_data(names):
            return False
        shared = [each for each in self.columns if each.name and each.name in names]
        moved = any(names[each.index : each.index + 1] != [each.name] for each in shared)
        return len(shared) > 1 and moved


@dataclass(frozen=True)
class ParquetTable:
    path: Path
    columns: list[Column]
    preamble: list[list[str]]
    form = "Parquet"

    def source(self, folder: Path) -> str:
        cells = ", ".join(
            f"#{column.index + 1}::VARCHAR AS {column.sql}" for column in self.columns
        )
        return f"""
            SELECT row_number() OVER () AS line, NULL::VARCHAR AS problem, {cells}
            FROM read_parquet({_path_literal(self.path)})"""


FileTable = TextTable | ParquetTable


@contextmanager
def blaming(path: Path | str) -> Iterator[None]:
    """Turn whatever goes wrong with a file into a message that names it."""
    try:
        yield
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
    except UnicodeError:
        raise UserError(
            f"{path}: its text is damaged or mixes encodings; save it as UTF-8"
        ) from None
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise UserError(f"{path}: the gzip file is cut short or damaged ({error})") from None
    except OSError as error:
        if error.errno == errno.ENOSPC:
            raise
        raise UserError(f"{error.filename or path}: {error.strerror}") from None
    except duckdb.InterruptException:
        raise KeyboardInterrupt from None
    except (csv.Error, duckdb.Error) as error:
        raise UserError(f"{path}: cannot be read: {str(error).splitlines()[0]!r}") from None


def open_table(database: Database, path: Path, settings: FileSettings) -> FileTable:
    if path.exists() and not path.is_file():
        raise UserError("not a regular file; name the files themselves, such as FOLDER/*.csv")
    with _bytes(path) as stream:
        magic = stream.read(4)
    if magic in _WORKBOOK_OR_ZIP:
        raise UserError("a workbook or zip archive; save or unpack it as CSV")
    if magic == b"PAR1":
        names = database.sql(f"FROM read_parquet({_path_literal(path)})").columns
        # pandas saves two levels of names as "('wind_speed', 'T1')".
        names = [re.sub(r"^\('(.*)', '(.*)'\)$", r"\1 \2", name) for name in names]
        return ParquetTable(path, [Column(*each) for each in enumerate(names)], [])
    return _open_text(path, settings)


def _path_literal(path: Path) -> str:
    return literal(glob.escape(str(path.absolute())))


@contextmanager
def _bytes(path: Path) -> Iterator[IO[bytes]]:
    with path.open("rb") as stream:
        is_gzip = stream.peek(2).startswith(b"\x1f\x8b")
        yield cast(IO[bytes], gzip.GzipFile(fileobj=stream)) if is_gzip else stream


@contextmanager
def _lines(path: Path, encoding: str) -> Iterator[Iterator[str]]:
    with _bytes(path) as stream, io.TextIOWrapper(stream, encoding) as text:
        yield iter(partial(text.readline, MAX_LINE_LENGTH), "")


def _telling_bytes(path: Path) -> bytes:
    """The first stretch that is not plain ASCII, since only that can show the encoding."""
    with _bytes(path) as stream:
        while stretch := stream.read(65_536):
            if b"\0" in stretch:
                return stretch
            if not (stretch := stretch + stream.readline(MAX_LINE_LENGTH)).isascii():
                return stretch
    return b""


def _open_text(path: Path, settings: FileSettings) -> TextTable:
    encoding = find_encoding(_telling_bytes(path))
    if encoding is None:
        raise UserError(f"neither Parquet nor text in {ENCODINGS}")
    with _lines(path, encoding) as lines:
        head = list(islice(lines, MAX_HEADER_LINE + 3))
    if head and head[0].count("\0") > len(head[0]) / 3:
        raise UserError("binary data, or UTF-16 without a byte order mark; save it as UTF-8")
    splits = {delimiter: _join_levels(_split(head, delimiter)) for delimiter in _DELIMITERS}
    if not splits[","]:
        raise UserError("the file is empty")

    ranked = [
        (rank, delimiter, position)
        for delimiter, rows in splits.items()
        for position, rank in _header_candidates([cells for _, cells in rows], settings)
    ]
    if not ranked:
        delimiter = max(splits, key=lambda each: len(splits[each][0][1]) if splits[each] else 0)
        numbers = [Column(index, str(index + 1)) for index in range(len(splits[delimiter][0][1]))]
        return TextTable(path, numbers, [], encoding, delimiter, first_data_line=1)

    _, delimiter, position = max(ranked, key=lambda candidate: candidate[0])
    rows = splits[delimiter]
    last_line, names = rows[position]
    if position:
        names = _with_groups(names, rows[position - 1][1])
    units: list[str] = []
    for line, cells in rows[position + 1 : position + 3]:
        is_note = any(_NOTE_BELOW_HEADER.fullmatch(cell.casefold()) for cell in cells)
        if not is_note or _is_data(cells) or re.search(r"\d:\d\d", "".join(cells)):
            break
        last_line, units = line, units or cells[: len(names)]
    columns = [
        Column(index, name, unit)
        for index, (name, unit) in enumerate(zip_longest(names, units, fillvalue=""))
    ]
    preamble = [[cell for cell in cells if cell] for _, cells in rows[:position]]
    return TextTable(path, columns, preamble, encoding, delimiter, last_line + 1)


def _split(lines: list[str], delimiter: str) -> list[tuple[int, list[str]]]:
    """The rows that are not empty, each with the number of its last line."""
    uncommented = (line.lstrip("#\ufeff") for line in lines)
    reader = csv.reader(uncommented, delimiter=delimiter, skipinitialspace=True)
    rows = []
    try:
        for row in reader:
            if any(cells := [" ".join(cell.split()) for cell in row]):
                rows.append((reader.line_num, cells))
    except csv.Error:
        # With the wrong delimiter, a whole line can be one cell and pass the limit on its size.
        rows.append((reader.line_num, ["0"]))
    return rows


def _join_levels(rows: list[tuple[int, list[str]]]) -> list[tuple[int, list[str]]]:
    """Make one header of the three rows that pandas writes above a pivot table.

    >>> _join_levels([(1, ["", "ws", "wd"]), (2, ["id", "T1", "T1"]), (3, ["time", "", ""])])
    [(3, ['time', 'ws T1', 'wd T1'])]
    """
    match rows:
        case [(1, [_, *upper]), (2, [_, *lower]), (3, [index, *rest]), *data] if (
            len(upper) == len(lower) == len(rest) > 1
            and all(upper + lower)
            and not any(rest)
            and meaning(index)
        ):
            return [(3, [index, *map(" ".join, zip(upper, lower, strict=True))]), *data]
    return rows


def _with_groups(names: list[str], above: list[str]) -> list[str]:
    """Tell repeated names apart by the merged cells above them, if that is what those are.

    >>> _with_groups(["time", "ws", "wd", "ws", "wd"], ["", "T1", "", "T2", ""])
    ['time', 'T1 ws', 'T1 wd', 'T2 ws', 'T2 wd']
    """
    counts = Counter(filter(None, names))
    groups: Iterator[str] = accumulate(chain(above, repeat("")), lambda left, cell: cell or left)
    joined = [
        f"{group} {name}" if counts[name] > 1 else name
        for name, group in zip(names, groups, strict=False)
    ]
    return joined if len(set(filter(None, joined))) == counts.total() else names


def _is_data(cells: list[str]) -> bool:
    return any(_NUMBER_OR_TIME.fullmatch(cell) for cell in cells)


def _header_candidates(
    rows: list[list[str]], settings: FileSettings
) -> Iterator[tuple[int, tuple[int, ...]]]:
    """Rows that could be the header, ranked by the roles that they name and then by width."""
    wanted = {role: name for role in ROLES if (name := getattr(settings, f"{role}_column"))}
    above_data = True
    for position, cells in enumerate(rows):
        words = [cell for cell in cells if not _NUMBER_OR_TIME.fullmatch(cell)]
        above_data = above_data and not any(_is_data(re.split("[\t,;|]", cell)) for cell in cells)
        found = [meaning(word) for word in words]
        found += [each for word in words for each in wide_meanings(word).values()]
        roles = {each.role for each in found if each}
        columns = [Column(0, word) for word in words]
        for role, name in wanted.items():
            is_pattern = "{turbine}" in name
            if any(turbine_in(w, name) for w in words) if is_pattern else named(columns, name):
                roles.add(role)
        if above_data or len(roles) > 1 or (roles and len(words) == len(cells)):
            yield position, (len(roles), len(cells), -cells.count(""))
