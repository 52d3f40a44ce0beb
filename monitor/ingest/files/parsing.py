"""One file to the table `parsed`: a row for each sample, or the problem that rules it out.

The file's text is first loaded into the table `cells`, because how to read a date or a number
depends on all the others.
"""

import re
from dataclasses import dataclass
from datetime import UTC
from pathlib import Path

from monitor.engine.inputs import EXTRAS
from monitor.engine.samples import Signal
from monitor.errors import UserError
from monitor.ingest.files import times
from monitor.ingest.files.cells import check_directions, load_cells, parse_values
from monitor.ingest.files.columns import Column, meaning
from monitor.ingest.files.database import Database
from monitor.ingest.files.layout import SIGNAL_ANGLES, Layout, find_layout
from monitor.ingest.files.settings import DateOrder, FileSettings
from monitor.ingest.files.tables import FileTable
from monitor.ingest.files.zones import localise
from monitor.ingest.vocabulary.names import DEFAULT_SITE


@dataclass(frozen=True)
class ParsedFile:
    path: Path
    # How it was read, a phrase for each column or decision.
    reading: list[str]
    signal: Signal
    has_turbines: bool
    # Names from above the header.
    site: str | None
    turbine: str | None
    date_order: DateOrder | None


def parse_file(
    database: Database, table: FileTable, settings: FileSettings, folder: Path
) -> ParsedFile:
    layout = find_layout(table.columns, settings)
    keys = layout.keys
    stated = _stated_above_header(table.preamble)
    key_cells = [times.text_sql(keys["time"], keys.get("date"), settings)]
    key_cells.append(f"{_name_sql(keys.get('site'))} AS site")
    if not layout.is_wide:
        key_cells.append(f"{_name_sql(keys.get('turbine'))} AS turbine")
    load_cells(database, table.source(folder), key_cells, list(keys.values()), layout.values)

    time = times.find_time_sql(database, keys["time"], settings)
    numbers = parse_values(database, layout.values, settings, SIGNAL_ANGLES[layout.signal])
    database.execute(f"""
        CREATE OR REPLACE TABLE parsed AS
        WITH timed AS (SELECT *, {time.time_us} AS stamp_us FROM numbers {time.joins})
        SELECT line, site, turbine, speed_mps, angle_deg, power_kw, bad_power,
            {", ".join(one.field for one in EXTRAS)},
            if(stamp_us BETWEEN 0 AND {times.END_US}, stamp_us, NULL) AS time_us,
            time_us IS NOT NULL AND {time.is_local} AS is_local,
            CASE WHEN layout_problem IS NOT NULL THEN layout_problem
                WHEN stamp_us IS NULL THEN concat('the time cannot be read: ', time)
                WHEN time_us IS NULL THEN concat('the time is out of range: ', time)
                ELSE value_problem END AS problem
        FROM timed;
        DROP TABLE cells""")

    time_notes = [time.description] if time.description else []
    if database.sql("FROM parsed WHERE is_local LIMIT 1").fetchall():
        zone = times.find_zone(keys["time"], stated.get("zone"), settings)
        time_notes.append(f"in {zone}" if zone else "taken as UTC (--timezone)")
        if zone not in (None, UTC):
            localise(database, zone)
    check_directions(database, layout.values, settings)
    has_turbines = layout.is_wide or "turbine" in keys
    if not (has_turbines or settings.turbine):
        _check_one_turbine(database, table)
    reading = [table.form, *_describe_keys(layout, time_notes)]
    if "site" not in keys:
        reading.append(f"site: {settings.site or stated.get('site', DEFAULT_SITE)!r} (--site)")
    if not has_turbines:
        origin = "from the header" if "turbine" in stated else "from the file's name"
        reading.append(
            f"turbine: {repr(settings.turbine) if settings.turbine else origin} (--turbine)"
        )
    reading += numbers
    if not any("power" in own for own in layout.values.values()):
        reading.append("no power, so a stopped turbine is judged like any other (--power-column)")
    return ParsedFile(
        table.path,
        [*reading, *layout.notes],
        {"nacelle": Signal.NACELLE, "vane": Signal.VANE}.get(layout.signal, Signal.DIRECTION),
        has_turbines,
        stated.get("site"),
        stated.get("turbine"),
        time.order,
    )


def _name_sql(column: Column | None) -> str:
    return f"coalesce(tidy({column.sql}), '')" if column else "''"


def _describe_keys(layout: Layout, time_notes: list[str]) -> list[str]:
    keys = layout.keys
    parts = [keys[role] for role in ("date", "time") if role in keys]
    time = " and ".join(repr(column.name or column.number) for column in parts)
    phrases = [", ".join([f"time: column {time}", *time_notes])]
    phrases += [
        f"{role}: column {keys[role].name!r}" for role in ("site", "turbine") if role in keys
    ]
    if layout.is_wide:
        phrases.append(f"wide, with columns for {len(layout.values)} turbines")
    if layout.signal != "direction":
        phrases.append(f"signal: {layout.signal}")
    return phrases


def _stated_above_header(preamble: list[list[str]]) -> dict[str, str]:
    """The site, turbine and zone in lines such as `Turbine: T1`, or in a logger's first line."""
    stated: dict[str, str] = {}
    for cells in preamble:
        if cells[0] == "TOA5" and len(cells) > 1:
            stated["turbine"] = cells[1]
        elif match := re.fullmatch(r"([^:=,]+)[:=,][ ,]*(.+)", ", ".join(cells)):
            if re.fullmatch("time ?zone", match[1].strip().casefold()):
                stated.setdefault("zone", match[2])
            elif (key := meaning(match[1])) and key.role in ("site", "turbine") and not key.vague:
                stated.setdefault(key.role, match[2])
    return stated


def _check_one_turbine(database: Database, table: FileTable) -> None:
    """Stop where a file without a turbine column seems to hold several turbines."""
    [(rows, repeated, line)] = database.sql("""
        SELECT sum(n), sum(n) FILTER (differ), min(line) FILTER (differ) FROM (
            SELECT count(*) AS n, min(angle_deg) <> max(angle_deg) AS differ, max(line) AS line
            FROM parsed WHERE problem IS NULL GROUP BY site, time_us)""").fetchall()
    if repeated and repeated > rows / 2:
        names = ", ".join(repr(column.name) for column in table.columns[:30])
        raise UserError(
            f"most times occur more than once, with different values (see line {line}), and no "
            f"column is known to name turbines. Give --turbine-column, one of {names}; "
            "or, to keep only the first row of each time, --turbine NAME. If the hour stands "
            "apart from the date, give --date-column, --time-column and --time-format"
        )
