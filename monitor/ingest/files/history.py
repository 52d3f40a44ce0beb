"""History files as one stream of samples, in time order within each site.

Rows are sorted on disk, so memory does not grow with the files. Rows of the same time come in the
order of their turbines' names, and then in the order of the files and their lines.
"""

import bisect
import dataclasses
import heapq
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np

from monitor.engine.inputs import INPUTS
from monitor.engine.limits import row_near_end
from monitor.engine.samples import Sample, SampleBlock, Signal, Table, blank_rows
from monitor.errors import UserError
from monitor.ingest.files.candidates import roles_in_history
from monitor.ingest.files.database import Database, scratch_database, scratch_folder
from monitor.ingest.files.gathering import parse_all
from monitor.ingest.files.naming import Names, number_names
from monitor.ingest.files.parsing import ParsedFile, choose_columns
from monitor.ingest.files.plausibility import repeated_times
from monitor.ingest.files.settings import FileSettings
from monitor.ingest.files.skipped import Skipped, count_skipped
from monitor.ingest.files.sources import Data, blaming, is_path, name_of
from monitor.ingest.files.tables import Reader, scratch_reader
from monitor.ingest.files.values import NAN
from monitor.ingest.vocabulary.names import listed

_ROWS_A_FETCH = 100_000
_MOST_SHOWN = 20
_FEWEST_REPEATS = 6
_WIND_FIELDS = {"speed_mps", "direction_deg", "nacelle_deg", "vane_deg"}
# Two exports of the same rows may differ by this much.
_ROUNDING = 0.051
_PROBLEMS = """SELECT file, line, coalesce(problem, name_problem, lesser_problem) AS problem
    FROM samples LEFT JOIN names USING (file, site, turbine)"""


@dataclass(frozen=True)
class SiteRows:
    name: str
    turbines: list[str]
    # Positions in the sorted file.
    rows: range
    # As `SampleBlock.labels`.
    labels: dict[str, dict[str, str]]


@dataclass(frozen=True)
class History:
    files: list[ParsedFile]
    # In the order of their names.
    sites: list[SiteRows]
    skipped: list[Skipped]
    # By site, the turbines that the files name, but of which no row is usable.
    unusable: dict[str, list[str]]
    # Sentences on the files as a whole, such as which of a folder's were left out.
    notes: list[str]
    _sorted: Path
    _stored: np.dtype[Any]

    @property
    def row_count(self) -> int:
        return sum(len(site.rows) for site in self.sites)

    def blocks(self, site: SiteRows, size: int) -> Iterator[tuple[SampleBlock, Table]]:
        """A site's samples, each block with the `file` index and `line` of its rows."""
        for start in site.rows[::size]:
            count, offset = min(size, site.rows.stop - start), start * self._stored.itemsize
            stored = np.fromfile(self._sorted, self._stored, count, offset=offset)
            block = SampleBlock(site.name, site.turbines, _as_samples(stored), site.labels)
            yield block, stored[["file", "line"]]

    def time_near_end_us(self, site: SiteRows) -> int:
        row = site.rows[row_near_end(len(site.rows))]
        return int(np.memmap(self._sorted, self._stored, "r")["time_us"][row])

    def before(self, time_us: int) -> "History":
        """Without the rows from this time on, and without the sites that then have none."""
        times_us = np.memmap(self._sorted, self._stored, "r")["time_us"]
        sites = []
        for site in self.sites:
            stop = bisect.bisect_left(times_us, time_us, site.rows.start, site.rows.stop)
            sites.append(dataclasses.replace(site, rows=range(site.rows.start, stop)))
        return dataclasses.replace(self, sites=[site for site in sites if site.rows])

    def samples(self) -> Iterator[Sample]:
        """All sites' samples in time order. Within a site, the order is that of its blocks."""
        size = max(64, 10_000 // len(self.sites))

        def of(site: SiteRows) -> Iterator[Sample]:
            for block, _ in self.blocks(site, size):
                yield from block.samples()

        return heapq.merge(*map(of, self.sites), key=attrgetter("time_us"))

    def reading(self) -> list[str]:
        """Lines that say how the files were read. Files that were read alike share theirs."""
        alike: dict[tuple[str, ...], list[str]] = {}
        for file in self.files:
            alike.setdefault(tuple(file.reading), []).append(str(file.path))
        lines = []
        for (form, *phrases), paths in alike.items():
            lines += [f"Read {listed(paths, 1)} as {form}", *(f"  {phrase}" for phrase in phrases)]
        return [*lines, *self.notes]

    def unused(self) -> list[str]:
        """Sentences on the rows that were skipped, and on whom that leaves without data."""
        lines = [f"Skipped {each.sentence(len(self.files) > 1)}" for each in self.skipped]
        for site, turbines in self.unusable.items():
            lines.append(f"No usable data at site {site} from {listed(turbines, _MOST_SHOWN)}")
        return lines


def _as_samples(stored: Table) -> Table:
    rows = blank_rows(len(stored))
    for name in set(stored.dtype.names or ()).intersection(rows.dtype.names or ()):
        rows[name] = stored[name]
    angle_deg, nacelle_deg, vane_deg = rows["direction_deg"], rows["nacelle_deg"], rows["vane_deg"]
    np.copyto(angle_deg, nacelle_deg, where=rows["signal"] == Signal.NACELLE)
    np.copyto(angle_deg, vane_deg, where=rows["signal"] == Signal.VANE)
    if stored["is_sum"].any():
        with np.errstate(invalid="ignore"):
            # The first remainder of a tiny negative angle rounds up to 360.
            np.copyto(angle_deg, (nacelle_deg + vane_deg) % 360 % 360, where=stored["is_sum"])
    return rows


@contextmanager
def read_history(data: Sequence[Data], settings: FileSettings) -> Iterator[History]:
    """Read and sort paths or data frames into the temporary folder. UserError if that fails."""
    data = list(
        {Path(each).resolve() if is_path(each) else id(each): each for each in data}.values()
    )
    where = listed([str(name_of(each)) for each in data], 1)
    with scratch_folder() as folder:
        with scratch_database(folder) as database:
            reader = Reader(database, folder, roles_in_history(settings), settings.encoding)
            files, left_out = parse_all(reader, data, settings)
            used = {role for file in files for role in file.choice.roles}
            fields = [one.field for one in INPUTS if one.key in used]
            with blaming(where):
                names = number_names(database, files, settings)
                skipped = count_skipped(database, _PROBLEMS, [file.path for file in files])
                sites, stored = _sort(database, names, fields, files, folder / "sorted")
        if not sites:
            causes = "; ".join(each.sentence(len(files) > 1) for each in skipped)
            hint = ". See --time-format and --date-column" if "the time" in causes else ""
            raise UserError(f"{where}: no usable rows. {causes or 'There is only a header'}{hint}")
        notes = [f"Left out {text}" for text in left_out[:_MOST_SHOWN]]
        if more := len(left_out[_MOST_SHOWN:]):
            notes.append(f"Left out {more:,} more files")
        notes += names.notes
        yield History(files, sites, skipped, names.unusable, notes, folder / "sorted", stored)


def looks_like_history(path: Path, settings: FileSettings) -> bool:
    """Whether the file has the columns that a replay needs."""
    try:
        with scratch_reader(roles_in_history(settings), settings.encoding) as reader:
            reader.each(path, lambda table: choose_columns(reader.database, table, settings))
    except UserError:
        return False
    return True


def _sort(
    database: Database, names: Names, fields: list[str], files: list[ParsedFile], target: Path
) -> tuple[list[SiteRows], np.dtype[Any]]:
    """Write the usable rows to the file. Returns where each site's are, and their type."""
    database.execute(f"""
        CREATE TABLE sorted AS
        SELECT site_number, time_us, turbine_number AS turbine, file, line, signal, is_sum,
            {", ".join(f"coalesce({field}, {NAN}) AS {field}" for field in fields)}
        FROM samples JOIN names USING (file, site, turbine)
        WHERE problem IS NULL AND name_problem IS NULL
        ORDER BY site_number, time_us, turbine_number, file, line""")
    counts = database.sql("SELECT count(*) FROM sorted GROUP BY site_number ORDER BY site_number")
    sites, total = [], 0
    for (site, turbines), (count,) in zip(names.turbines.items(), counts.fetchall(), strict=True):
        sites.append(SiteRows(site, turbines, range(total, total + count), names.labels[site]))
        total += count
    kinds = {"time_us": "i8", "line": "i8", "file": "i4", "turbine": "i4", "signal": "i1"}
    dtype = np.dtype([*kinds.items(), ("is_sum", "?"), *((field, "f8") for field in fields)])
    repeats, example = 0, None
    with target.open("wb") as stream:
        for start in range(0, total, _ROWS_A_FETCH):
            columns = database.sql(
                f"FROM sorted WHERE rowid BETWEEN {start} AND {start + _ROWS_A_FETCH - 1}"
            ).fetchnumpy()
            stored = np.empty(len(columns["line"]), dtype)
            for name in dtype.names or ():
                stored[name] = columns[name]
            stream.write(stored.data)
            clashing = _clashing(stored, columns["site_number"])
            repeats += len(clashing)
            example = example or next(iter(clashing[["file", "line"]][1:2].tolist()), None)
    if example and repeats >= _FEWEST_REPEATS and 2 * repeats > total:
        file = files[example[0]]
        flags = "--turbine-column or --site-column, or keep one file for each turbine and time"
        raise repeated_times(f"{file.path}, line {example[1]}", flags, file.columns)
    return sites, dtype


def _clashing(rows: Table, sites: Table) -> Table:
    """Of sorted rows, those that share their turbine and time with a row of other wind."""
    keys = np.column_stack([sites, rows["turbine"], rows["time_us"]])
    moments = np.cumsum(np.r_[True, (keys[1:] != keys[:-1]).any(axis=1)])
    differs = np.zeros(len(rows) - 1, bool)
    for field in _WIND_FIELDS.intersection(rows.dtype.names or ()):
        with np.errstate(invalid="ignore"):
            differs |= abs(np.diff(rows[field])) > _ROUNDING
    return rows[np.isin(moments, moments[1:][differs & (np.diff(moments) == 0)])]
