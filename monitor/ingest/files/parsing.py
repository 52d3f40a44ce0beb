"""One file to the table `parsed`: a row for each sample, or the problem that rules it out.

The file's text is first loaded into the table `cells`, because how to read a date or a number
depends on all the others.
"""

from dataclasses import dataclass, replace
from datetime import UTC
from pathlib import Path

from monitor.engine.inputs import INPUTS
from monitor.errors import UserError
from monitor.ingest.files import plausibility, tags, times, zones
from monitor.ingest.files.cells import Measures, load_cells, read_values
from monitor.ingest.files.choice import Choice, Sensors, choose
from monitor.ingest.files.columns import Column, flagged, only
from monitor.ingest.files.database import Database, literal
from monitor.ingest.files.describing import describe_names, describe_unread, describe_values
from monitor.ingest.files.keys import find_keys
from monitor.ingest.files.settings import FileSettings
from monitor.ingest.files.stated import Stated
from monitor.ingest.files.tables import Table
from monitor.ingest.files.values import find_measure
from monitor.ingest.vocabulary.columns import WORDS
from monitor.ingest.vocabulary.numbers import QUANTITIES
from monitor.ingest.vocabulary.times import CLOCK, END_US, DateOrder, parse_zone


@dataclass(frozen=True)
class ParsedFile:
    path: Path
    # How it was read, a phrase for each column or decision.
    reading: list[str]
    choice: Choice
    stated: Stated
    date_order: DateOrder | None
    columns: list[Column]

    @property
    def has_turbines(self) -> bool:
        return self.choice.is_wide or "turbine" in self.choice.keys


@dataclass(frozen=True)
class Loaded:
    time_phrase: str
    notes: list[str]
    date_order: DateOrder | None
    # Whether its times are taken as UTC, though it says that they are local.
    lacks_zone: bool


def choose_columns(
    database: Database, table: Table, settings: FileSettings
) -> tuple[Choice, list[Column]]:
    """What to read, and what there was to choose from: the table's columns, or its tags."""
    keys, columns = table.keys or find_keys(table.columns, settings), table.columns
    if "tag" in keys:
        if not table.keys and (quality := flagged(columns, "quality", settings)):
            keys["quality"] = only(quality, "quality", columns)
        columns = tags.tags_as_columns(database, table.rows_sql(), keys)
    return choose(columns, keys, settings), columns


def parse_file(database: Database, table: Table, settings: FileSettings) -> ParsedFile:
    first, columns = choose_columns(database, table, settings)
    first, first_measures = find_measures(first, table, settings)
    loaded = load_rows(database, table, first, first_measures, settings)

    choice = plausibility.correct_roles(database, first, settings)
    if column := plausibility.find_turbine_column(database, table, first, settings):
        choice = replace(choice, keys=choice.keys | {"turbine": column})
    choice, measures = find_measures(choice, table, settings)
    measures = plausibility.correct_units(database, measures)
    if (choice, measures) != (first, first_measures):
        loaded = load_rows(database, table, choice, measures, settings)
    doubts = plausibility.check_values(database, choice, measures, settings)

    reading = [table.form, loaded.time_phrase, *describe_names(choice, table.stated, settings)]
    reading += [*loaded.notes, *describe_values(choice, measures), *choice.notes, *doubts]
    reading += describe_unread(columns, choice)
    path = table.source.path
    return ParsedFile(path, reading, choice, table.stated, loaded.date_order, table.columns)


def find_measures(choice: Choice, table: Table, settings: FileSettings) -> tuple[Choice, Measures]:
    """Each column's unit. A lesser input that no flag asked for is left out if that is unknown."""
    measures: Measures = {}
    turbines, notes = {}, dict.fromkeys(choice.notes)
    for name, own in choice.turbines.items():
        columns = dict(own.columns)
        for role in filter(QUANTITIES.get, own.columns):
            try:
                measure = find_measure(role, columns[role], table.stated, settings)
            except UserError:
                if role in ("speed", "power", *own.parts) or settings.column(role):
                    raise
                notes[f"{columns.pop(role).name!r} is left out: its unit is not known"] = None
            else:
                measures.setdefault(role, {})[name] = measure
        turbines[name] = Sensors(columns, own.parts)
    return replace(choice, turbines=turbines, notes=list(notes)), measures


def load_rows(
    database: Database, table: Table, choice: Choice, measures: Measures, settings: FileSettings
) -> Loaded:
    """Make the table `parsed`."""
    keys = choice.keys
    text = times.text_sql(keys, settings)
    key_cells = [f"{text} AS time, regexp_extract({text}, '{CLOCK}') AS clock"]
    for role in ("site",) if choice.is_wide else ("site", "turbine"):
        text = f"coalesce(tidy({keys[role].sql}), '')" if role in keys else "''"
        key_cells.append(f"{text} AS {role}")
    rows, notes = table.rows_sql(), []
    if statistic := keys.get("statistic"):
        word = f"regexp_replace(lower({statistic.sql}), '[ _.-]', '', 'g')"
        others = literal(f"{WORDS['spread'].pattern}|{WORDS['statistic'].pattern}")
        rows = f"FROM ({rows}) WHERE regexp_full_match({word}, {others}) IS NOT true"
        notes.append(f"only the rows of means, by column {statistic.name!r}")
    if "tag" in keys:
        tags.load_tagged_cells(database, rows, key_cells, choice, settings)
    else:
        load_cells(database, rows, key_cells, choice)

    time = times.find_time_sql(database, keys["time"], settings)
    notes += read_values(database, choice, measures, settings)
    database.execute(f"""
        CREATE OR REPLACE TABLE parsed AS
        WITH timed AS (SELECT *, {time.time_us} AS stamp_us FROM numbers {time.joins})
        SELECT line, site, turbine, lesser_problem,
            {", ".join(one.field for one in INPUTS if one.key in choice.roles)},
            if(stamp_us BETWEEN 0 AND {END_US}, stamp_us, NULL) AS time_us,
            time_us IS NOT NULL AND {time.is_local} AS is_local,
            CASE WHEN row_problem IS NOT NULL THEN row_problem
                WHEN stamp_us IS NULL THEN concat('the time cannot be read: ', time)
                WHEN time_us IS NULL THEN concat('the time is out of range: ', time)
                ELSE value_problem END AS problem
        FROM timed;
        DROP TABLE cells""")

    parts = [keys[role] for role in ("date", "time") if role in keys]
    phrases = [f"time: column {' and '.join(repr(each.name or '1') for each in parts)}"]
    phrases += [time.description] if time.description else []
    lacks_zone = False
    if database.sql("FROM parsed WHERE is_local LIMIT 1").fetchall():
        given = settings.timezone
        zone = parse_zone(given) if given else zones.find_zone(database, table, parts)
        phrases.append(f"in {zone}" if zone else "taken as UTC (--timezone)")
        lacks_zone = not zone and zones.is_said_to_be_local(table, parts)
        if not zone and (footer := table.stated.zone_in_footer):
            notes.append(
                f"the footer names {footer!r}; if the times are in that zone, give --timezone"
            )
        if zone not in (None, UTC):
            zones.localise(database, zone)
    if zones.marks_ends(table, parts):
        phrases.append(zones.shift_to_starts(database))
    if "tag" in keys:
        notes += tags.hold_values(database, choice)
    return Loaded(", ".join(phrases), notes, time.order, lacks_zone)
