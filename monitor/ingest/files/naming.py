"""Each row's site and turbine: from its cells, the settings, the header or the file's name."""

import re
import unicodedata
from itertools import pairwise
from pathlib import Path

from monitor.errors import UserError
from monitor.ingest.files.database import Database, create_lookup
from monitor.ingest.files.parsing import ParsedFile
from monitor.ingest.files.settings import FileSettings
from monitor.ingest.vocabulary.names import DEFAULT_SITE, name_problem

MAX_TURBINES = 200_000

Span = tuple[int, int]

_ENDINGS = re.compile(r"(\.(csv|tsv|txt|dat|parquet|pq|gz))+$", re.IGNORECASE)
_YEAR = r"(19|20)\d\d"
_MONTH = (
    "jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?"
    "|nov(ember)?|dec(ember)?"
)
_DATE_FORMS = (
    rf"\d\d[-.]\d\d[-.]{_YEAR}",
    rf"{_YEAR}([-_.]?\d\d?){{0,2}}([-_ ]?Q[1-4])?",
    rf"({_MONTH}|Q[1-4](?=[-_ ]{_YEAR}))({_YEAR}|\d\d)?",
)
_DATES = re.compile(rf"[-_. ]*(?<![^\W_])({'|'.join(_DATE_FORMS)})(?![^\W_])", re.IGNORECASE)


def number_names(
    database: Database, files: list[ParsedFile], settings: FileSettings
) -> dict[str, list[str]]:
    """Each site's turbines, sorted. The table `names` leads from `samples` to their positions."""
    [(count,)] = database.sql("SELECT count(DISTINCT (site, turbine)) FROM samples").fetchall()
    if count > MAX_TURBINES:
        raise UserError(f"more than {MAX_TURBINES:,} turbines; check --turbine-column")
    own_turbines = _turbines_of_whole_files(database, files, settings)
    written = "SELECT DISTINCT file, site, turbine FROM samples WHERE problem IS NULL"
    resolved: dict[tuple[int, str, str], tuple[str, str]] = {}
    unusable = []
    for key in database.sql(written).fetchall():
        file = files[key[0]]
        site = _as_seen(key[1] or settings.site or file.site or DEFAULT_SITE)
        turbine = _as_seen(own_turbines.get(file.path, key[2]))
        if problem := name_problem(site):
            unusable.append((*key, None, None, f"the site name {problem}: {site}"))
        elif problem := name_problem(turbine):
            unusable.append((*key, None, None, f"the turbine name {problem}: {turbine}"))
        else:
            resolved[key] = site, turbine

    turbines: dict[str, list[str]] = {}
    numbers = {}
    for site, turbine in sorted(set(resolved.values())):
        own = turbines.setdefault(site, [])
        numbers[site, turbine] = len(turbines) - 1, len(own)
        own.append(turbine)
    columns = {"file": "INTEGER", "site": "VARCHAR", "turbine": "VARCHAR"}
    columns |= {"site_number": "INTEGER", "turbine_number": "INTEGER", "name_problem": "VARCHAR"}
    usable = [(*key, *numbers[names], None) for key, names in resolved.items()]
    create_lookup(database, "names", columns, [*usable, *unusable])
    return turbines


def _as_seen(name: str) -> str:
    """One form for names that look the same."""
    return re.sub("[\u00a0\u202f]", " ", unicodedata.normalize("NFC", name))


def _turbines_of_whole_files(
    database: Database, files: list[ParsedFile], settings: FileSettings
) -> dict[Path, str]:
    """For the files that have no turbine column."""
    names, spans = {}, {}
    for index, first_us, last_us in database.sql("""
        SELECT file, min(time_us), max(time_us) FROM samples WHERE problem IS NULL
        GROUP BY file ORDER BY file""").fetchall():
        if (file := files[index]).has_turbines:
            continue
        if name := settings.turbine or file.turbine:
            names[file.path] = name
        else:
            spans[file.path] = first_us, last_us
    return names | names_from_files(spans)


def names_from_files(spans: dict[Path, Span]) -> dict[Path, str]:
    """A turbine for each file, given the first and last time in it.

    Files whose names differ only by a date, and which follow one another, are one turbine.

    >>> spans = {"T1_2018.csv": (0, 9), "T1_2019.csv": (10, 19), "T2.csv": (0, 19)}
    >>> list(names_from_files({Path(name): span for name, span in spans.items()}).values())
    ['T1', 'T1', 'T2']
    """
    groups: dict[str, list[Path]] = {}
    for path in spans:
        groups.setdefault(_undated(path), []).append(path)
    names: dict[Path, str] = {}
    for undated, paths in groups.items():
        folders: dict[Path, list[Path]] = {}
        for path in paths:
            folders.setdefault(path.resolve().parent, []).append(path)
        if len(paths) > 1 and not _overlap([spans[path] for path in paths]):
            names |= dict.fromkeys(paths, undated or next(iter(folders)).name)
        elif len(folders) > 1:
            if len({folder.name for folder in folders}) < len(folders):
                raise UserError(
                    f"neither the name nor the folder of {paths[0]} tells its turbine from that "
                    "of another file; rename the files after their turbines"
                )
            for folder, inside in folders.items():
                own = names_from_files({path: spans[path] for path in inside})
                is_one = len(set(own.values())) == 1 and len(groups) == 1
                names |= {p: folder.name if is_one else f"{folder.name} {own[p]}" for p in inside}
        else:
            names |= {path: _stem(path) for path in paths}
    _check_one_period(names, spans)
    return names


def _check_one_period(names: dict[Path, str], spans: dict[Path, Span]) -> None:
    """Stop where all names end and others begin, as when they hold a date of an unknown form."""
    lives: dict[str, Span] = {}
    for path, name in names.items():
        times_us = (*spans[path], *lives.get(name, ()))
        lives[name] = min(times_us), max(times_us)
    last = None
    for name in sorted(lives, key=lambda name: lives[name]):
        if last and not _overlap([lives[last], lives[name]]):
            raise UserError(
                f"the files name no turbine and cover different times, so {name!r} may continue "
                f"another, such as {last!r}. If all are one turbine, give --turbine NAME; if "
                "not, name them like T1_2020-01.csv, or read one period at a time"
            )
        if not last or lives[name][1] > lives[last][1]:
            last = name


def _stem(path: Path) -> str:
    return _ENDINGS.sub("", path.name) or path.name


def _undated(path: Path) -> str:
    return _DATES.sub("", _stem(path)).strip("-_. ")


def _overlap(spans: list[Span]) -> bool:
    """Whether two spans share over half of the shorter one. Exports often share their edges."""
    return any(
        2 * (min(end, next_end) - next_start) >= min(end - start, next_end - next_start)
        for (start, end), (next_start, next_end) in pairwise(sorted(spans))
    )
