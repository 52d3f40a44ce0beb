"""History files as one stream of samples, in time order within each site.

Rows are sorted on disk, so memory does not grow with the files. Rows of the same time come in the
order of their turbines' names, and then in the order of the files and their lines.
"""

import heapq
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from monitor.engine.inputs import EXTRAS, INPUTS
from monitor.engine.samples import Sample, SampleBlock, Table, blank_rows
from monitor.errors import UserError
from monitor.ingest.files.database import Database, scratch_database, scratch_folder
from monitor.ingest.files.dates import AmbiguousDatesError
from monitor.ingest.files.layout import find_layout
from monitor.ingest.files.naming import number_names
from monitor.ingest.files.parsing import ParsedFile, parse_file
from monitor.ingest.files.settings import FileSettings
from monitor.ingest.files.skipped import Skipped, count_skipped
from monitor.ingest.files.tables import blaming, open_table

_ROWS_A_FETCH = 100_000

# A sample as it waits on disk, with where it came from.
_STORED = np.dtype(
    [
        ("time_us", "i8"),
        *((one.field, "f8") for one in INPUTS),
        ("line", "i8"),
        ("file", "i4"),
        ("turbine", "i4"),
    ]
)


@dataclass(frozen=True)
class SiteRows:
    name: str
    turbines: list[str]
    # Positions in the sorted file.
    rows: range


@dataclass(frozen=True)
class History:
    files: list[ParsedFile]
    # In the order of their names.
    sites: list[SiteRows]
    skipped: list[Skipped]
    _sorted: Path

    @property
    def row_count(self) -> int:
        return sum(len(site.rows) for site in self.sites)

    def blocks(self, site: SiteRows, size: int) -> Iterator[tuple[SampleBlock, Table]]:
        """A site's samples, each block with the `file` index and `line` of its rows."""
        signals = np.array([file.signal for file in self.files])
        for start in site.rows[::size]:
            count = min(size, site.rows.stop - start)
            stored = np.fromfile(self._sorted, _STORED, count, offset=start * _STORED.itemsize)
            rows = blank_rows(count)
            for name in ("turbine", "time_us", *(one.field for one in INPUTS)):
                rows[name] = stored[name]
            rows["signal"], rows["timed"] = signals[stored["file"]], 1
            yield SampleBlock(site.name, site.turbines, rows), stored[["file", "line"]]

    def samples(self) -> Iterator[Sample]:
        """All sites' samples in time order. Within a site, the order is that of its blocks."""
        size = max(64, 10_000 // len(self.sites))

        def of(site: SiteRows) -> Iterator[Sample]:
            for block, _ in self.blocks(site, size):
                yield from block.samples()

        return heapq.merge(*map(of, self.sites), key=attrgetter("time_us"))

    def reading(self) -> list[str]:
        """Lines that say how the files were read. Files that were read alike share theirs."""
        alike: dict[tuple[str, ...], list[Path]] = {}
        for file in self.files:
            alike.setdefault(tuple(file.reading), []).append(file.path)
        lines = []
        for (form, *phrases), (first, *others) in alike.items():
            more = f" and {len(others)} more" if others else ""
            lines += [f"Read {first}{more} as {form}", *(f"  {phrase}" for phrase in phrases)]
        return lines


@contextmanager
def read_history(paths: Sequence[Path], settings: FileSettings) -> Iterator[History]:
    """Read and sort the files into the system's temporary folder. UserError if that fails."""
    paths = list({path.resolve(): path for path in paths}.values())
    where = f"{paths[0]} and {len(paths) - 1} more" if len(paths) > 1 else paths[0]
    with scratch_folder() as folder:
        with scratch_database(folder) as database:
            files = _parse_all(database, paths, settings, folder)
            with blaming(where):
                turbines = number_names(database, files, settings)
                skipped = _count_skipped(database, paths)
                sites = _sort(database, turbines, folder / "sorted")
        if not sites:
            causes = "; ".join(each.sentence(len(paths) > 1) for each in skipped)
            hint = ". See --time-format and --date-column" if "the time" in causes else ""
            raise UserError(f"{where}: no usable rows. {causes or 'There is only a header'}{hint}")
        yield History(files, sites, skipped, folder / "sorted")


def looks_like_history(path: Path, settings: FileSettings) -> bool:
    """Whether the file's header has the columns that a replay needs."""
    try:
        with (
            scratch_folder() as folder,
            scratch_database(folder) as database,
            blaming(path),
        ):
            find_layout(open_table(database, path, settings).columns, settings)
    except UserError:
        return False
    return True


def _parse_all(
    database: Database, paths: list[Path], settings: FileSettings, folder: Path
) -> list[ParsedFile]:
    """Fill the table `samples` with every file's rows."""
    files: dict[int, ParsedFile] = {}

    def parse(index: int, settings: FileSettings) -> None:
        table = open_table(database, paths[index], settings)
        parsed = parse_file(database, table, settings, folder)
        if files:
            database.execute(f"INSERT INTO samples BY NAME SELECT *, {index} AS file FROM parsed")
        else:
            database.execute(f"""ALTER TABLE parsed ADD COLUMN file INTEGER DEFAULT {index};
                ALTER TABLE parsed RENAME TO samples""")
        files[index] = parsed

    undecided = {}
    for index, path in enumerate(paths):
        with blaming(path):
            try:
                parse(index, settings)
            except AmbiguousDatesError as error:
                undecided[index] = error
    # A file of the first twelve days of a month follows the files that show their order.
    orders = {file.date_order for file in files.values() if file.date_order}
    for index, ambiguity in undecided.items():
        with blaming(paths[index]):
            if len(orders) != 1 or not orders.issubset(ambiguity.orders):
                raise ambiguity
            parse(index, replace(settings, date_order=next(iter(orders))))
    return [files[index] for index in range(len(paths))]


def _count_skipped(database: Database, paths: list[Path]) -> list[Skipped]:
    rows = """
        SELECT file, line, coalesce(problem, name_problem,
            CASE WHEN bad_power THEN 'only the power, which is not a number' END) AS problem
        FROM samples LEFT JOIN names USING (file, site, turbine)"""
    return count_skipped(database, rows, paths)


def _sort(database: Database, turbines: dict[str, list[str]], target: Path) -> list[SiteRows]:
    database.execute(f"""
        CREATE TABLE sorted AS
        SELECT site_number, time_us, turbine_number AS turbine, file, line,
            speed_mps, angle_deg AS direction_deg, power_kw,
            {", ".join(one.field for one in EXTRAS)}
        FROM samples JOIN names USING (file, site, turbine)
        WHERE problem IS NULL AND name_problem IS NULL
        ORDER BY site_number, time_us, turbine_number, file, line""")
    counts = database.sql("SELECT count(*) FROM sorted GROUP BY site_number ORDER BY site_number")
    sites, total = [], 0
    for (name, names), (count,) in zip(turbines.items(), counts.fetchall(), strict=True):
        sites.append(SiteRows(name, names, range(total, total + count)))
        total += count
    with target.open("wb") as stream:
        for start in range(0, total, _ROWS_A_FETCH):
            columns = database.sql(
                f"FROM sorted WHERE rowid BETWEEN {start} AND {start + _ROWS_A_FETCH - 1}"
            ).fetchnumpy()
            stored = np.empty(len(columns["line"]), _STORED)
            for name in _STORED.names or ():
                stored[name] = columns[name]
            stream.write(stored.data)
    return sites
