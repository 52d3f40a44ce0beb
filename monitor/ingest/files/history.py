"""History files as one stream of samples, in time order within each site.

Rows are sorted on disk, so memory does not grow with the files. Rows of the same time come in the
order of their turbines' names, and then in the order of the files and their lines.
"""

import heapq
import tempfile
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from monitor.engine.samples import SAMPLE, Sample, SampleBlock, Signal, Table
from monitor.errors import UserError
from monitor.ingest.files.database import Database, create_lookup, scratch_database
from monitor.ingest.files.dates import AmbiguousDatesError
from monitor.ingest.files.layout import find_layout
from monitor.ingest.files.naming import names_from_files
from monitor.ingest.files.parsing import ParsedFile, parse_file
from monitor.ingest.files.settings import FileSettings
from monitor.ingest.files.skipped import Skipped, count_skipped
from monitor.ingest.files.tables import blaming, open_table
from monitor.ingest.names import DEFAULT_SITE, name_problem

BLOCK_ROWS = 100_000
MAX_TURBINES = 200_000

# A sample as it waits on disk, with where it came from.
_STORED = np.dtype(
    [
        ("time_us", "i8"),
        ("speed_mps", "f8"),
        ("direction_deg", "f8"),
        ("power_kw", "f8"),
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

    def blocks(self, site: SiteRows, size: int = BLOCK_ROWS) -> Iterator[tuple[SampleBlock, Table]]:
        """A site's samples, each block with the `file` index and `line` of its rows."""
        signals = np.array([file.signal for file in self.files])
        for start in site.rows[::size]:
            count = min(size, site.rows.stop - start)
            stored = np.fromfile(self._sorted, _STORED, count, offset=start * _STORED.itemsize)
            rows = np.zeros(count, SAMPLE)
            for name in ("turbine", "time_us", "speed_mps", "direction_deg", "power_kw"):
                rows[name] = stored[name]
            rows["signal"], rows["timed"] = signals[stored["file"]], 1
            yield SampleBlock(site.name, site.turbines, rows), stored[["file", "line"]]

    def samples(self) -> Iterator[Sample]:
        """All sites' samples in time order. Within a site, the order is that of its blocks."""
        size = max(64, 10_000 // len(self.sites))

        def of(site: SiteRows) -> Iterator[Sample]:
            for block, _ in self.blocks(site, size):
                for turbine, time_us, speed, angle, power, signal, *_ in block.rows.tolist():
                    name = site.turbines[turbine]
                    yield Sample(site.name, name, time_us, speed, angle, power, Signal(signal))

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
    with tempfile.TemporaryDirectory(prefix="vanewatch-") as name:
        folder = Path(name)
        with scratch_database(folder) as database:
            files = _parse_all(database, paths, settings, folder)
            with blaming(paths[0] if len(paths) == 1 else folder):
                turbines = _resolve_names(database, files, settings)
                skipped = _count_skipped(database, paths)
                sites = _sort(database, turbines, folder / "sorted")
        if not sites:
            causes = "; ".join(each.sentence(len(paths) > 1) for each in skipped)
            hint = ". See --time-format and --date-column" if "the time" in causes else ""
            where = paths[0] if len(paths) == 1 else f"{len(paths)} files"
            raise UserError(f"{where}: no usable rows. {causes or 'There is only a header'}{hint}")
        yield History(files, sites, skipped, folder / "sorted")


def looks_like_history(path: Path, settings: FileSettings) -> bool:
    """Whether the file's header has the columns that a replay needs."""
    try:
        with (
            tempfile.TemporaryDirectory(prefix="vanewatch-") as folder,
            scratch_database(Path(folder)) as database,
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


def _resolve_names(
    database: Database, files: list[ParsedFile], settings: FileSettings
) -> dict[str, list[str]]:
    """Make the table `names`, which numbers the written names. Returns each site's turbines."""
    [(count,)] = database.sql("SELECT count(DISTINCT (site, turbine)) FROM samples").fetchall()
    if count > MAX_TURBINES:
        raise UserError(f"more than {MAX_TURBINES:,} turbines; check --turbine-column")
    rows = database.sql("""
        SELECT file, site, turbine, min(time_us), max(time_us) FROM samples
        WHERE problem IS NULL GROUP BY ALL ORDER BY ALL""").fetchall()
    spans: dict[Path, tuple[int, int]] = {}
    for index, _, _, first_us, last_us in rows:
        file = files[index]
        if not (file.has_turbines or settings.turbine or file.turbine):
            known = spans.get(file.path, (first_us, last_us))
            spans[file.path] = min(first_us, known[0]), max(last_us, known[1])
    from_files = names_from_files(spans)
    for file in files:
        if not file.has_turbines:
            origin = "the header" if file.turbine else "the file's name"
            name = f"{settings.turbine!r}" if settings.turbine else f"from {origin} (--turbine)"
            file.reading.append(f"turbine: {name}")

    resolved: dict[tuple[int, str, str], tuple[str, str]] = {}
    problems = []
    for index, written_site, written_turbine, _, _ in rows:
        file = files[index]
        site = written_site or settings.site or file.site or DEFAULT_SITE
        turbine = written_turbine
        if not file.has_turbines:
            turbine = settings.turbine or file.turbine or from_files[file.path]
        key = index, written_site, written_turbine
        for role, name in (("site", site), ("turbine", turbine)):
            if problem := name_problem(name):
                problems.append(
                    (*key, None, None, f"the {role} name {problem}: {ascii(name)[1:-1]}")
                )
                break
        else:
            resolved[key] = (
                unicodedata.normalize("NFC", site),
                unicodedata.normalize("NFC", turbine),
            )

    turbines: dict[str, list[str]] = {}
    numbers = {}
    for site, turbine in sorted(set(resolved.values())):
        own = turbines.setdefault(site, [])
        numbers[site, turbine] = len(turbines) - 1, len(own)
        own.append(turbine)
    columns = {"file": "INTEGER", "site": "VARCHAR", "turbine": "VARCHAR"}
    columns |= {"site_number": "INTEGER", "turbine_number": "INTEGER", "name_problem": "VARCHAR"}
    usable = [(*key, *numbers[names], None) for key, names in resolved.items()]
    create_lookup(database, "names", columns, [*usable, *problems])
    return turbines


def _count_skipped(database: Database, paths: list[Path]) -> list[Skipped]:
    rows = """
        SELECT file, line, coalesce(problem, name_problem,
            CASE WHEN bad_power THEN 'the power is not a number, and is left out' END) AS problem
        FROM samples LEFT JOIN names USING (file, site, turbine)"""
    return count_skipped(database, rows, paths)


def _sort(database: Database, turbines: dict[str, list[str]], target: Path) -> list[SiteRows]:
    database.execute("""
        CREATE TABLE sorted AS
        SELECT site_number, time_us, turbine_number AS turbine, file, line,
            speed_mps, angle_deg AS direction_deg, power_kw
        FROM samples JOIN names USING (file, site, turbine)
        WHERE problem IS NULL AND name_problem IS NULL
        ORDER BY site_number, time_us, turbine_number, file, line""")
    counts = database.sql("SELECT count(*) FROM sorted GROUP BY site_number ORDER BY site_number")
    sites, total = [], 0
    for (name, names), (count,) in zip(turbines.items(), counts.fetchall(), strict=True):
        sites.append(SiteRows(name, names, range(total, total + count)))
        total += count
    with target.open("wb") as stream:
        for start in range(0, total, BLOCK_ROWS):
            columns = database.sql(
                f"FROM sorted WHERE rowid BETWEEN {start} AND {start + BLOCK_ROWS - 1}"
            ).fetchnumpy()
            stored = np.empty(len(columns["line"]), _STORED)
            for name in _STORED.names or ():
                stored[name] = columns[name]
            stream.write(stored.data)
    return sites
