"""Any file as a table of text cells, with what the file says about them."""

import re
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TypeVar
from urllib.parse import unquote

from monitor.errors import UserError
from monitor.ingest.files.columns import Column, NoDataError
from monitor.ingest.files.database import (
    Database,
    literal,
    path_literal,
    scratch_database,
    scratch_folder,
)
from monitor.ingest.files.header import EXAMPLE_ROWS, RolesOf
from monitor.ingest.files.settings import SIDE_KEYS
from monitor.ingest.files.sources import Data, Source, blaming, name_of, unpack
from monitor.ingest.files.stated import Stated, described, find_stated
from monitor.ingest.files.text import open_text
from monitor.ingest.vocabulary.columns import FORMATS

Result = TypeVar("Result")
_PAIRS = re.compile(r"\w+=[^,=]*(,\w+=[^,=]*)*")


@dataclass(frozen=True)
class Table:
    source: Source
    form: str
    columns: list[Column]
    stated: Stated
    # SQL for the rows, with `line`, `problem` and what the columns' own SQL needs.
    rows_sql: Callable[[], str]
    # By role, where the table was put together here and so they are known.
    keys: dict[str, Column] | None = None


@dataclass(frozen=True)
class Reader:
    """A scratch database, and a scratch folder in which to unpack."""

    database: Database
    folder: Path
    roles_of: RolesOf
    encoding: str | None
    # The columns that are looked for, to tell someone whose file is of another format.
    wanted: str = "a time, a wind speed and a direction"

    def open(self, source: Source) -> Table:
        with source.file.open("rb") as stream:
            is_parquet = stream.read(4) == b"PAR1"
        if is_parquet:
            return self._open_parquet(source)
        text = open_text(source.file, self.roles_of, self.encoding)
        header = text.header
        stated = find_stated(header.preamble, text.footer, header.columns)
        form = f"text separated by {header.separator.name}" if len(header.columns) > 1 else "text"
        columns = _with_pairs([described(column, stated) for column in header.columns])
        rows_sql = cache(lambda: text.rows_sql(self.folder))
        return Table(source, source.form or form, columns, stated, rows_sql)

    def _open_parquet(self, source: Source) -> Table:
        file = f"read_parquet({path_literal(source.file)}, hive_partitioning = false)"
        names = self.database.sql(f"FROM {file}").columns
        cells = ", ".join(f"#{index + 1}::VARCHAR AS c{index}" for index in range(len(names)))
        rows = self.database.sql(f"SELECT {cells} FROM {file} LIMIT {EXAMPLE_ROWS}").fetchall()
        columns = [
            # pandas saves two levels of names as "('wind_speed', 'T1')".
            Column(
                re.sub(r"^\('(.*)', '(.*)'\)$", r"\1 \2", name),
                f"c{index}",
                index + 1,
                tuple(row[index] or "" for row in rows),
            )
            for index, name in enumerate(names)
        ]
        # A folder such as `turbine=T01` stands for a column that the file lacks.
        folders = dict(part.partition("=")[::2] for part in source.path.parent.parts if "=" in part)
        columns += [
            Column(key, literal(unquote(text)), None, (unquote(text),) * len(rows))
            for key, text in folders.items()
            if key.casefold() not in map(str.casefold, names)
        ]
        sql = f"SELECT row_number() OVER () AS line, NULL::VARCHAR AS problem, {cells} FROM {file}"
        stated = find_stated([], [], columns)
        return Table(source, source.form or "Parquet", _with_pairs(columns), stated, lambda: sql)

    def each(self, data: Data, read: Callable[[Table], Result]) -> tuple[list[Result], list[str]]:
        """Apply `read` to each table. Also returns which members hold no such data, and why."""
        results, refusals = [], []
        for source in unpack(data, self.folder):
            try:
                with blaming(source.path), self._naming_formats(source):
                    results.append(read(self.open(source)))
            except NoDataError as error:
                if not source.is_member:
                    raise
                refusals.append((source.file.stat().st_size, str(error)))
        if not results:
            raise NoDataError(max(refusals)[1] if refusals else f"{name_of(data)}: it is empty")
        return results, [first_clause(text) for _, text in refusals]

    @contextmanager
    def _naming_formats(self, source: Source) -> Iterator[None]:
        """Only once reading has failed, since a logger's preamble can look like YAML."""
        try:
            yield
        except (NoDataError, UnicodeError):
            with source.file.open("rb") as stream:
                start = stream.read(512).removeprefix(BOM_UTF8).decode("latin-1")
            for name in (name for name, begins in FORMATS.items() if re.match(begins, start)):
                raise NoDataError(
                    f"it is {name}, which is not read; give a table (CSV, Parquet or a workbook) "
                    f"with {self.wanted}"
                ) from None
            raise

    def one(self, data: Data, read: Callable[[Table], Result]) -> Result:
        [first, *others], _ = self.each(data, read)
        if others:
            raise UserError(f"{name_of(data)}: it holds {len(others) + 1} such tables; give one")
        return first


@contextmanager
def scratch_reader(
    roles_of: RolesOf, encoding: str | None, wanted: str = Reader.wanted
) -> Iterator[Reader]:
    with scratch_folder() as folder, scratch_database(folder) as database:
        yield Reader(database, folder, roles_of, encoding, wanted)


def first_clause(refusal: str) -> str:
    return re.split(r"; |\. It", refusal)[0]


@contextmanager
def with_flags_of(side: str) -> Iterator[None]:
    """In a refusal of the layout or the reference, advise its own flags."""
    try:
        yield
    except UserError as error:
        error.args = (own_flags(side, str(error)),)
        raise


def own_flags(side: str, text: str) -> str:
    flags = "|".join(key.replace("_", "-") for key in SIDE_KEYS[side])
    return re.sub(rf"(?<=[ (])--({flags})\b", rf"--{side}-\1", text)


def _with_pairs(columns: list[Column]) -> list[Column]:
    """Add a column for each key of cells such as InfluxDB's "site=hill,turbine=T01"."""
    added = []
    for column in columns:
        if column.mostly(_PAIRS.fullmatch):
            rows = [dict(re.findall(r"(\w+)=([^,]*)", cell)) for cell in column.examples]
            for key in dict.fromkeys(key for row in rows for key in row):
                text = f"regexp_extract({column.sql}, {literal(f'(?:^|,){key}=([^,]*)')}, 1)"
                examples = tuple(row.get(key, "") for row in rows)
                added.append(Column(key, rf"replace({text}, '\ ', ' ')", None, examples))
    return [*columns, *added]
