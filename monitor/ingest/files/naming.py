"""Each row's site and turbine: from its cells, the settings, the header or the file's name."""

from collections import Counter
from dataclasses import dataclass, field

from monitor.engine.inputs import INPUTS
from monitor.errors import UserError
from monitor.ingest.files.choice import Sensors
from monitor.ingest.files.database import Database, create_lookup
from monitor.ingest.files.file_names import Span, check_one_period, names_from_files, overlap
from monitor.ingest.files.parsing import ParsedFile
from monitor.ingest.files.settings import FileSettings
from monitor.ingest.vocabulary.angles import main_angle
from monitor.ingest.vocabulary.names import DEFAULT_SITE, name_problem, normal_name

MAX_TURBINES = 200_000

# A file's index, with a site and a turbine as its rows give them.
_Written = tuple[int, str, str]
_COLUMNS = {
    "file": "INTEGER",
    "site": "VARCHAR",
    "turbine": "VARCHAR",
    "name_problem": "VARCHAR",
    "site_number": "INTEGER",
    "turbine_number": "INTEGER",
    "signal": "TINYINT",
    "is_sum": "BOOLEAN",
}


@dataclass
class Names:
    # All by site, and sorted.
    turbines: dict[str, list[str]] = field(default_factory=dict)
    labels: dict[str, dict[str, dict[str, str]]] = field(default_factory=dict)
    unusable: dict[str, list[str]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def number_names(database: Database, files: list[ParsedFile], settings: FileSettings) -> Names:
    """The table `names` leads from `samples` to the positions of their sites and turbines."""
    [(count,)] = database.sql("SELECT count(DISTINCT (site, turbine)) FROM samples").fetchall()
    if count > MAX_TURBINES:
        raise UserError(f"more than {MAX_TURBINES:,} turbines; check --turbine-column")
    roles = {role for file in files for role in file.choice.roles}
    angles = [one.field for one in INPUTS if one.key in roles and one.quantity == "angle"]
    has_angle = " OR ".join(f"isfinite({field})" for field in angles)
    found = database.sql(f"""
        SELECT file, site, turbine, count(*) FILTER (problem IS NULL),
            bool_or(problem IS NULL AND isfinite(speed_mps)),
            bool_or(problem IS NULL AND ({has_angle})), count(*) > 1 OR count(time_us) > 0
        FROM samples GROUP BY ALL ORDER BY 4 DESC, 1, 2, 3""").fetchall()
    rows: dict[_Written, int] = {row[:3]: row[3] for row in found}

    names = Names()
    own_sites, own_turbines = _names_of_whole_files(database, files, settings)
    resolved: dict[_Written, tuple[str, str]] = {}
    lookup: list[tuple[object, ...]] = []
    for key in rows:
        site = normal_name(key[1] or own_sites[key[0]])
        turbine = normal_name(own_turbines.get(key[0], key[2]))
        if problem := name_problem(site):
            lookup.append((*key, f"the site name {problem}: {site}", *[None] * 4))
        elif problem := name_problem(turbine):
            lookup.append((*key, f"the turbine name {problem}: {turbine}", *[None] * 4))
        else:
            resolved[key] = site, turbine
    resolved = _one_spelling(database, resolved, names.notes)

    numbers = {}
    for site, turbine in sorted({own for key, own in resolved.items() if rows[key]}):
        own = names.turbines.setdefault(site, [])
        numbers[site, turbine] = len(names.turbines) - 1, len(own)
        own.append(turbine)
    usable, named = set(), set()
    for index, *written, count, has_speed, has_angle, is_row in found:
        if not (pair := resolved.get((index, *written))):
            continue
        choice = files[index].choice
        sensors = choice.turbines[written[1] if choice.is_wide else None]
        usable |= {pair} if has_speed and (has_angle or not sensors.parts) else set()
        # A lone line without a time, such as a total, names no turbine.
        named |= {pair} if is_row else set()
        if count:
            signal, parts = main_angle(sensors.parts)
            lookup.append((index, *written, None, *numbers[pair], signal, len(parts) > 1))
            labels = names.labels.setdefault(pair[0], {})
            if choice.is_mast or "spare_speed" in sensors.columns:
                labels[pair[1]] = _labels(sensors)
            if levels := choice.levels:
                labels.setdefault(pair[1], {})["wind_direction"] = f"{levels.name} {pair[1]}"
    for site, turbine in sorted(named - usable):
        names.unusable.setdefault(site, []).append(turbine)
    create_lookup(database, "names", _COLUMNS, lookup)
    return names


def _labels(sensors: Sensors) -> dict[str, str]:
    """The columns' names, but for those that are the inputs' own."""
    columns = {one.name: sensors.columns.get(one.key) for one in INPUTS}
    return {name: column.name for name, column in columns.items() if column and column.name != name}


def _one_spelling(
    database: Database, resolved: dict[_Written, tuple[str, str]], notes: list[str]
) -> dict[_Written, tuple[str, str]]:
    """Names that differ only in letter case are one, the first, unless their rows disagree."""
    pairs = dict.fromkeys(resolved.values())
    sites: dict[str, str] = {}
    for site, _ in pairs:
        sites.setdefault(site.lower(), site)
    twins = Counter((site.lower(), turbine.lower()) for site, turbine in pairs)
    apart = set()
    if any(count > 1 for count in twins.values()):
        rows = [(*key, *own) for key, own in resolved.items()]
        columns = {"file": "INTEGER"} | dict.fromkeys(["site", "turbine", "s", "t"], "VARCHAR")
        create_lookup(database, "spellings", columns, rows)
        apart = set(
            database.sql("""
            SELECT DISTINCT lower(s), lower(t)
            FROM samples JOIN spellings USING (file, site, turbine)
            WHERE problem IS NULL GROUP BY lower(s), lower(t), time_us
            HAVING min(hash(s, t)) <> max(hash(s, t)) AND min(speed_mps) <> max(speed_mps)
            """).fetchall()
        )
    first: dict[tuple[str, str], tuple[str, str]] = {}
    spelled = {}
    sentences: dict[str, None] = {}
    for site, turbine in pairs:
        key = site.lower(), turbine.lower()
        common = first.setdefault(key, (sites[key[0]], turbine))
        spelled[site, turbine] = (site, turbine) if key in apart else common
        for kind, own, other in zip(("site", "turbine"), (site, turbine), common, strict=True):
            if own != other:
                verdict = f"two {kind}s, as their rows differ" if key in apart else f"one {kind}"
                sentences[f"Took {own!r} and {other!r} for {verdict}"] = None
    notes += list(sentences)[:20]
    return {key: spelled[own] for key, own in resolved.items()}


def _names_of_whole_files(
    database: Database, files: list[ParsedFile], settings: FileSettings
) -> tuple[list[str], dict[int, str]]:
    """By file, the site of rows that name none, and the turbine if it has no column of them."""
    spans: dict[int, Span] = {
        index: (first_us, last_us)
        for index, first_us, last_us in database.sql("""
            SELECT file, min(time_us), max(time_us) FROM samples WHERE problem IS NULL
            GROUP BY file ORDER BY file""").fetchall()
    }
    given = [settings.site or file.stated.site for file in files]
    sites = [site or DEFAULT_SITE for site in given]
    # Masts name their sensors alike, so those of the same period are sites of their own.
    masts = [index for index in spans if files[index].choice.is_mast and not given[index]]
    if overlap([spans[index] for index in masts]):
        own = names_from_files({files[index].path: spans[index] for index in masts})
        for index in masts:
            sites[index] = files[index].stated.turbine or own[files[index].path]

    nameless = [index for index, file in enumerate(files) if not file.has_turbines]
    stated = {index: settings.turbine or files[index].stated.turbine for index in nameless}
    by_path = {files[i].path: spans[i] for i in nameless if i in spans and not stated[i]}
    own = names_from_files(by_path)
    check_one_period(own, by_path)
    paths = {index: files[index].path for index in nameless}
    return sites, {i: stated[i] or own.get(path, path.stem) for i, path in paths.items()}
